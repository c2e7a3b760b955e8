//! Live conversations: the compiler's `step` with durable state around it. It calls the compiler, never the reverse.

pub mod claude;
mod conversation;
mod delegation;
pub mod mcp;
mod metrics;
pub mod monitor;
pub mod opencode;
mod rounds;
mod store;
mod tasks;

use serde_json::{Value, json};

use crate::diagnostic::{Diagnostic, Result};
use crate::graph::{Event, Graph};
use crate::model::config::Client;
use crate::project::Project;
use crate::source::text::decode;
use crate::source::{SIZE_LIMIT, path};
use crate::target::GRAPHS;
use conversation::Conversation;
pub use conversation::Record;
pub use store::LiveOptions;
use store::Store;

/// Starts each message that rolebox sends into a conversation, so that none is taken for the user's.
const OWN_MESSAGE: &str = "[rolebox]";

/// One conversation with one agent, fed an event at a time.
pub struct Session<'a> {
    pub project: &'a Project,
    pub graph: Graph,
    pub id: &'a str,
    pub parent: Option<&'a str>,
    pub options: LiveOptions,
}

impl Session<'_> {
    /// The step for one line of JSON, or `{"error": …}` for a line that is no event.
    pub fn answer(&self, line: &[u8]) -> Result<Value, Diagnostic> {
        let parsed = serde_json::from_str(&decode(line).0).map_err(|error| format!("this is not JSON: {error}"));
        let event = match parsed.and_then(|value| Event::from_json(&value)) {
            Ok(event) => event,
            Err(error) => return Ok(json!({"error": error})),
        };
        let store = Store::open(self.project.root(), self.options)?;
        let mut conversation = Conversation::load(&store, &self.graph, self.id, self.parent)?;
        let step = conversation.step(&event)?;
        let step = conversation.templates.step(step)?;
        conversation.save()?;
        Ok(json!(step))
    }
}

impl Project {
    /// The graph that was exported with an agent. Running that one keeps a conversation in step with its prompt,
    /// whatever state the sources are in. `None` for an agent that is not ours.
    fn exported_graph(&self, client: Client, agent: &str) -> Result<Option<Graph>, Diagnostic> {
        let file = path::join(&self.client_folder(client)?, &format!("{GRAPHS}/{agent}.json"));
        if !path::descends(agent) || !self.has_file(&file) {
            return Ok(None);
        }
        let text = self.tree.read(&file, 8 * SIZE_LIMIT).map_err(|error| error.to_string());
        let graph = text.and_then(|it| Graph::from_json(&decode(&it.bytes).0));
        graph.map(Some).map_err(|why| Diagnostic::io("load", file.as_ref(), why).help("run `rolebox build` again"))
    }
}

/// A tool's own name, without what a client puts before the tools of our MCP server.
fn tool_name(name: &str) -> String {
    ["mcp__rolebox__", "rolebox_"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name).to_lowercase()
}

fn continuation(function: &str, waiting: Option<&String>) -> String {
    let until = waiting.map_or(String::new(), |what| format!(" It ends when this holds: {what}."));
    format!(
        "{OWN_MESSAGE} The function `{function}` is not finished.{until} Go on with it. \
         This message is automatic, and approves nothing."
    )
}
