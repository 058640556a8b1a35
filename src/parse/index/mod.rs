//! The outlines of all files, kept in step with the disk.
//!
//! Three things keep it current, and none relies on the others: file events, a periodic scan, and a check
//! of every file that an answer cites.

mod cache;
mod entry;
pub mod roots;
mod scan;
mod watcher;
mod worker;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, RwLock};
use serde::Serialize;
use utoipa::ToSchema;

use entry::Entry;
use roots::Roots;
pub use scan::Pace;

use super::ParserSettings;
use super::error::Result;
use super::graph::Graph;
use super::outline::{Outline, Purpose};
use super::project::SourceFile;

/// How long a query waits for the index to catch up before it answers from what there is.
const MAX_WAIT: Duration = Duration::from_secs(5);

/// How far the current or latest scan has come, in files that had to be parsed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, ToSchema)]
pub struct IndexProgress {
    pub done: usize,
    pub total: usize,
}

pub struct Index {
    pub roots: Roots,
    data_directory: PathBuf,
    settings: RwLock<Arc<ParserSettings>>,
    state: Mutex<State>,
    /// Signals new work to the worker, and finished work to queries.
    wake: Condvar,
    /// The graph, and the version of the files that it was built from.
    graph: Mutex<Option<(u64, Arc<Graph>)>>,
}

#[derive(Default)]
struct State {
    files: BTreeMap<Arc<str>, Entry>,
    /// Rises whenever an outline is added, changed or removed.
    version: u64,
    is_unsaved: bool,
    is_complete: bool,
    is_stopped: bool,
    pending: Work,
    /// Requests for work are numbered, so a query can wait for exactly those that came before it.
    requested: u64,
    finished: u64,
    status: Status,
}

#[derive(Default)]
struct Work {
    paths: HashSet<PathBuf>,
    /// Some events were dropped, so `paths` is not the whole story.
    lost_events: bool,
    scan: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Status {
    pub is_scanning: bool,
    pub is_watching: bool,
    /// Files were left out because of `parser.maxFiles`.
    pub is_truncated: bool,
    pub progress: IndexProgress,
    pub files: usize,
    pub nodes: usize,
}

impl Index {
    pub fn new(roots: &[PathBuf], data_directory: &Path, settings: ParserSettings) -> Result<Self> {
        Ok(Self {
            roots: Roots::open(roots, data_directory)?,
            data_directory: data_directory.to_owned(),
            settings: RwLock::new(Arc::new(settings)),
            state: Mutex::new(State { is_complete: roots.is_empty(), ..State::default() }),
            wake: Condvar::new(),
            graph: Mutex::new(None),
        })
    }

    pub fn settings(&self) -> Arc<ParserSettings> {
        self.settings.read().clone()
    }

    pub fn set_settings(&self, new: ParserSettings) {
        let old = std::mem::replace(&mut *self.settings.write(), Arc::new(new.clone()));
        if old.outline_limits() != new.outline_limits() {
            self.rebuild();
        } else if (old.enabled, old.max_files) != (new.enabled, new.max_files) {
            self.rescan();
        }
    }

    pub fn rescan(&self) {
        self.request(|work| work.scan = true);
    }

    /// Parses every file again, changed or not. Until then, the old outlines stand.
    pub fn rebuild(&self) {
        self.state.lock().files.values_mut().for_each(Entry::distrust);
        self.rescan();
    }

    fn request(&self, add: impl FnOnce(&mut Work)) {
        if !self.roots.all().is_empty() {
            let mut state = self.state.lock();
            add(&mut state.pending);
            state.requested += 1;
            self.wake.notify_all();
        }
    }

    pub fn stop(&self) {
        self.state.lock().is_stopped = true;
        self.wake.notify_all();
    }

    pub fn status(&self) -> Status {
        let state = self.state.lock();
        Status {
            is_scanning: state.status.is_scanning || state.pending.scan || !state.is_complete,
            files: state.files.len(),
            nodes: state.files.values().map(|entry| entry.outline.nodes.len()).sum(),
            ..state.status
        }
    }

    /// Waits, for a bounded time, until every change reported so far is in the index.
    pub fn catch_up(&self) {
        let mut state = self.state.lock();
        let wanted = state.requested;
        self.wake.wait_while_for(&mut state, |state| state.finished < wanted && !state.is_stopped, MAX_WAIT);
    }

    pub fn graph(&self) -> Arc<Graph> {
        let mut cached = self.graph.lock();
        let state = self.state.lock();
        if let Some((_, graph)) = cached.as_ref().filter(|(version, _)| *version == state.version) {
            return graph.clone();
        }
        let source = |(path, entry): (&Arc<str>, &Entry)| SourceFile {
            path: path.clone(),
            outline: entry.outline.clone(),
        };
        let (version, is_complete, files) =
            (state.version, state.is_complete, state.files.iter().map(source).collect());
        drop(state);
        *cached = None;
        let graph = Arc::new(Graph::build(files, self.roots.are_named(), is_complete));
        *cached = Some((version, graph.clone()));
        graph
    }

    /// Whether `outline` is what the file on disk gives now.
    pub fn confirms(&self, path: &str, outline: &Outline) -> bool {
        self.refresh(path);
        let current = self.state.lock().files.get(path).map(|entry| entry.outline.clone());
        current.is_some_and(|current| std::ptr::eq(&*current, outline) || *current == *outline)
    }

    /// Brings one file up to date with the disk.
    pub fn refresh(&self, path: &str) {
        let Some((root, relative)) = self.roots.split(path) else { return };
        let settings = self.settings();
        let state = self.state.lock();
        let (known, is_full) = (state.files.get(path).cloned(), state.files.len() >= settings.max_files);
        drop(state);
        if !known.map_or(is_full, |entry| entry.is_current(root, relative)) {
            let read = || Entry::read(root, relative, &settings, Purpose::Refresh);
            let entry = (!root.is_ignored(relative, false)).then(read).flatten();
            self.state.lock().put(path, entry);
        }
    }
}

impl State {
    /// Stores or removes a file's entry.
    fn put(&mut self, path: &str, mut entry: Option<Entry>) {
        let old = self.files.remove(path);
        self.is_unsaved |= old.is_some() || entry.is_some();
        match (old, &mut entry) {
            // The graph holds the old outline, and stays valid.
            (Some(old), Some(new)) if old.outline == new.outline => new.outline = old.outline,
            (None, None) => {}
            _ => self.version += 1,
        }
        self.files.extend(entry.map(|entry| (path.into(), entry)));
    }
}
