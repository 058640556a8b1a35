//! Creates the data directory, its secret and its schema.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::Connection;
use rusqlite_migration::{M, Migrations};

use super::StoreError;
use crate::digest::Secret;

/// A released migration is never edited. A change to the schema is a new file at the end.
const MIGRATIONS: &[M<'_>] = &[M::up(include_str!("migrations/001-ledger.sql"))];

/// Returns the install's secret and the path of the database.
pub fn prepare(data_dir: &Path) -> Result<(Secret, PathBuf), StoreError> {
    let unwritable = |error| StoreError::Directory { path: data_dir.to_owned(), error };
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(data_dir).map_err(unwritable)?;

    // Two gateways may start at once on one directory. The lock ends when the file is closed.
    let lock = File::create(data_dir.join("start.lock")).map_err(unwritable)?;
    lock.lock().map_err(unwritable)?;

    let database = data_dir.join("warmgate.db");
    migrate(&database)?;
    let secret_path = data_dir.join("secret");
    if !secret_path.exists() {
        create_secret(data_dir, &secret_path).map_err(unwritable)?;
    }
    let key = fs::read(&secret_path)
        .map_err(unwritable)?
        .try_into()
        .map_err(|_| StoreError::Secret(secret_path))?;
    Ok((Secret(key), database))
}

pub fn connect(database: &Path) -> Result<Connection, StoreError> {
    let connection = Connection::open(database)?;
    connection.busy_timeout(Duration::from_secs(5))?;
    // With a write-ahead log this survives a killed process. A power cut can lose the last commits.
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    Ok(connection)
}

fn migrate(database: &Path) -> Result<(), StoreError> {
    let failed = |error: &dyn std::error::Error| StoreError::Open {
        path: database.to_owned(),
        problem: error.to_string(),
    };
    let mut connection = connect(database).map_err(|error| failed(&error))?;
    let version: u32 =
        connection.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(|e| failed(&e))?;
    if version as usize > MIGRATIONS.len() {
        return Err(StoreError::Newer(database.to_owned()));
    }
    connection.pragma_update(None, "journal_mode", "WAL").map_err(|error| failed(&error))?;
    Migrations::from_slice(MIGRATIONS).to_latest(&mut connection).map_err(|error| failed(&error))
}

/// A temporary file is readable by its owner alone, and appears under its name only when whole.
fn create_secret(data_dir: &Path, path: &Path) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(data_dir)?;
    file.write_all(&Secret::random().map_err(io::Error::other)?.0)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
