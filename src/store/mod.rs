//! All that is kept in the data directory. Queries keep to SQL that PostgreSQL reads too.

mod journal;
mod ledger;
mod open;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::Connection;

pub use ledger::{Entry, Filter};

use crate::config::Retention;
use crate::digest::Secret;
use writer::Writer;

/// How long a read waits for earlier records to be written before it goes ahead without them.
const FLUSH_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot write to the data directory {}: {error}; choose another with --data-dir", path.display())]
    Directory { path: PathBuf, error: std::io::Error },
    #[error("{} was written by a newer warmgate; upgrade, or choose another --data-dir", .0.display())]
    Newer(PathBuf),
    #[error("{} is not a 32-byte key; restore it, or delete it to start with a new one", .0.display())]
    Secret(PathBuf),
    #[error("cannot open {}: {problem}", path.display())]
    Open { path: PathBuf, problem: String },
    #[error("the database failed: {0}")]
    Database(#[from] rusqlite::Error),
    #[error("a stored value cannot be read: {0}")]
    Json(#[from] serde_json::Error),
    #[error("the store is shutting down")]
    Closed,
}

pub struct Store {
    pub secret: Secret,
    writer: Writer,
    reader: Arc<Mutex<Connection>>,
}

impl Store {
    pub fn open(data_dir: &Path, retention: Retention) -> Result<Self, StoreError> {
        let (secret, database) = open::prepare(data_dir)?;
        let writer = Writer::start(open::connect(&database)?, data_dir, retention)?;
        Ok(Self { secret, writer, reader: Arc::new(Mutex::new(open::connect(&database)?)) })
    }

    /// Never waits. An entry that cannot be queued or written is counted as dropped.
    pub fn record(&self, entry: Entry) {
        self.writer.record(entry);
    }

    /// Writes what is queued now, without waiting for a batch to fill.
    pub fn hurry(&self) {
        self.writer.hurry();
    }

    pub fn dropped_records(&self) -> u64 {
        self.writer.dropped()
    }

    /// Returns once everything that was recorded before the call has been written or dropped.
    pub async fn flush(&self) {
        self.writer.flush().await;
    }

    /// A read that sees the requests which have settled before it.
    async fn read_settled<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let _ = tokio::time::timeout(FLUSH_PATIENCE, self.flush()).await;
        self.read(query).await
    }

    async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let reader = Arc::clone(&self.reader);
        tokio::task::spawn_blocking(move || query(&reader.lock())).await.map_err(|_| StoreError::Closed)?
    }
}
