//! Turns file system events into work for the index.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};

use super::Index;

/// Past this many changed paths, one scan is cheaper than a check of each.
const MAX_PENDING_PATHS: usize = 64;

/// inotify spends a watch on every directory, so there only those that are not ignored get one.
const WATCHES_EACH_DIRECTORY: bool = cfg!(target_os = "linux");

pub struct Watcher {
    events: Option<RecommendedWatcher>,
    directories: HashSet<PathBuf>,
    has_gaps: bool,
}

impl Watcher {
    pub fn new(index: &Arc<Index>) -> Self {
        let weak = Arc::downgrade(index);
        // Without the mask, the index's own reads would be events.
        let config = Config::default().with_follow_symlinks(false).with_event_kinds(EventKindMask::CORE);
        let created = RecommendedWatcher::new(move |event| report(&weak, event), config);
        let events = created.inspect_err(|error| tracing::warn!(%error, "cannot watch the workspace")).ok();
        let mut watcher = Self { has_gaps: events.is_none(), events, directories: HashSet::new() };
        if !WATCHES_EACH_DIRECTORY {
            index.roots.all().iter().for_each(|root| watcher.watch(&root.path, RecursiveMode::Recursive));
        }
        watcher
    }

    /// False if some changes will only be found by scanning.
    pub fn sees_everything(&self) -> bool {
        !self.has_gaps
    }

    pub fn add_directory(&mut self, directory: &Path) {
        if self.directories.insert(directory.to_owned()) && WATCHES_EACH_DIRECTORY {
            self.watch(directory, RecursiveMode::NonRecursive);
        }
    }

    /// Forgets a directory that may have been moved or replaced, and all below it. True if it was one.
    pub fn forget_directory(&mut self, path: &Path) -> bool {
        let was_directory = self.directories.contains(path);
        if was_directory {
            self.directories.retain(|directory| !directory.starts_with(path));
        }
        was_directory
    }

    fn watch(&mut self, path: &Path, mode: RecursiveMode) {
        let Some(Err(error)) = self.events.as_mut().map(|events| events.watch(path, mode)) else { return };
        if path.exists() && !std::mem::replace(&mut self.has_gaps, true) {
            tracing::warn!(%error, "cannot watch the whole workspace; scanning it more often instead");
        }
    }
}

fn report(index: &Weak<Index>, event: notify::Result<Event>) {
    let Some(index) = index.upgrade() else { return };
    index.request(|work| match event {
        Ok(event) if !event.need_rescan() && work.paths.len() < MAX_PENDING_PATHS => {
            work.paths.extend(event.paths)
        }
        _ => (work.scan, work.lost_events) = (true, true),
    });
}
