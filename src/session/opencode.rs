//! The Rust side of the opencode plugin. The plugin only relays hooks here, and does what the reply says.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::conversation::Conversation;
use super::rounds::{self, Action, LOOP};
use super::store::{LiveOptions, Store};
use super::tasks::{Status, Tasks};
use super::{OWN_MESSAGE, continuation, delegation, tool_name};
use crate::diagnostic::Diagnostic;
use crate::graph::{Event, Phase, Step, ToolCall};
use crate::model::config::Client;
use crate::project::Project;
use crate::syntax::activation;

#[derive(Deserialize)]
pub struct Request {
    session: String,
    agent: String,
    parent: Option<String>,
    #[serde(flatten)]
    hook: Hook,
}

#[derive(Deserialize)]
#[serde(tag = "hook", rename_all = "kebab-case")]
enum Hook {
    /// `automatic` is for what opencode or we wrote, and `task` marks the first message of a round.
    Message {
        text: String,
        automatic: bool,
        task: Option<String>,
    },
    Assistant {
        text: String,
    },
    ToolBegins(Tool),
    Tool(Tool),
    Handler {
        function: String,
        state: Map<String, Value>,
        complete: bool,
    },
    Idle,
    /// The turn failed, or the user stopped it.
    Error,
}

#[derive(Deserialize)]
struct Tool {
    name: String,
    #[serde(default)]
    args: Value,
    #[serde(default)]
    output: String,
    exit: Option<i64>,
}

impl From<Tool> for ToolCall {
    fn from(Tool { name, args, output, exit }: Tool) -> ToolCall {
        ToolCall { name: tool_name(&name), args: args.as_object().cloned().unwrap_or_default(), output, exit }
    }
}

#[derive(Default, Serialize)]
pub struct Response {
    /// The user's message as the model should see it.
    text: Option<String>,
    /// What to add to the system prompt from now on.
    system: String,
    notices: Vec<String>,
    actions: Vec<Action>,
    handlers: Vec<Handler>,
}

#[derive(Serialize)]
struct Handler {
    function: String,
    module: std::path::PathBuf,
    state: Map<String, Value>,
    params: Map<String, Value>,
    active: bool,
}

impl Project {
    pub(crate) fn answer_opencode(&self, request: Request, options: LiveOptions) -> Result<Response, Diagnostic> {
        let store = Store::open(&self.root, options)?;
        let (mut tasks, mut response) = (Tasks::load(&store)?, Response::default());
        let is_from_user = match &request.hook {
            Hook::Message { text, automatic: false, task: None } => !text.starts_with(OWN_MESSAGE),
            _ => false,
        };
        // A message cancels a loop even if it goes to an agent that is not ours.
        let stopped = is_from_user
            .then(|| rounds::stop(&mut tasks, &request.session, Status::Cancelled, &mut response.actions))
            .transpose()?
            .flatten();
        tasks.save()?;
        response.notices.extend(stopped);
        let Some(graph) = self.exported_graph(Client::Opencode, &request.agent)? else { return Ok(response) };
        let mut conversation = Conversation::load(&store, &graph, &request.session, request.parent.as_deref())?;
        let step = relay(&mut conversation, request.hook, is_from_user, &mut response)?;

        let client = &mut conversation.record.client;
        client
            .injects
            .extend(step.injects.iter().filter(|text| !client.injects.contains(text)).cloned().collect::<Vec<_>>());
        response.notices.extend(step.notices.iter().filter(|notice| !client.notices_shown.contains(notice)).cloned());
        client.notices_shown.extend(response.notices.clone());
        let standing = Step { injects: client.injects.clone(), ..conversation.look() };
        response.system = conversation.templates.step(standing)?.prompt;
        for (function, module) in &graph.handler_modules {
            let Some((own, defined)) = conversation.state.live(function).zip(graph.functions.get(function)) else {
                continue;
            };
            let params = defined
                .params
                .iter()
                .map(|(name, default)| (name.clone(), own.arguments.get(name).unwrap_or(default).as_str().into()))
                .collect();
            let (module, state) = (self.root.join(module), own.values.clone());
            response.handlers.push(Handler {
                function: function.clone(),
                module,
                state,
                params,
                active: own.phase == Phase::Active,
            });
        }
        conversation.save().map(|()| response)
    }
}

fn relay(
    conversation: &mut Conversation,
    hook: Hook,
    is_from_user: bool,
    response: &mut Response,
) -> Result<Step, Diagnostic> {
    let store = conversation.store;
    match hook {
        Hook::Message { text, task, .. } => {
            conversation.record.client.in_turn = true;
            if is_from_user || task.is_some() { user(conversation, &text, task, response) } else { Ok(Step::default()) }
        }
        Hook::Assistant { text } => {
            let mut tasks = Tasks::load(store)?;
            own_round(conversation, &tasks)
                .filter(|_| !text.trim().is_empty())
                .map(|round| tasks.set_result(round, &text))
                .transpose()?;
            tasks.save()?;
            conversation.step(&Event::Assistant(text))
        }
        Hook::ToolBegins(tool) => delegation::begin(conversation, &tool.into()).map(|()| Step::default()),
        Hook::Tool(tool) => conversation.step(&Event::Tool(tool.into())),
        Hook::Handler { function, state, complete } => conversation.step(&Event::Handler { function, state, complete }),
        // opencode can report one idle twice.
        Hook::Idle | Hook::Error if !std::mem::take(&mut conversation.record.client.in_turn) => Ok(Step::default()),
        Hook::Idle => idle(conversation, response),
        Hook::Error => {
            delegation::end_turn(conversation, false)?;
            let mut tasks = Tasks::load(store)?;
            let orchestrator = own_round(conversation, &tasks)
                .and(conversation.record.parent.as_ref())
                .unwrap_or(&conversation.record.session_id);
            response.notices.extend(rounds::stop(&mut tasks, orchestrator, Status::Failed, &mut response.actions)?);
            tasks.save().map(|()| Step::default())
        }
    }
}

fn own_round(conversation: &Conversation, tasks: &Tasks) -> Option<usize> {
    tasks.newest(|task| task.status == Status::Running && conversation.record.client.round.as_ref() == Some(&task.id))
}

fn user(
    conversation: &mut Conversation,
    text: &str,
    round: Option<String>,
    response: &mut Response,
) -> Result<Step, Diagnostic> {
    let client = &mut conversation.record.client;
    (client.injects, client.notices_shown) = (Vec::new(), Vec::new());
    let is_round = round.is_some();
    client.round = round.or(client.round.take());
    // Each user message ends the loop that was running, so its function must not linger.
    conversation.state.functions.remove(LOOP);
    let mut step = conversation.step(&Event::User(from_command(conversation, text)))?;
    let mut tasks = Tasks::load(conversation.store)?;
    match (own_round(conversation, &tasks), conversation.record.parent.clone()) {
        (Some(round), _) if is_round => tasks.all[round].session_id = Some(conversation.record.session_id.clone()),
        (None, _) if is_round => {
            response.actions.push(Action::Abort { session: conversation.record.session_id.clone() })
        }
        (Some(_), Some(parent)) => {
            step.notices.extend(rounds::stop(&mut tasks, &parent, Status::Cancelled, &mut Vec::new())?)
        }
        (_, Some(_)) => {}
        (_, None) => rounds::begin(conversation, &mut tasks, &mut step)?,
    }
    // A child's caller does not wait for rounds, so a loop there would orchestrate nothing.
    if conversation.record.parent.is_some() {
        conversation.state.functions.remove(LOOP);
    }
    // A message that was only a prefix would reach the model empty.
    response.text = step.text.clone().filter(|rest| !rest.trim().is_empty());
    tasks.save().map(|()| step)
}

/// A slash command arrives as `/|name| words`. Leading words of the form `param=value` become its arguments.
fn from_command(conversation: &Conversation, text: &str) -> String {
    let Some(message) = text.trim_start().strip_prefix('/') else { return text.to_owned() };
    let (calls, rest) = activation::parse(message);
    let Some(function) = calls.first().and_then(|call| conversation.graph.called(call.name)) else {
        return text.to_owned();
    };
    let is_argument = |word: &&str| {
        word.trim_start_matches('"').split_once('=').is_some_and(|(name, _)| function.params.contains_key(name))
    };
    let words: Vec<&str> = rest.split_inclusive(char::is_whitespace).take_while(is_argument).collect();
    format!("|{} {}| {}", function.name.value, words.concat().trim(), &rest[words.concat().len()..])
}

fn idle(conversation: &mut Conversation, response: &mut Response) -> Result<Step, Diagnostic> {
    let (store, record) = (conversation.store, &conversation.record);
    let (session, agent) = (record.session_id.clone(), record.agent.clone());
    // A subagent's caller has its answer by now, so more turns would reach no one.
    if record.parent.is_some() && own_round(conversation, &Tasks::load(store)?).is_none() {
        return delegation::end_turn(conversation, false).map(|()| Step::default());
    }
    let step = conversation.step(&Event::Idle)?;
    let mut tasks = Tasks::load(store)?;
    response.actions.extend(match (&step.continues, own_round(conversation, &tasks)) {
        (Some(function), _) => {
            Some(Action::Send { session, agent, text: continuation(function, step.waiting.get(function)) })
        }
        (None, Some(round)) => rounds::report(&mut tasks, round)?,
        (None, None) => rounds::advance(conversation, &mut tasks)?,
    });
    tasks.save().map(|()| step)
}
