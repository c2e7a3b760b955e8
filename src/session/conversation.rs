//! One conversation's stored state, and stepping it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::store::{Store, short_hash};
use super::{delegation, metrics};
use crate::diagnostic::Diagnostic;
use crate::graph::{self, Event, FunctionState, Graph, State, Step};
use crate::render::{Templates, diagram};
use crate::syntax::activation;

const VERSION: u32 = 1;
const GRAPH_COMMAND: &str = "function_graph";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Record {
    pub session_id: String,
    pub updated_at: String,
    pub agent: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    /// The conversation at the top of its line, whose artifacts it shares.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub top: Option<String>,
    pub continuations: u64,
    pub fns: Vec<StoredFunction>,
    #[serde(skip_serializing_if = "ClientState::is_empty")]
    pub client: ClientState,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredFunction {
    pub name: String,
    pub state: FunctionState,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waiting: Option<String>,
}

/// What a client's glue would otherwise have to remember.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ClientState {
    /// A turn is under way that was not cut short, so its end counts as idle.
    pub in_turn: bool,
    /// The `inject` texts since the user's last message.
    pub injects: Vec<String>,
    pub notices_shown: Vec<String>,
    /// For a client whose context only grows: a hash of each function and artifact that it was sent.
    pub sent: BTreeMap<String, String>,
    /// The status of each todo, for a client that changes them one at a time.
    pub todos: BTreeMap<String, String>,
    /// The task, if this conversation is a round of a loop.
    pub round: Option<String>,
}

impl ClientState {
    fn is_empty(&self) -> bool {
        *self == ClientState::default()
    }
}

/// Other conversations stay unparsed, which keeps an event cheap however many there are.
#[derive(Serialize, Deserialize)]
struct Sessions<T> {
    version: u32,
    sessions: Vec<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Head<'a> {
    #[serde(borrow)]
    session_id: Cow<'a, str>,
    #[serde(default)]
    updated_at: &'a str,
}

pub struct Conversation<'a> {
    pub store: &'a Store,
    pub graph: &'a Graph,
    pub templates: Templates,
    pub record: Record,
    pub state: State,
    waiting: IndexMap<String, String>,
    stored_artifacts: BTreeMap<String, String>,
    others: Vec<Box<RawValue>>,
}

/// The stored conversations that have not expired, each with its id.
fn stored(store: &Store) -> Result<Vec<(String, Box<RawValue>)>, Diagnostic> {
    let name = store.shared("fnstate");
    let Some(bytes) = store.read_bytes(&name)? else { return Ok(Vec::new()) };
    let parse = || {
        let file: Sessions<&RawValue> = serde_json::from_slice(&bytes).map_err(|error| error.to_string())?;
        let mut live = Vec::new();
        for raw in file.sessions.into_iter().filter(|_| file.version == VERSION) {
            let head: Head = serde_json::from_str(raw.get()).map_err(|error| error.to_string())?;
            live.extend((!store.has_expired(head.updated_at)).then(|| (head.session_id.into_owned(), raw.to_owned())));
        }
        if file.version == VERSION { Ok(live) } else { Err(format!("its version is {}", file.version)) }
    };
    parse().or_else(|why| store.set_aside(&name, &why).map(|()| Vec::new()))
}

impl Record {
    pub fn all(store: &Store) -> Result<Vec<Record>, Diagnostic> {
        Ok(stored(store)?.iter().filter_map(|(_, raw)| serde_json::from_str(raw.get()).ok()).collect())
    }

    /// Conversation ids are other people's text, so none is used as a file name.
    fn artifacts_file(&self) -> String {
        format!("artifacts/{}.json", short_hash(self.top.as_ref().unwrap_or(&self.session_id).as_bytes()))
    }
}

impl<'a> Conversation<'a> {
    pub fn load(
        store: &'a Store,
        graph: &'a Graph,
        id: &str,
        parent: Option<&str>,
    ) -> Result<Conversation<'a>, Diagnostic> {
        let all = stored(store)?;
        let find = |id: &str| {
            all.iter()
                .find(|(known, _)| known == id)
                .map(|(_, raw)| serde_json::from_str::<Record>(raw.get()))
                .transpose()
        };
        let mut record = match find(id) {
            Ok(record) => record.unwrap_or_default(),
            Err(error) => {
                return store
                    .set_aside(&store.shared("fnstate"), &error.to_string())
                    .and_then(|()| Conversation::load(store, graph, id, parent));
            }
        };
        if let Some(parent) = parent.filter(|_| record.parent.is_none()) {
            record.top = find(parent).ok().flatten().and_then(|it| it.top).or(Some(parent.to_owned()));
            record.parent = Some(parent.to_owned());
        }
        // When the user switches agents, the new one's automatic functions have yet to start.
        let begun = record.agent == graph.agent;
        (record.session_id, record.agent) = (id.to_owned(), graph.agent.clone());
        let stored_artifacts: BTreeMap<String, String> = store.read(&record.artifacts_file())?;
        let fns = std::mem::take(&mut record.fns);
        let waiting = fns.iter().filter_map(|it| Some((it.name.clone(), it.waiting.clone()?))).collect();
        let functions = fns.into_iter().map(|it| (it.name, it.state)).collect();
        let state =
            State { begun, functions, artifacts: stored_artifacts.clone(), continuations: record.continuations };
        let others = all.into_iter().filter(|(known, _)| known != id).map(|(_, raw)| raw).collect();
        Ok(Conversation {
            store,
            graph,
            templates: Templates::of(graph),
            record,
            state,
            waiting,
            stored_artifacts,
            others,
        })
    }

    pub fn step(&mut self, event: &Event) -> Result<Step, Diagnostic> {
        let asked = if let Event::User(text) = event { self.graph_request(text) } else { None };
        let event = asked.as_ref().map_or(event.clone(), |(rest, _)| Event::User(rest.clone()));
        let mut step;
        (self.state, step) = graph::step(self.graph, std::mem::take(&mut self.state), &event);
        if let Some((_, drawn)) = asked {
            step.injects
                .push(format!("The user asked for the function graph. Show them this, as it is:\n\n```\n{drawn}```"));
            step.notices.push(drawn);
        }
        match &event {
            Event::Tool(call) if call.name == "task" => step.injects.extend(delegation::finish(self, call)?),
            Event::User(_) | Event::Idle => delegation::end_turn(self, matches!(event, Event::User(_)))?,
            _ => {}
        }
        metrics::count(
            self.store,
            [event.describe().0].into_iter().chain(step.continues.as_ref().map(|_| "continuation")),
        )?;
        step.notices.extend(self.store.notices.take());
        self.waiting.clone_from(&step.waiting);
        Ok(step)
    }

    /// The state as it is, with no event.
    pub fn look(&mut self) -> Step {
        let step;
        let nothing = Event::Handler { function: String::new(), state: <_>::default(), complete: false };
        (self.state, step) = graph::step(self.graph, std::mem::take(&mut self.state), &nothing);
        step
    }

    /// For `|function_graph focus=…|`: the rest of the message, and the graph.
    fn graph_request(&self, text: &str) -> Option<(String, String)> {
        let (calls, rest) = activation::parse(text);
        let [call] = calls.as_slice() else { return None };
        let focus = call.arguments.first().map_or("", |argument| argument.value);
        let draw = if focus.starts_with("dep") { diagram::dependencies } else { diagram::state_machine };
        let rest = if rest.is_empty() { "Show the function graph." } else { rest };
        (call.name == GRAPH_COMMAND && self.graph.called(GRAPH_COMMAND).is_none())
            .then(|| (rest.to_owned(), draw(self.graph).to_text()))
    }

    pub fn save(mut self) -> Result<(), Diagnostic> {
        if self.state.artifacts != self.stored_artifacts {
            self.store.write(&self.record.artifacts_file(), &self.state.artifacts)?;
        } else if !self.stored_artifacts.is_empty() {
            self.store.touch(&self.record.artifacts_file())?;
        }
        let stored = |(name, state): (String, FunctionState)| StoredFunction {
            waiting: self.waiting.swap_remove(&name),
            name,
            state,
        };
        self.record.fns = self.state.functions.into_iter().map(stored).collect();
        (self.record.continuations, self.record.updated_at) = (self.state.continuations, self.store.timestamp());
        self.others.extend(serde_json::value::to_raw_value(&self.record));
        self.store.write(&self.store.shared("fnstate"), &Sessions { version: VERSION, sessions: self.others })
    }
}
