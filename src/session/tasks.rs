//! Tasks: loops, their rounds, and delegations to subagents, with their progress, checkpoints and results.

use std::hash::{BuildHasher, RandomState};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::metrics;
use super::store::Store;
use crate::diagnostic::Diagnostic;

/// A longer result goes to a file of its own.
const INLINE_RESULT_BYTES: usize = 4096;
const CHECKPOINTS_KEPT: usize = 100;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Loop,
    Round,
    #[default]
    Delegation,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Running,
    Completed,
    Cancelled,
    #[serde(other)]
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Task {
    pub id: String,
    pub kind: Kind,
    pub status: Status,
    pub agent: String,
    pub description: String,
    /// The conversation that asked for it.
    pub parent_session_id: String,
    /// The conversation that does it, once that is known.
    pub session_id: Option<String>,
    /// For a round, its loop.
    pub parent_task_id: Option<String>,
    pub started_at: String,
    pub updated_at: String,
    pub result: Option<String>,
    pub result_file: Option<String>,
    /// For a loop, how many rounds it has, how many are done, and whether each starts from the one before.
    pub rounds: Option<(u64, u64, bool)>,
}

#[derive(Default, PartialEq, Clone, Serialize, Deserialize)]
struct Dispatch {
    tasks: Vec<Task>,
}

pub struct Tasks<'a> {
    store: &'a Store,
    pub all: Vec<Task>,
    as_loaded: Vec<Task>,
}

impl<'a> Tasks<'a> {
    pub fn load(store: &'a Store) -> Result<Tasks<'a>, Diagnostic> {
        let Dispatch { tasks } = store.read(&store.shared("dispatch"))?;
        let is_usable = |task: &&Task| !store.has_expired(&task.updated_at) && crate::source::path::descends(&task.id);
        Ok(Tasks { store, all: tasks.iter().filter(is_usable).cloned().collect(), as_loaded: tasks })
    }

    pub fn save(self) -> Result<(), Diagnostic> {
        if self.all == self.as_loaded {
            Ok(())
        } else {
            self.store.write(&self.store.shared("dispatch"), &Dispatch { tasks: self.all })
        }
    }

    /// The index of the newest task that is `wanted`.
    pub fn newest(&self, wanted: impl Fn(&Task) -> bool) -> Option<usize> {
        self.all.iter().rposition(wanted)
    }

    /// Gives a task its id and times, and returns its index.
    pub fn start(&mut self, task: Task) -> Result<usize, Diagnostic> {
        let kind = ["loop", "round", "task"][task.kind as usize];
        let id = format!("{kind}_{:08x}", RandomState::new().hash_one(self.store.now) as u32);
        self.all.push(Task { id, started_at: self.store.timestamp(), ..task });
        metrics::count(self.store, [kind])?;
        self.progress(self.all.len() - 1, "running", 0, "").map(|()| self.all.len() - 1)
    }

    pub fn progress(&mut self, at: usize, stage: &str, percentage: u64, message: &str) -> Result<(), Diagnostic> {
        let task = &mut self.all[at];
        task.updated_at = self.store.timestamp();
        let report =
            json!({"stage": stage, "percentage": percentage, "message": message, "timestamp": task.updated_at});
        self.store.write(&format!("progress/{}.json", task.id), &report)
    }

    pub fn end(&mut self, at: usize, status: Status) -> Result<(), Diagnostic> {
        self.all[at].status = status;
        let done = self.all[at].rounds.map_or(0, |(all, done, _)| done * 100 / all.max(1));
        self.progress(
            at,
            json!(status).as_str().unwrap_or(""),
            if status == Status::Completed { 100 } else { done },
            "",
        )
    }

    pub fn set_result(&mut self, at: usize, result: &str) -> Result<(), Diagnostic> {
        let task = &mut self.all[at];
        let file = format!("results/{}.txt", task.id);
        task.result = Some(result[..result.floor_char_boundary(INLINE_RESULT_BYTES)].to_owned());
        task.result_file = (result.len() > INLINE_RESULT_BYTES).then(|| Store::shown(&file));
        task.result_file.as_ref().map_or(Ok(()), |_| self.store.write_bytes(&file, result.as_bytes()))
    }

    /// The whole result, from its file if it has one.
    pub fn result(&self, at: usize) -> Result<Option<String>, Diagnostic> {
        let task = &self.all[at];
        let file = task
            .result_file
            .as_ref()
            .map(|_| self.store.read_bytes(&format!("results/{}.txt", task.id)))
            .transpose()?
            .flatten();
        Ok(file.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).or(task.result.clone()))
    }

    pub fn checkpoints(&self, at: usize) -> Result<Vec<Value>, Diagnostic> {
        self.store.read(&format!("checkpoints/{}.json", self.all[at].id))
    }

    pub fn checkpoint(&self, at: usize, checkpoint: Value) -> Result<(), Diagnostic> {
        let mut all = self.checkpoints(at)?;
        all.push(checkpoint);
        self.store.write(
            &format!("checkpoints/{}.json", self.all[at].id),
            &&all[all.len().saturating_sub(CHECKPOINTS_KEPT)..],
        )
    }
}
