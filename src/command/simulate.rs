//! `simulate`: play events through an agent's state machine.

use std::path::Path;
use std::sync::Arc;

use crate::diagnostic::{Code, Diagnostic, Error, File, Result};
use crate::graph::{self, Event, Graph, State};
use crate::project::{Outcome, Project};
use crate::render::{self, RenderedStep, Templates};
use crate::source::text::read_named;
use crate::syntax::yaml;

pub type Played = Vec<(Event, RenderedStep)>;

impl Project {
    /// The graph of an agent, or the one in a `graphs/<id>.json` file if `id` is such a path.
    pub(crate) fn runnable_graph(&self, id: Option<&str>) -> Result<Outcome<Graph>> {
        let Some(path) = id.filter(|id| id.ends_with(".json") && Path::new(id).is_file()) else {
            return self.try_query(|r| self.agent_id(r, id).map(|id| render::standalone_graph(r, id)));
        };
        let refuse =
            |why| Diagnostic::new(Code::InvalidField, format!("this is not a compiled graph: {why}")).in_file(path);
        Ok(Outcome {
            value: Graph::from_json(&read_named(path.as_ref())?.text).map_err(refuse)?,
            diagnostics: Vec::new(),
        })
    }

    /// Plays a script: a list of events, or a scenario with its `events`.
    pub(crate) fn simulate(&self, id: &str, script: &Arc<File>) -> Result<Outcome<Played>> {
        // JSON allows characters and escapes that YAML does not. YAML's parser is the one that gives positions.
        let json = serde_json::from_str::<Vec<serde_json::Value>>(&script.text).ok();
        let events = match json.and_then(|list| list.iter().map(|event| Event::from_json(event).ok()).collect()) {
            Some(events) => events,
            None => {
                let root = yaml::parse_file(script)?;
                Event::list(script, root.get("events").unwrap_or(&root)).map_err(Error)?
            }
        };
        let Outcome { value: graph, diagnostics } = self.runnable_graph(Some(id))?;
        Ok(Outcome { value: play(&graph, events)?, diagnostics })
    }
}

pub fn play(graph: &Graph, events: Vec<Event>) -> Result<Played, Diagnostic> {
    let (templates, mut state, mut played) = (Templates::of(graph), State::default(), Vec::new());
    for event in events {
        let step;
        (state, step) = graph::step(graph, state, &event);
        played.push((event, templates.step(step)?));
    }
    Ok(played)
}
