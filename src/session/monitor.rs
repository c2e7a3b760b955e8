//! What is stored about conversations, for people to look at. Nothing here writes.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use super::conversation::Record;
use super::delegation::{Position, Positions};
use super::metrics::Metrics;
use super::store::{LiveOptions, Store};
use super::tasks::{Task, Tasks};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::project::{Outcome, Project};

#[derive(Debug, Serialize)]
pub struct Overview {
    pub sessions: Vec<Record>,
    pub tasks: Vec<Task>,
    pub graph: Vec<Position>,
    pub metrics: BTreeMap<String, u64>,
}

#[derive(Debug, Serialize)]
pub struct TaskDetail {
    pub task: Task,
    pub progress: Value,
    pub checkpoints: Vec<Value>,
    pub result: Option<String>,
}

impl Project {
    pub(crate) fn conversations(&self, options: LiveOptions) -> Vec<Record> {
        Record::all(&Store::reading(&self.root, options)).unwrap_or_default()
    }

    pub(crate) fn monitor(&self, options: LiveOptions) -> Result<Outcome<Overview>> {
        let store = Store::reading(&self.root, options);
        let value = Overview {
            sessions: Record::all(&store)?,
            tasks: Tasks::load(&store)?.all,
            graph: Positions::load(&store)?.sessions,
            metrics: store.read::<Metrics>(&store.shared("metrics"))?.counters,
        };
        Ok(Outcome {
            value,
            diagnostics: store.notices.take().into_iter().map(|notice| Diagnostic::new(Code::Notice, notice)).collect(),
        })
    }

    pub(crate) fn task_detail(&self, id: &str, options: LiveOptions) -> Result<TaskDetail> {
        let store = Store::reading(&self.root, options);
        let tasks = Tasks::load(&store)?;
        let unknown = || {
            Diagnostic::new(Code::UnknownId, format!("there is no task `{id}`")).help("`rolebox monitor` lists them")
        };
        let at = tasks.newest(|task| task.id == id).ok_or_else(unknown)?;
        let progress = store.read(&format!("progress/{id}.json"))?;
        Ok(TaskDetail {
            task: tasks.all[at].clone(),
            progress,
            checkpoints: tasks.checkpoints(at)?,
            result: tasks.result(at)?,
        })
    }
}
