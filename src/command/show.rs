//! `show`: one prompt.

use crate::diagnostic::{Code, Diagnostic, Result, quoted};
use crate::graph::{self, Event, State};
use crate::project::{Outcome, Project};
use crate::render;
use crate::syntax::activation;

impl Project {
    /// The prompt of an agent, or of the default role, as a conversation starts.
    pub fn show(&self, id: Option<&str>) -> Result<Outcome<String>> {
        self.try_query(|r| self.agent_id(r, id).map(|id| render::prompt(r, id).text()))
    }

    /// The prompt after a first message that starts with `prefix`, such as `|plan|review:security|`.
    pub fn show_activated(&self, id: Option<&str>, prefix: &str) -> Result<Outcome<String>> {
        let prefix = if activation::parse(prefix).0.is_empty() {
            format!("|{}|", prefix.trim_matches(['|', ' ']))
        } else {
            prefix.to_owned()
        };
        self.try_query(|r| {
            let id = self.agent_id(r, id)?;
            let graph = r.take(graph::function_graph(r.db, id));
            let calls = activation::parse(&prefix).0;
            let unknown = calls.iter().map(|call| call.name).find(|name| graph.called(name).is_none());
            if let Some(name) = unknown.or(calls.is_empty().then_some(&prefix)) {
                let problem =
                    Diagnostic::new(Code::MissingFunction, format!("`{}` has no function `{name}`", graph.agent));
                return Err(problem
                    .help(format!("it has {}", quoted(graph.functions.keys())))
                    .suggest(name, graph.functions.keys()));
            }
            let (_, step) = graph::step(graph, State::default(), &Event::User(prefix.clone()));
            let held_back =
                step.waiting.iter().filter(|(name, _)| !step.injected.iter().any(|function| function.name == **name));
            let notes = held_back
                .map(|(name, what)| format!("`{name}` is not in the prompt: it waits for {what}"))
                .chain(step.notices.clone());
            r.diagnostics.extend(notes.map(|note| Diagnostic::new(Code::Notice, note)));
            Ok(render::prompt_after(r, id, &step)?.text())
        })
    }
}
