//! Runs jobs in parallel, replaying from the cache each one whose trace still holds.

use std::hash::Hash;
use std::sync::{Arc, PoisonError};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Project;
use crate::cache::{Dependency, KeptTrace, Store, Trace, Verifier};
use crate::db::{Database, Fact, Fingerprint, Reader, fingerprint};
use crate::diagnostic::{Diagnostic, has_errors};
use crate::output::{Artifact, Change, Folder, private};
use crate::syntax::env;

/// Between batches of this many jobs, a database that holds too much is let go. That keeps memory flat.
const BATCH: usize = 64;
const MAX_LOADED_BYTES: usize = 12 << 20;

/// A piece of work that is cached as a whole, such as one role with its subagents. Its hash is part of its trace.
pub trait Job: Hash + Sync {
    type Summary: Serialize + DeserializeOwned + Send + Sync;

    /// The folder that holds what only this job reads. It tells the job from the others of its run.
    fn key(&self) -> &str;

    fn compile(&self, r: &mut Reader) -> Product<Self::Summary>;
}

pub struct Product<S> {
    pub artifacts: Vec<Artifact>,
    pub summary: S,
}

/// A job that ran or was replayed.
pub struct Done<S> {
    pub trace: Arc<Trace>,
    pub summary: S,
    /// Why it had to run. `None` if it was replayed.
    pub reason: Option<String>,
    pub changes: Vec<Change>,
    /// What went wrong with its outputs. That is about the output folder, so it is not cached.
    pub problems: Vec<Diagnostic>,
    /// Whether every artifact could be offered, so that the trace tells all.
    is_complete: bool,
    row: Row,
}

enum Row {
    Keep,
    Put(Vec<u8>),
    Delete,
}

impl Row {
    fn of(key: &str, trace: &Trace) -> Row {
        Store::encode(key, trace).map_or(Row::Delete, Row::Put)
    }
}

impl<S> Done<S> {
    pub fn diagnostics(&self) -> impl Iterator<Item = Diagnostic> {
        self.trace.diagnostics.iter().chain(&self.problems).cloned()
    }
}

impl Project {
    /// Runs all the jobs of one `scope`, in order. Their artifacts are offered to `folder`.
    pub(crate) fn run<J: Job>(&self, scope: &str, jobs: &[J], folder: Option<&Folder>) -> Vec<Done<J::Summary>> {
        let scope = &[scope, self.view].join("@");
        let watching = || self.kept.as_ref().map(|kept| kept.lock().unwrap_or_else(PoisonError::into_inner));
        let kept = watching().and_then(|mut kept| kept.take(scope));
        let mut store = self.store().filter(|_| !jobs.is_empty() && kept.is_none());
        let rows = store.as_mut().map(|store| store.load(scope)).unwrap_or_default();
        let mut kept = kept.unwrap_or_default();

        let verifier = Verifier::new(&self.world);
        let world = &self.world;
        let options =
            fingerprint(&(world.global, world.absolute_paths, world.location.is_user_folder(), self.env_names()));
        let context = |job: &J| fingerprint(&(options, job));
        let replay = |job: &J| {
            let stored = || Some(Arc::new(Store::decode(job.key(), rows.get(job.key())?)?));
            let (trace, is_in_doubt) = match kept.get(job.key()) {
                Some(kept) => (kept.trace.clone(), kept.is_in_doubt),
                None => (stored().ok_or("it is not in the cache")?, true),
            };
            replay(job, context(job), trace, is_in_doubt.then_some(&verifier), folder)
        };
        let mut results: Vec<Result<Done<J::Summary>, String>> =
            if rows.is_empty() { jobs.iter().map(replay).collect() } else { jobs.par_iter().map(replay).collect() };

        let mut db = self.db.clone();
        let mut stale: Vec<_> = jobs.iter().zip(&mut results).filter(|(_, result)| result.is_err()).collect();
        for batch in stale.chunks_mut(BATCH) {
            if db.loaded_bytes() > MAX_LOADED_BYTES && self.kept.is_none() {
                let full = std::mem::replace(&mut db, Database::new(self.world.clone(), self.log.clone()));
                rayon::spawn(|| drop(full));
            }
            batch.par_iter_mut().with_max_len(1).for_each_with(db.clone(), |db, (job, result)| {
                let reason = result.as_ref().err().cloned();
                **result = Ok(Done { reason, ..compile(db, *job, context(job), folder) });
            });
        }

        if !stale.is_empty() {
            rayon::spawn(|| drop(db));
        }

        let done: Vec<_> = results.into_iter().flatten().collect();
        let keyed = || jobs.iter().map(Job::key).zip(&done);
        if let Some(store) = &mut store {
            self.save(store, scope, rows, keyed().map(|(key, done)| (key, &done.row)));
        }
        if let Some(mut all) = watching() {
            kept.clear();
            kept.extend(keyed().filter(|(_, done)| done.is_complete).map(|(key, done)| {
                (key.to_owned(), KeptTrace { trace: done.trace.clone(), is_in_doubt: !done.changes.is_empty() })
            }));
            all.put(scope, folder.map(|folder| folder.shown.as_str()), kept);
        }
        done
    }

    /// Writes the rows that differ from the `old` ones, and deletes those of jobs that are gone.
    fn save<'a>(
        &self,
        store: &mut Store,
        scope: &str,
        mut old: FxHashMap<String, Vec<u8>>,
        rows: impl Iterator<Item = (&'a str, &'a Row)>,
    ) {
        let changed: Vec<_> = rows
            .filter_map(|(key, row)| match (row, old.remove(key)) {
                (Row::Put(data), old) if old.as_ref() != Some(data) => Some((key, Some(data.as_slice()))),
                (Row::Delete, Some(_)) => Some((key, None)),
                _ => None,
            })
            .collect();
        if (!changed.is_empty() || !old.is_empty()) && private::prepare(&self.root, CACHE).is_ok() {
            store.save(scope, changed.into_iter().chain(old.keys().map(|gone| (gone.as_str(), None))));
        }
    }

    pub(crate) fn store(&self) -> Option<Store> {
        let file = private::confine(&self.root, &format!("{}/{CACHE}", private::PRIVATE)).ok();
        file.filter(|_| !self.options.no_cache).map(|file| Store::new(self.root.join(file)))
    }

    fn env_names(&self) -> Vec<(&String, bool)> {
        self.world.env.iter().map(|(name, value)| (name, value.is_some())).collect()
    }
}

pub const CACHE: &str = "cache.db";

/// Decides whether a trace still holds. If not, the error is the explanation that `--explain` prints.
///
/// With no `verifier`, the files are known to be as they were.
fn replay<J: Job>(
    job: &J,
    context: Fingerprint,
    mut trace: Arc<Trace>,
    verifier: Option<&Verifier>,
    folder: Option<&Folder>,
) -> Result<Done<J::Summary>, String> {
    if trace.context != context {
        return Err("the options or the day changed".to_owned());
    }
    let mut restamped = false;
    if let Some(verifier) = verifier {
        let trace = Arc::make_mut(&mut trace);
        restamped = verifier.verify(&mut trace.dependencies, job.key())?;
        for (folder, record) in folder.into_iter().cycle().zip(&mut trace.outputs) {
            let stamp = record.stamp;
            if !folder.holds(record) {
                return Err(format!("`{}` is missing or differs", folder.show(&record.path)));
            }
            restamped |= stamp != record.stamp;
        }
    }
    let summary = postcard::from_bytes(&trace.summary).map_err(|_| "it is not in the cache")?;
    let row = if restamped { Row::of(job.key(), &trace) } else { Row::Keep };
    Ok(Done { trace, summary, reason: None, changes: Vec::new(), problems: Vec::new(), is_complete: true, row })
}

fn compile<J: Job>(db: &Database, job: &J, context: Fingerprint, folder: Option<&Folder>) -> Done<J::Summary> {
    let traced = Reader::trace(db, |r| job.compile(r));
    let Product { artifacts, summary } = traced.value;
    let (mut outputs, mut changes, mut problems) = (Vec::new(), Vec::new(), Vec::new());
    let mut is_complete = true;
    for (folder, artifact) in folder.filter(|_| !has_errors(&traced.diagnostics)).into_iter().cycle().zip(artifacts) {
        match folder.offer(artifact) {
            Ok((record, change)) => {
                outputs.push(record);
                problems.extend(change.as_ref().and_then(|change| folder.conflict(change)));
                changes.extend(change);
            }
            Err(problem) => {
                problems.push(problem);
                is_complete = false;
                break;
            }
        }
    }
    // Nothing that an environment value went into is stored, not even as a hash.
    let uses_env =
        |input: &crate::db::Input| matches!(input.fact(db), Fact::Text(file) if env::mentions_env(&file.text));
    let is_secret = crate::db::Db::world(db).env.values().any(Option::is_some) && traced.reads.iter().any(uses_env);
    let trace = Trace {
        context,
        dependencies: Dependency::of(db, &traced.reads),
        outputs,
        diagnostics: traced.diagnostics,
        summary: postcard::to_stdvec(&summary).unwrap_or_default(),
    };
    let row = if is_complete && !is_secret { Row::of(job.key(), &trace) } else { Row::Delete };
    Done { trace: Arc::new(trace), summary, reason: None, changes, problems, is_complete, row }
}
