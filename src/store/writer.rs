//! The thread that writes the ledger in batches, so that no request waits for a disk.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use rusqlite::Connection;
use tokio::sync::oneshot;

use super::{Entry, StoreError, journal, ledger};
use crate::clock;
use crate::config::Retention;

const MAX_QUEUED: u64 = 16_384;
/// After a write, later records gather for this long. A lone record is written at once.
const GATHER: Duration = Duration::from_millis(25);
const SWEEP_EVERY: Duration = Duration::from_secs(600);

pub struct Writer {
    jobs: Sender<Job>,
    thread: Thread,
    counts: Arc<Counts>,
}

#[derive(Default)]
struct Counts {
    queued: AtomicU64,
    dropped: AtomicU64,
}

enum Job {
    Record(Box<Entry>),
    Flush(oneshot::Sender<()>),
}

struct Worker {
    connection: Connection,
    data_dir: PathBuf,
    retention: Retention,
    counts: Arc<Counts>,
}

impl Writer {
    pub fn start(connection: Connection, data_dir: &Path, retention: Retention) -> Result<Self, StoreError> {
        let (jobs, queue) = mpsc::channel();
        let counts = Arc::<Counts>::default();
        let worker =
            Worker { connection, data_dir: data_dir.to_owned(), retention, counts: Arc::clone(&counts) };
        let spawned = thread::Builder::new().name("ledger".into()).spawn(move || worker.run(&queue));
        Ok(Self { jobs, thread: spawned.map_err(|_| StoreError::Closed)?.thread().clone(), counts })
    }

    pub fn record(&self, entry: Entry) {
        let has_room = self.counts.queued.fetch_add(1, Ordering::Relaxed) < MAX_QUEUED;
        if !has_room || self.jobs.send(Job::Record(Box::new(entry))).is_err() {
            self.counts.queued.fetch_sub(1, Ordering::Relaxed);
            self.counts.dropped.fetch_add(1, Ordering::Relaxed);
        }
    }

    pub fn hurry(&self) {
        self.thread.unpark();
    }

    pub async fn flush(&self) {
        let (done, written) = oneshot::channel();
        if self.counts.queued.load(Ordering::Acquire) > 0 && self.jobs.send(Job::Flush(done)).is_ok() {
            self.hurry();
            let _ = written.await;
        }
    }

    pub fn dropped(&self) -> u64 {
        self.counts.dropped.load(Ordering::Relaxed)
    }
}

impl Worker {
    fn run(mut self, queue: &Receiver<Job>) {
        let mut next_sweep = Instant::now();
        loop {
            if Instant::now() >= next_sweep {
                let is_done =
                    ledger::sweep(&self.connection, self.retention, clock::now()).unwrap_or_else(|error| {
                        tracing::warn!("old requests were not removed: {error}");
                        true
                    });
                next_sweep = Instant::now() + if is_done { SWEEP_EVERY } else { GATHER };
            }
            match queue.recv_timeout(next_sweep.saturating_duration_since(Instant::now())) {
                Ok(first) => {
                    self.write([first].into_iter().chain(queue.try_iter().take(MAX_QUEUED as usize)))
                }
                Err(mpsc::RecvTimeoutError::Timeout) => continue,
                Err(mpsc::RecvTimeoutError::Disconnected) => return,
            }
            thread::park_timeout(GATHER);
        }
    }

    fn write(&mut self, jobs: impl Iterator<Item = Job>) {
        // Those who wait for a flush are released when their senders drop, at the end.
        let (mut entries, mut waiting) = (Vec::new(), Vec::new());
        for job in jobs {
            match job {
                Job::Record(entry) => entries.push(*entry),
                Job::Flush(done) => waiting.push(done),
            }
        }
        if entries.is_empty() {
            return;
        }
        let lines: String = entries.iter().map(|entry| entry.log_lines.as_str()).collect();
        if let Err(error) = journal::append(&self.data_dir, lines.as_bytes()) {
            tracing::warn!("proxy.log was not written: {error}");
        }
        if let Err(error) = ledger::insert(&mut self.connection, &entries) {
            tracing::warn!("{} request records were dropped: {error}", entries.len());
            self.counts.dropped.fetch_add(entries.len() as u64, Ordering::Relaxed);
        }
        self.counts.queued.fetch_sub(entries.len() as u64, Ordering::Release);
    }
}
