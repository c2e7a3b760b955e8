//! The function state graph, its pure `step`, and its analysis. Knows nothing of files or clients.

pub mod analysis;
mod compile;
mod event;
mod observe;
mod settle;
mod state;
mod step;

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use crate::model::function::Function;
use crate::resolve::Routing;
pub use compile::function_graph;
pub use event::{Event, ToolCall};
pub use state::{FunctionState, Phase, State};
pub use step::{Injected, Step, Transit, step};

const FORMAT_VERSION: u32 = 1;

/// One agent's functions, with all that running them needs. This is `graphs/<id>.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Graph {
    pub version: u32,
    pub agent: String,
    /// In the order of injection.
    pub functions: IndexMap<String, Arc<Function>>,
    /// What starts with the first event.
    pub automatic: IndexSet<String>,
    pub locked: IndexSet<String>,
    /// The phrases that approve. `None` takes every message for approval.
    pub approval: Option<Vec<String>>,
    /// The root's own evidence patterns. Each replaces the default ones of its tag.
    pub evidence: IndexMap<String, Vec<String>>,
    pub collaboration: Option<Arc<Routing>>,
    /// The root's replacements for the templates that a step's prompt uses.
    pub templates: BTreeMap<String, Arc<str>>,
    /// The real path of each function's `handlers` module, in a graph that is exported for a client to run.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub handler_modules: BTreeMap<String, String>,
}

impl Graph {
    pub fn to_json(&self) -> Vec<u8> {
        let mut json =
            Vec::with_capacity(8192 + self.functions.values().map(|function| function.body.len()).sum::<usize>());
        // Writing to memory cannot fail, and every key is text.
        let _ = serde_json::to_writer_pretty(&mut json, self);
        json.push(b'\n');
        json
    }

    pub fn from_json(json: &str) -> Result<Graph, String> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        match serde_json::from_str(json).map_err(|error| error.to_string())? {
            Versioned { version: FORMAT_VERSION } => serde_json::from_str(json).map_err(|error| error.to_string()),
            Versioned { version } => {
                Err(format!("its format version is {version}, and this rolebox reads {FORMAT_VERSION}"))
            }
        }
    }
}
