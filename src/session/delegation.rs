//! Calls of subagents as tasks, and where they stand in the collaboration graph.

use serde::{Deserialize, Serialize};

use super::conversation::Conversation;
use super::store::Store;
use super::tasks::{Kind, Status, Task, Tasks};
use crate::diagnostic::Diagnostic;
use crate::graph::ToolCall;

#[derive(Serialize, Deserialize)]
pub struct Positions {
    version: u32,
    pub sessions: Vec<Position>,
}

impl Default for Positions {
    fn default() -> Positions {
        Positions { version: 2, sessions: Vec::new() }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Position {
    pub session_id: String,
    pub updated_at: String,
    pub state: PositionState,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PositionState {
    /// Where the work may go next.
    pub frontier: Vec<String>,
    /// The agents called in this iteration. Calling one again starts the next.
    pub visited: Vec<String>,
    pub iteration_count: u64,
    pub max_iterations: Option<u64>,
    /// A user's message came, so the next call starts the graph afresh.
    pub is_over: bool,
}

impl Positions {
    pub fn load(store: &Store) -> Result<Positions, Diagnostic> {
        let mut positions: Positions = store.read(&store.shared("graph"))?;
        positions.sessions.retain(|position| !store.has_expired(&position.updated_at));
        Ok(positions)
    }
}

fn task_of(conversation: &Conversation, call: &ToolCall) -> Task {
    let text = |key: &str| call.args.get(key).and_then(|value| value.as_str()).unwrap_or("").to_owned();
    Task {
        agent: text("subagent_type"),
        description: text("description"),
        parent_session_id: conversation.record.session_id.clone(),
        ..Task::default()
    }
}

fn is_open(task: &Task, session: &str) -> bool {
    task.kind == Kind::Delegation && task.status == Status::Running && task.parent_session_id == session
}

/// For a client that says when a call begins.
pub fn begin(conversation: &Conversation, call: &ToolCall) -> Result<(), Diagnostic> {
    let mut tasks = Tasks::load(conversation.store)?;
    tasks.start(task_of(conversation, call))?;
    tasks.save()
}

/// Records the result, moves along the graph, and returns a word for the model if the last iteration is used up.
pub fn finish(conversation: &Conversation, call: &ToolCall) -> Result<Option<String>, Diagnostic> {
    let (store, task) = (conversation.store, task_of(conversation, call));
    let mut tasks = Tasks::load(store)?;
    let begun = tasks.newest(|it| {
        is_open(it, &task.parent_session_id) && (&it.agent, &it.description) == (&task.agent, &task.description)
    });
    let at = begun.map_or_else(|| tasks.start(task.clone()), Ok)?;
    tasks.set_result(at, &call.output)?;
    tasks.end(at, Status::Completed)?;
    tasks.save()?;

    let Some(routing) =
        conversation.graph.collaboration.as_ref().filter(|it| it.routes.iter().any(|route| route.to == task.agent))
    else {
        return Ok(None);
    };
    let mut positions = Positions::load(store)?;
    let old = positions.sessions.extract_if(.., |position| position.session_id == task.parent_session_id).last();
    let mut state = old.map(|position| position.state).filter(|state| !state.is_over).unwrap_or_default();
    if state.visited.is_empty() || state.visited.contains(&task.agent) {
        state.iteration_count += 1;
        state.visited.clear();
    }
    state.frontier =
        routing.routes.iter().filter(|route| route.from == task.agent).map(|route| route.to.clone()).collect();
    state.visited.push(task.agent);
    state.max_iterations = routing.max_iterations;
    let limit = state.max_iterations.filter(|limit| state.iteration_count >= *limit && state.iteration_count > 1);
    positions.sessions.push(Position { session_id: task.parent_session_id, updated_at: store.timestamp(), state });
    store.write(&store.shared("graph"), &positions)?;
    Ok(limit.map(|limit| {
        format!("The collaboration has reached its limit of {limit} iterations. Finish this one, and start no other.")
    }))
}

/// Clients do not report a call that fails, so one still open at the end of a turn has.
pub fn end_turn(conversation: &Conversation, by_user: bool) -> Result<(), Diagnostic> {
    let (store, session) = (conversation.store, &conversation.record.session_id);
    if !by_user {
        let mut tasks = Tasks::load(store)?;
        while let Some(at) = tasks.newest(|task| is_open(task, session)) {
            tasks.end(at, Status::Failed)?;
        }
        return tasks.save();
    }
    let mut positions =
        if conversation.graph.collaboration.is_some() { Positions::load(store)? } else { Positions::default() };
    let Some(own) =
        positions.sessions.iter_mut().find(|position| position.session_id == *session && !position.state.is_over)
    else {
        return Ok(());
    };
    own.state.is_over = true;
    store.write(&store.shared("graph"), &positions)
}
