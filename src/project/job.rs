//! One cached piece of work: compiling it, and replaying it from its trace.

use std::hash::Hash;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::cache::{Dependency, Store, Trace, Verifier};
use crate::db::{Database, Db, Fact, Fingerprint, Input, Reader};
use crate::diagnostic::{Diagnostic, has_errors};
use crate::output::{Artifact, Change, Folder};
use crate::syntax::env;

/// A piece of work that is cached as a whole, such as one role with its subagents. Its hash is part of its trace.
pub trait Job: Hash + Sync {
    type Summary: Serialize + DeserializeOwned + Send + Sync;

    /// Whether its artifacts never hold an environment value.
    const IS_PORTABLE: bool = false;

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
    pub(super) is_complete: bool,
    pub(super) row: Row,
}

/// What becomes of a job's row in the store.
#[derive(Default)]
pub(super) enum Row {
    #[default]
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

/// Decides whether a trace still holds. If not, the error is the explanation that `--explain` prints.
///
/// With no `verifier`, the files are known to be as they were.
pub(super) fn replay<J: Job>(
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

pub(super) fn compile<J: Job>(
    db: &Database,
    job: &J,
    context: Fingerprint,
    folder: Option<&Folder>,
) -> Done<J::Summary> {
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
    let uses_env = |input: &Input| matches!(input.fact(db), Fact::Text(file) if env::mentions_env(&file.text));
    let has_values = db.world().env.values().any(Option::is_some);
    let has_texts = changes.iter().any(|change: &Change| change.texts.is_some());
    let uses_env = (has_values || has_texts) && traced.reads.iter().any(uses_env);
    let is_secret = uses_env && has_values;
    // Nor is it shown. Even with no value now, an earlier build may have left one in the file.
    changes.iter_mut().filter(|_| uses_env && !J::IS_PORTABLE).for_each(|change| change.texts = None);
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
