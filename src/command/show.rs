//! `show`: one prompt.

use crate::db::Reader;
use crate::diagnostic::{Code, Diagnostic, Result, quoted};
use crate::graph::{self, Event, State};
use crate::model::workspace::Without;
use crate::project::{Outcome, Project};
use crate::render::{self, Prompt};
use crate::resolve::{self, Id};
use crate::syntax::activation;

/// Which prompt is meant. With nothing named, it is the default role's, or else the default workspace's.
#[derive(Clone, Copy, Debug, Default)]
pub struct Subject<'a> {
    /// An agent. With a workspace too, its prompt is the baseline.
    pub agent: Option<&'a str>,
    /// A workspace.
    pub workspace: Option<&'a str>,
    /// Starts functions as a first message with this prefix would, such as `|plan|review:security|`.
    pub activate: Option<&'a str>,
    /// What to leave out of a workspace's prompt.
    pub without: Without,
}

impl<'a> Subject<'a> {
    /// An agent as a conversation starts.
    pub fn agent(id: &'a str) -> Subject<'a> {
        Subject { agent: Some(id), ..Subject::default() }
    }
}

impl Project {
    /// The text of one prompt. Reads only what that prompt needs.
    pub fn show(&self, subject: &Subject) -> Result<Outcome<String>> {
        self.try_query(|r| Ok(self.prompt(r, subject)?.text()))
    }

    pub(crate) fn prompt(&self, r: &mut Reader, subject: &Subject) -> Result<Prompt, Diagnostic> {
        let Subject { agent, workspace, activate, without } = *subject;
        let agent_prompt = |r: &mut Reader| {
            let id = self.agent_id(r, agent)?;
            activate.map_or(Ok(render::prompt(r, id).clone()), |prefix| activated(r, id, prefix))
        };
        let is_workspace = |r: &mut Reader, id: &str| {
            resolve::member(r, id).is_none() && resolve::workspaces::workspace_folder(r, id).is_some()
        };
        let (baseline, workspace) = match (agent, workspace) {
            (None, Some(_)) if activate.is_none() => (None, workspace),
            (_, Some(_)) => (Some(agent_prompt(r)?), workspace),
            (Some(id), None) if activate.is_none() && is_workspace(r, id) => (None, agent),
            (None, None) if activate.is_none() && (without != Without::default() || self.prefers_workspace(r)?) => {
                (None, None)
            }
            _ => return agent_prompt(r),
        };
        self.workspace_prompt(r, workspace, baseline, without)
    }

    fn prefers_workspace(&self, r: &mut Reader) -> Result<bool, Diagnostic> {
        let has_no_role = r.consult(resolve::role_ids(r.db)).is_empty();
        Ok(self.chosen_workspace()?.is_some() || (has_no_role && !resolve::workspaces::workspace_folders(r).is_empty()))
    }
}

fn activated<'db>(r: &mut Reader<'db>, id: Id<'db>, prefix: &str) -> Result<Prompt, Diagnostic> {
    let message = if activation::parse(prefix).0.is_empty() {
        format!("|{}|", prefix.trim_matches(['|', ' ']))
    } else {
        prefix.to_owned()
    };
    let graph = r.take(graph::function_graph(r.db, id));
    let calls = activation::parse(&message).0;
    let unknown = calls.iter().map(|call| call.name).find(|name| graph.called(name).is_none());
    if let Some(name) = unknown.or(calls.is_empty().then_some(prefix)) {
        let problem = Diagnostic::new(Code::MissingFunction, format!("`{}` has no function `{name}`", graph.agent));
        return Err(problem
            .help(format!("it has {}", quoted(graph.functions.keys())))
            .suggest(name, graph.functions.keys()));
    }
    let (_, step) = graph::step(graph, State::default(), &Event::User(message.clone()));
    let held_back =
        step.waiting.iter().filter(|(name, _)| !step.injected.iter().any(|function| function.name == **name));
    let notes = held_back
        .map(|(name, what)| format!("`{name}` is not in the prompt: it waits for {what}"))
        .chain(step.notices.clone());
    r.diagnostics.extend(notes.map(|note| Diagnostic::new(Code::Notice, note)));
    render::prompt_after(r, id, &step)
}
