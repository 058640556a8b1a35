//! The thread that keeps the index current.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::entry::FINE_TICK;
use super::watcher::Watcher;
use super::{Index, Pace, Work};
use crate::parse::error::{Result, WorkspaceError};
use crate::parse::paths;

const SCAN_INTERVAL: Duration = Duration::from_secs(30);
const UNWATCHED_SCAN_INTERVAL: Duration = Duration::from_secs(1);
const SAVE_INTERVAL: Duration = Duration::from_secs(10);

/// How long after the last edit the graph is built unasked.
const QUIET: Duration = Duration::from_secs(1);

/// A periodic scan waits this many times its own duration, which bounds its share of a core.
const SCAN_REST: u32 = 20;

struct Worker {
    index: Arc<Index>,
    /// `None` until the parser is first enabled.
    watcher: Option<Watcher>,
    next_scan: Instant,
    next_save: Instant,
    next_graph: Option<Instant>,
}

impl Index {
    /// Starts indexing in the background, until [`Index::stop`].
    pub fn start(self: &Arc<Self>) -> Result<()> {
        if self.roots.all().is_empty() {
            return Ok(());
        }
        self.rescan();
        let worker = Worker {
            index: self.clone(),
            watcher: None,
            next_scan: Instant::now(),
            next_graph: None,
            next_save: Instant::now(),
        };
        let spawned = std::thread::Builder::new().name("index".to_owned()).spawn(|| worker.run());
        spawned.map(drop).map_err(|source| WorkspaceError::Io { path: "the index thread".to_owned(), source })
    }
}

impl Worker {
    fn run(mut self) {
        while let Some((work, number)) = self.next_work() {
            let is_edit = !work.paths.is_empty();
            self.apply(work);
            // The graph is built here so that no query has to, but not after each write to a busy file.
            self.next_graph = is_edit.then(|| Instant::now() + QUIET);
            if !is_edit {
                self.index.graph();
            }
            self.index.state.lock().finished = number;
            self.index.wake.notify_all();
            if Instant::now() >= self.next_save && self.index.state.lock().is_unsaved {
                self.next_save = Instant::now() + SAVE_INTERVAL;
                if let Err(error) = self.index.save() {
                    tracing::warn!(%error, "cannot save the workspace index");
                }
            }
        }
    }

    /// Sleeps until there is work, or a chore is due. `None` once the index is stopped.
    fn next_work(&self) -> Option<(Work, u64)> {
        let index = &self.index;
        let mut state = index.state.lock();
        index.wake.wait_while(&mut state, |state| !state.is_stopped && !index.settings().enabled);
        let chores = [state.is_unsaved.then_some(self.next_save), self.next_graph];
        let due = chores.into_iter().flatten().fold(self.next_scan, Instant::min);
        index.wake.wait_while_until(
            &mut state,
            |state| !state.is_stopped && state.requested == state.finished,
            due,
        );
        if !state.pending.paths.is_empty() {
            // Lets a save that takes several writes finish, and the file's stamp settle.
            index.wake.wait_while_for(&mut state, |state| !state.is_stopped, FINE_TICK + FINE_TICK / 5);
        }
        state.status.is_scanning |= state.pending.scan;
        (!state.is_stopped).then(|| (std::mem::take(&mut state.pending), state.requested))
    }

    fn apply(&mut self, work: Work) {
        let index = &self.index;
        let watcher = self.watcher.get_or_insert_with(|| {
            index.load();
            Watcher::new(index)
        });
        if work.lost_events {
            for root in index.roots.all() {
                watcher.forget_directory(&root.path);
            }
        }
        let mut must_scan = work.scan || Instant::now() >= self.next_scan;
        for path in &work.paths {
            must_scan |= watcher.forget_directory(path) || apply_change(index, path);
        }
        if must_scan {
            let started = Instant::now();
            index.scan(Pace::Background, &mut |directory| watcher.add_directory(directory), &|_| {});
            let rest = if work.scan { Duration::ZERO } else { started.elapsed() * SCAN_REST };
            let interval = if watcher.sees_everything() { SCAN_INTERVAL } else { UNWATCHED_SCAN_INTERVAL };
            self.next_scan = Instant::now() + interval.max(rest);
            index.state.lock().status.is_watching = watcher.sees_everything();
        }
    }
}

/// Refreshes a changed file. True if the change reaches further than that, so that a scan is needed.
fn apply_change(index: &Index, changed: &Path) -> bool {
    let mut must_scan = false;
    for root in index.roots.all() {
        let Some(relative) = root.relative(changed) else { continue };
        if root.metadata(&relative).is_some_and(|metadata| metadata.is_dir()) {
            must_scan |= !root.is_ignored(&relative, true);
        } else {
            must_scan |= matches!(paths::file_name(&relative), ".gitignore" | ".ignore");
            index.refresh(&paths::child(&root.name, &relative));
        }
    }
    must_scan
}
