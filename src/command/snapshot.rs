//! What golden files hold: prompts, settings, functions and scenarios, each thing once and nothing of the machine.

use std::collections::BTreeMap;

use serde_json::json;

use super::jobs::Unit;
use crate::db::{Place, Reader};
use crate::diagnostic::{Code, Diagnostic};
use crate::graph::{self, Event, State};
use crate::model::function::BUILT_IN_PATH;
use crate::output::{Artifact, OWNERSHIP_MARK};
use crate::project::{Job, Product};
use crate::render::settings::{Settings, drop_empty, function_header, terse_yaml};
use crate::render::{self, Prompt};
use crate::resolve::{self, Id};
use crate::source::path;
use crate::syntax::fields::{Decoder, Field};
use crate::syntax::yaml;

pub const FOLDERS: [&str; 5] = ["prompts", "workspaces", "agents", "definitions", "scenarios"];

#[derive(Hash)]
pub enum Snapshot {
    Unit(Unit),
    /// With its path in the scenarios folder.
    Scenario(Place, String),
}

impl Job for Snapshot {
    /// Each golden file, with the ids that select it.
    type Summary = BTreeMap<String, Vec<String>>;

    const IS_PORTABLE: bool = true;

    fn key(&self) -> &str {
        match self {
            Snapshot::Unit(unit) => &unit.home,
            Snapshot::Scenario(file, _) => &file.shown,
        }
    }

    fn compile(&self, r: &mut Reader) -> Product<Self::Summary> {
        let mut files = Files::default();
        match self {
            Snapshot::Unit(unit) => {
                for (id, prompt) in unit.prompts(r) {
                    files.add(r, &id, unit.prompt_path(&id), |r| without_bodies(r, prompt).text());
                }
                unit.agents(r).into_iter().for_each(|id| files.add_agent(r, id));
            }
            Snapshot::Scenario(file, name) => drop(files.add_scenario(r, file, name)),
        }
        Product { artifacts: files.artifacts, summary: files.ids }
    }
}

#[derive(Default)]
struct Files {
    artifacts: Vec<Artifact>,
    ids: BTreeMap<String, Vec<String>>,
}

impl Files {
    fn add<'db>(&mut self, r: &mut Reader<'db>, id: &str, path: String, text: impl FnOnce(&mut Reader<'db>) -> String) {
        if !self.ids.contains_key(&path) {
            let mark = if path.ends_with(".md") {
                format!("<!-- {OWNERSHIP_MARK} -->")
            } else {
                format!("# {OWNERSHIP_MARK}")
            };
            let text = text(r);
            self.artifacts.push(Artifact::new(path.clone(), format!("{mark}\n{}", portable(r, text))));
        }
        self.ids.entry(path).or_default().push(id.to_owned());
    }

    fn add_agent<'db>(&mut self, r: &mut Reader<'db>, id: Id<'db>) {
        let name = id.text(r.db);
        let set = r.take(resolve::function_set(r.db, id));
        let mut functions = serde_json::Map::new();
        for (called, resolved) in &set.functions {
            let (file, body) = (definition_path(r, resolved.path()), &resolved.function.body);
            let header = || format!("```yaml\n{}```\n", function_header(&resolved.function));
            if resolved.body_path == resolved.path() {
                self.add(r, name, file.clone(), |_| format!("{}\n{body}\n", header()));
                functions.insert(called.clone(), json!(file));
            } else if let Some(lender) = r.apart(|r| resolve::body_lender(r, name, &resolved.listed)).0 {
                let lender_file = definition_path(r, lender.path());
                self.add(r, name, file.clone(), |_| header());
                self.add(r, name, lender_file.clone(), |_| {
                    format!("```yaml\n{}```\n\n{body}\n", function_header(&lender.function))
                });
                functions.insert(called.clone(), json!([file, lender_file]));
            }
        }
        self.add(r, name, format!("agents/{name}.yaml"), |r| {
            settings(r, id) + terse_yaml(json!({"functions": functions}), &[]).trim_start_matches("{}\n")
        });
    }

    fn add_scenario(&mut self, r: &mut Reader, place: &Place, file_name: &str) -> Option<()> {
        let file = r.text(place)?;
        let mut decoder = Decoder { file, diagnostics: &mut r.diagnostics };
        let root = decoder.document(0..file.text.len(), &["agent", "events"])?;
        let (mut agent, mut events) = (None, None);
        for field in decoder.fields(Field::root("a scenario", &root)) {
            match field.name {
                "agent" => agent = decoder.name(field),
                "events" => events = Some(Event::list(file, field.node)),
                "name" | "description" => {}
                _ => decoder.unknown(field, &["agent", "events", "name", "description"]),
            }
        }
        let (Some(agent), Some(events)) = (agent, events) else {
            r.report(Diagnostic::new(Code::InvalidField, "a scenario needs `agent` and `events`").at(&file.top()));
            return None;
        };
        let events = events.map_err(|problems| r.diagnostics.extend(problems)).ok()?;
        if resolve::member(r, &agent).is_none() {
            let known = r.apart(crate::project::all_agent_ids).0;
            r.report(
                Diagnostic::new(Code::UnknownId, format!("there is no agent `{}`", agent.value))
                    .at(&agent.loc)
                    .suggest(&agent, known),
            );
            return None;
        }
        let steps = steps(r.take(graph::function_graph(r.db, Id::of(r.db, &agent))), events);
        let name = place.name().rsplit_once('.').map_or("", |(name, _)| name);
        for id in [name, &agent] {
            self.add(r, id, format!("scenarios/{file_name}.snap"), |_| yaml::to_string(&steps));
        }
        Some(())
    }
}

/// Bodies have files of their own, so a step shows only which functions are injected, and with what arguments.
fn steps(graph: &graph::Graph, events: Vec<Event>) -> Vec<serde_json::Value> {
    let mut state = State::default();
    let snapshot = |event: Event| {
        let step;
        (state, step) = graph::step(graph, std::mem::take(&mut state), &event);
        let (kind, gist) = event.describe();
        let call = |it: &graph::Injected| {
            let arguments = state.functions.get(&it.name).into_iter().flat_map(|own| &own.arguments);
            arguments.fold(it.name.clone(), |call, (key, value)| format!("{call} {key}={value}"))
        };
        let mut shown = json!({
            "event": format!("{kind} {}", gist.lines().next().unwrap_or("")).trim_end(),
            "text": step.text.filter(|text| *text != gist),
            "phases": step.phases,
            "injected": step.injected.iter().map(call).collect::<Vec<_>>(),
            "artifacts": step.artifacts,
            "inject": step.injects,
            "continue": step.continues,
            "notices": step.notices,
        });
        drop_empty(&mut shown, &[]);
        shown
    };
    events.into_iter().map(snapshot).collect()
}

/// Everything about an agent that is neither its prompt nor one function's own.
pub fn settings<'db>(r: &mut Reader<'db>, id: Id<'db>) -> String {
    let Some(agent) = r.take(resolve::agent(r.db, id)) else { return String::new() };
    let (graph, config) = (r.take(graph::function_graph(r.db, id)), r.consult(resolve::config(r.db)));
    let mut all = json!({"name": agent.brief.name, "description": agent.brief.description});
    let rest = json!({
        "automatic": graph.automatic, "locked": graph.locked, "approval": config.approval, "evidence": graph.evidence,
    });
    for more in [json!(Settings::of(agent)), rest] {
        all.as_object_mut().into_iter().zip(more.as_object()).for_each(|(all, more)| all.extend(more.clone()));
    }
    terse_yaml(all, &["permission", "tools"])
}

/// Where a function's source is mirrored in the golden folder.
fn definition_path(r: &mut Reader, source: &str) -> String {
    let source = portable(r, source.to_owned());
    format!("definitions/{}.md", path::markdown_stem(&source).unwrap_or(&source).trim_start_matches('/'))
}

/// The prompt with each automatic function's body replaced by the name of its golden file.
fn without_bodies(r: &mut Reader, mut prompt: Prompt) -> Prompt {
    let Some(id) = prompt.agent.as_ref().map(|id| Id::of(r.db, id)) else { return prompt };
    if let Some(part) = prompt.parts.iter_mut().find(|part| part.name == "active_functions") {
        let functions = &r.take(resolve::function_set(r.db, id)).functions;
        let mut injected = render::opening_functions(r.db, id).clone();
        for it in &mut injected {
            let source = functions.get(&it.name).map_or(BUILT_IN_PATH, |resolved| &resolved.body_path);
            it.instructions = format!("(the body of {source})");
        }
        let mut block = Prompt::default();
        let _ = r
            .take(render::root_templates(r.db))
            .add_step(&mut block, &graph::Step { injected, ..graph::Step::default() });
        part.text = block.text().into();
    }
    prompt
}

/// Names the machine's own folders by what they are.
fn portable(r: &mut Reader, mut text: String) -> String {
    let location = &r.db.world().location;
    let known = [(&location.packages, "$PACKAGES"), (&location.user_folder, "$USER_FOLDER")];
    let allowed = location.allowed.iter().map(|folder| (folder, "$ALLOWED"));
    for (folder, name) in known.into_iter().filter_map(|(folder, name)| Some((folder.as_ref()?, name))).chain(allowed) {
        if folder.len() > 1 && text.contains(folder.as_str()) {
            r.location();
            text = text.replace(folder, name);
        }
    }
    text
}
