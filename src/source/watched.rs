//! The working tree, telling what changes in it.
//!
//! A folder is watched before anything in it is read, so no change can fall between the read and the watch.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::{Contents, Disk, Entry, Listing, Source, Stamp, Touch, path};

/// Editors and git change several files in a row. A batch ends after this much quiet, or at its longest.
const QUIET: Duration = Duration::from_millis(10);
const LONGEST_BATCH: Duration = Duration::from_millis(500);

/// Past this many paths, it is quicker to check everything than to seek what each one touches.
const MAX_PATHS: usize = 256;

pub struct Watched {
    disk: Disk,
    root: PathBuf,
    folders: Mutex<Folders>,
    events: Mutex<Receiver<notify::Result<Event>>>,
    /// Whether the system refused a watch, so that everything must be checked at intervals.
    is_blind: AtomicBool,
}

struct Folders {
    watcher: Option<RecommendedWatcher>,
    watched: BTreeSet<String>,
}

impl Watched {
    pub fn new(root: &Path) -> Watched {
        let (sender, events) = mpsc::channel();
        let watcher = RecommendedWatcher::new(sender, Config::default().with_event_kinds(EventKindMask::CORE)).ok();
        Watched {
            disk: Disk::new(root),
            root: root.to_owned(),
            is_blind: watcher.is_none().into(),
            folders: Mutex::new(Folders { watcher, watched: BTreeSet::new() }),
            events: Mutex::new(events),
        }
    }

    /// Waits up to `patience` for a batch of changes. If events cannot be had, all may have changed by then.
    pub fn changes(&self, patience: Duration) -> Vec<Touch> {
        let events = self.events.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut paths, mut started) = (BTreeSet::new(), None);
        let mut is_unknown = self.is_blind.load(Ordering::Relaxed) || !self.folders().watched.contains("");
        while started.is_none_or(|started: Instant| started.elapsed() < LONGEST_BATCH) {
            match events.recv_timeout(if started.is_some() { QUIET } else { patience }) {
                Ok(Ok(event)) if !event.need_rescan() => paths.extend(event.paths),
                Ok(_) => is_unknown = true,
                Err(mpsc::RecvTimeoutError::Timeout) => break,
                Err(mpsc::RecvTimeoutError::Disconnected) => {
                    std::thread::sleep(patience);
                    return vec![Touch::Everything];
                }
            }
            started.get_or_insert_with(Instant::now);
        }
        let touches: Vec<Touch> = paths.iter().map(|path| self.touch(path)).collect();
        if is_unknown {
            self.folders().watched.clear();
        }
        if is_unknown || touches.len() > MAX_PATHS { vec![Touch::Everything] } else { touches }
    }

    /// A folder that changed may be another one now, so it is watched anew at the next read.
    fn touch(&self, changed: &Path) -> Touch {
        let path = path::from_native(changed.strip_prefix(&self.root).unwrap_or(changed));
        let watched = &mut self.folders().watched;
        let near = watched.range(path.clone()..).take_while(|folder| folder.starts_with(&path));
        let below: Vec<String> = near.filter(|folder| path::below(folder, &path).is_some()).cloned().collect();
        below.iter().for_each(|folder| _ = watched.remove(folder));
        if below.is_empty() && !changed.is_dir() { Touch::File(path) } else { Touch::Folder(path) }
    }

    fn folders(&self) -> MutexGuard<'_, Folders> {
        self.folders.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Tells whether the watch is new.
    fn watch(&self, folder: &str) -> bool {
        // Only inotify pays for each folder below a watch. The other systems pay for each watch.
        let (folder, mode) = match cfg!(target_os = "linux") || path::is_absolute(folder) {
            true => (folder, RecursiveMode::NonRecursive),
            false => ("", RecursiveMode::Recursive),
        };
        let Folders { watcher: Some(watcher), watched } = &mut *self.folders() else { return false };
        if watched.contains(folder) {
            return false;
        }
        match watcher.watch(&self.root.join(folder).components().collect::<PathBuf>(), mode).map_err(|it| it.kind) {
            Ok(()) => return watched.insert(folder.to_owned()),
            // The folder above it tells when that changes.
            Err(notify::ErrorKind::PathNotFound) => {}
            Err(notify::ErrorKind::Io(error))
                if [ErrorKind::NotFound, ErrorKind::NotADirectory, ErrorKind::PermissionDenied]
                    .contains(&error.kind()) => {}
            Err(_) => self.is_blind.store(true, Ordering::Relaxed),
        }
        false
    }
}

impl Source for Watched {
    fn entry(&self, path: &str) -> io::Result<(Entry, Option<Stamp>)> {
        self.watch(path::parent(path));
        let found = self.disk.entry(path)?;
        // A folder's stamp stands for its listing.
        if found.0 == Entry::Folder && self.watch(path) { self.disk.entry(path) } else { Ok(found) }
    }

    fn list(&self, path: &str) -> io::Result<(Listing, Option<Stamp>)> {
        self.watch(path);
        self.disk.list(path)
    }

    fn read(&self, path: &str, limit: usize) -> io::Result<Contents> {
        self.watch(path::parent(path));
        self.disk.read(path, limit)
    }
}
