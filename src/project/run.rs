//! Runs jobs in parallel, replaying from the cache each one whose trace still holds.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Project;
use super::job::{Done, Job, Row, compile, replay};
use crate::cache::{Kept, KeptTrace, Store, Verifier, Write};
use crate::db::{Database, Fingerprint, fingerprint};
use crate::output::{Folder, private};

pub const CACHE: &str = "cache.db";

/// A database that holds more than this is let go, which keeps memory flat.
const MAX_LOADED_BYTES: usize = 4 << 20;
/// But not before this many jobs have used it, since the next one must load again what they share.
const MIN_JOBS: usize = 16;

/// Runs the jobs of one command. Several lists of them may run at once.
pub struct Runner<'p> {
    root: &'p Path,
    view: &'static str,
    options: Fingerprint,
    /// With the number of jobs that have used it.
    db: Mutex<(Database, usize)>,
    verifier: Verifier<'p>,
    store: Option<Mutex<Store>>,
    unsaved: Mutex<Vec<Write>>,
    kept: Option<&'p Mutex<Kept>>,
}

impl Project {
    /// With `overlap`, several lists of jobs will read the same files.
    pub(crate) fn runner(&self, overlap: bool) -> Runner<'_> {
        let world = &self.world;
        let env_names: Vec<_> = world.env.iter().map(|(name, value)| (name, value.is_some())).collect();
        Runner {
            root: &self.root,
            view: self.view,
            options: fingerprint(&(world.global, world.absolute_paths, world.location.is_user_folder(), env_names)),
            db: Mutex::new((self.db.clone(), 0)),
            verifier: Verifier::new(world, overlap),
            store: self.store().map(Mutex::new),
            unsaved: Mutex::default(),
            kept: self.kept.as_ref(),
        }
    }

    /// Runs a command's only list of jobs, and saves their traces.
    pub(crate) fn run<J: Job>(&self, scope: &str, jobs: &[J], folder: Option<&Folder>) -> Vec<Done<J::Summary>> {
        let runner = self.runner(false);
        let done = runner.run(scope, jobs, folder);
        runner.save_during(|| done)
    }

    pub(crate) fn store(&self) -> Option<Store> {
        let file = private::confine(&self.root, &format!("{}/{CACHE}", private::PRIVATE)).ok();
        file.filter(|_| !self.options.no_cache).map(|file| Store::new(self.root.join(file)))
    }
}

impl Runner<'_> {
    /// Runs all the jobs of one `scope`, and returns them in order. Their artifacts are offered to `folder`.
    pub fn run<J: Job>(&self, scope: &str, jobs: &[J], folder: Option<&Folder>) -> Vec<Done<J::Summary>> {
        let scope = &[scope, self.view].join("@");
        let kept = self.kept.and_then(|kept| lock(kept).take(scope));
        let store = self.store.as_ref().filter(|_| !jobs.is_empty() && kept.is_none());
        let rows = store.map(|store| lock(store).load(scope)).unwrap_or_default();
        let finish = |job: &J| {
            let context = fingerprint(&(self.options, job));
            let found = match kept.as_ref().and_then(|kept| kept.get(job.key())) {
                Some(KeptTrace { trace, is_in_doubt }) => Some((trace.clone(), *is_in_doubt)),
                None => rows.get(job.key()).and_then(|row| Some((Arc::new(Store::decode(job.key(), row)?), true))),
            };
            let replayed = found.ok_or_else(|| "it is not in the cache".to_owned()).and_then(|(trace, is_in_doubt)| {
                replay(job, context, trace, is_in_doubt.then_some(&self.verifier), folder)
            });
            replayed.unwrap_or_else(|why| Done { reason: Some(why), ..compile(&self.database(), job, context, folder) })
        };
        // Jobs differ widely in size, so threads take them in small runs.
        let mut done: Vec<_> = jobs.par_iter().with_max_len(1 + jobs.len() / 128).map(finish).collect();

        let keys = || jobs.iter().map(Job::key);
        if store.is_some() {
            self.note_rows(scope, rows, keys().zip(done.iter_mut().map(|done| std::mem::take(&mut done.row))));
        }
        if let Some(all) = self.kept {
            let keep = |(key, done): (&str, &Done<_>)| {
                (key.to_owned(), KeptTrace { trace: done.trace.clone(), is_in_doubt: !done.changes.is_empty() })
            };
            let traces = keys().zip(&done).filter(|(_, done)| done.is_complete).map(keep).collect();
            lock(all).put(scope, folder.map(|folder| folder.shown.as_str()), traces);
        }
        done
    }

    fn database(&self) -> Database {
        let mut current = lock(&self.db);
        let is_full = current.0.loaded_bytes() > MAX_LOADED_BYTES && current.1 >= MIN_JOBS && self.kept.is_none();
        let full = is_full.then(|| (current.0.emptied(), 0)).map(|empty| std::mem::replace(&mut *current, empty));
        current.1 += 1;
        let db = current.0.clone();
        // Freeing takes a while, so the lock goes first.
        drop((current, full));
        db
    }

    /// Notes the rows that differ from the `old` ones, and those of jobs that are gone.
    fn note_rows<'a>(
        &self,
        scope: &str,
        mut old: FxHashMap<String, Vec<u8>>,
        rows: impl Iterator<Item = (&'a str, Row)>,
    ) {
        let write = |key: &str, data| Write { scope: scope.to_owned(), key: key.to_owned(), data };
        let mut unsaved = lock(&self.unsaved);
        for (key, row) in rows {
            match (row, old.remove(key)) {
                (Row::Put(data), old) if old.as_ref() != Some(&data) => unsaved.push(write(key, Some(data))),
                (Row::Delete, Some(_)) => unsaved.push(write(key, None)),
                _ => {}
            }
        }
        unsaved.extend(old.keys().map(|gone| write(gone, None)));
    }

    /// Saves the new traces on another thread while `work` runs.
    pub fn save_during<T>(self, work: impl FnOnce() -> T) -> T {
        let unsaved = std::mem::take(&mut *lock(&self.unsaved));
        rayon::in_place_scope(|scope| {
            if let Some(store) = self.store.as_ref().filter(|_| !unsaved.is_empty()) {
                scope.spawn(|_| _ = private::prepare(self.root, CACHE).map(|_| lock(store).save(&unsaved)));
            }
            work()
        })
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
