//! An agent's system prompt.

use std::borrow::Cow;
use std::sync::Arc;

use serde::Serialize;

use super::jinja;
use super::prompt_template::expand_template;
use super::templates::{Templates, root_templates};
use crate::db::{Db, Reader, Traced};
use crate::diagnostic::Diagnostic;
use crate::graph::{self, Event, Injected, State, Step};
use crate::resolve::{self, Brief, Id, Routing, Scope};
use crate::source::{SIZE_LIMIT, path};

/// A prompt, part by part.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prompt {
    /// The agent whose prompt this is, or starts with.
    pub agent: Option<String>,
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    /// `prompt`, a block's tag, or a workspace's file.
    pub name: Cow<'static, str>,
    pub text: Arc<str>,
}

impl Prompt {
    /// Adds a part, unless it is blank.
    pub fn push(&mut self, name: impl Into<Cow<'static, str>>, text: impl Into<Arc<str>>) {
        self.parts
            .extend(Some(Part { name: name.into(), text: text.into() }).filter(|part| !part.text.trim().is_empty()));
    }

    /// The parts with a blank line between them, and one newline at the end.
    pub fn text(&self) -> String {
        let mut text = String::with_capacity(self.size());
        for part in &self.parts {
            text.extend([if text.is_empty() { "" } else { "\n" }, part.text.trim(), "\n"]);
        }
        text
    }

    fn size(&self) -> usize {
        self.parts.iter().map(|part| part.text.len() + 2).sum()
    }

    pub fn check_size(&self) -> Result<(), Diagnostic> {
        if self.size() > SIZE_LIMIT + 1 { Err(jinja::too_large()) } else { Ok(()) }
    }
}

/// An agent's prompt as a conversation starts, with everything that it rests on and every diagnostic about it.
pub fn prompt<'db>(r: &mut Reader<'db>, id: Id<'db>) -> &'db Prompt {
    r.take(resolve::agent(r.db, id));
    r.take(graph::function_graph(r.db, id));
    r.take(render_prompt(r.db, id))
}

/// The prompt with the functions of `step` in place of the automatic ones.
pub fn prompt_after<'db>(r: &mut Reader<'db>, id: Id<'db>, step: &Step) -> Result<Prompt, Diagnostic> {
    let mut prompt = prompt(r, id).clone();
    prompt.parts.retain(|part| part.name != "active_functions");
    r.take(root_templates(r.db)).add_step(&mut prompt, step)?;
    Ok(prompt)
}

/// The functions that are injected before anyone has said anything.
#[salsa::tracked]
pub fn opening_functions(db: &dyn Db, id: Id<'_>) -> Vec<Injected> {
    let graph = &graph::function_graph(db, id).value;
    if graph.automatic.is_empty() { Vec::new() } else { graph::step(graph, State::default(), &Event::Idle).1.injected }
}

#[salsa::tracked]
fn render_prompt(db: &dyn Db, id: Id<'_>) -> Traced<Prompt> {
    Reader::trace(db, |r| {
        let (brief, templates) = (resolve::brief(db, id), r.take(root_templates(db)));
        let base = db.world().absolute_paths.then(|| r.location().root.as_str());
        let mut prompt = Prompt { agent: Some(brief.id.clone()), parts: Vec::new() };
        match brief.template {
            Some(_) => prompt.push(
                "prompt",
                r.take(expand_template(db, id)).iter().map(|(_, text)| text.as_str()).collect::<String>(),
            ),
            None => prompt.push("prompt", brief.prompt.clone()),
        }
        let opening = Step { injected: opening_functions(db, id).clone(), ..Step::default() };
        if let Err(mut problem) =
            blocks(&mut prompt, brief, templates, base).and_then(|()| templates.add_step(&mut prompt, &opening))
        {
            problem.file.get_or_insert_with(|| brief.prompt_path.clone());
            r.report(problem);
        }
        prompt
    })
}

#[derive(Serialize)]
struct ReferenceItem<'a> {
    name: &'a str,
    path: Cow<'a, str>,
    description: &'a str,
    scope: Scope,
}

#[derive(Serialize)]
struct SkillItem<'a> {
    name: &'a str,
    description: &'a str,
    scope: &'a str,
    location: Cow<'a, str>,
}

#[derive(Serialize)]
struct Collaborating<'a> {
    id: &'a str,
    routing: &'a Routing,
}

/// Appends the XML blocks. With a `base`, relative paths are written from there.
pub fn blocks(prompt: &mut Prompt, brief: &Brief, templates: &Templates, base: Option<&str>) -> Result<(), Diagnostic> {
    fn shown<'a>(base: Option<&str>, file: &'a str) -> Cow<'a, str> {
        base.filter(|_| !path::is_absolute(file)).map_or(file.into(), |base| path::join(base, file).into())
    }
    let references = brief.references.iter().map(|(it, scope)| ReferenceItem {
        name: &it.name,
        path: shown(base, &it.file.shown),
        description: &it.description,
        scope: *scope,
    });
    list(prompt, templates, "available_references", "references", references.collect())?;
    let skills = brief.skills.iter().map(|it| SkillItem {
        name: &it.name,
        description: &it.skill.description,
        scope: it.scope(),
        location: shown(base, &it.skill.file.shown),
    });
    list(prompt, templates, "available_skills", "skills", skills.collect())?;
    list(prompt, templates, "available_subagents", "subagents", brief.subagents.iter().collect())?;
    for (tag, routing) in
        [("collaboration_graph", brief.routing.as_deref()), ("collaboration_role", brief.membership.as_ref())]
    {
        if let Some(routing) = routing {
            prompt.push(tag, templates.render(&format!("{tag}.xml.j2"), Collaborating { id: &brief.id, routing })?);
        }
    }
    Ok(())
}

/// Appends the block `tag`, whose template sees the items as `variable`. An empty block is left out.
pub fn list<T: Serialize>(
    prompt: &mut Prompt,
    templates: &Templates,
    tag: &'static str,
    variable: &str,
    items: Vec<T>,
) -> Result<(), Diagnostic> {
    if !items.is_empty() {
        prompt.push(
            tag,
            templates.render(&format!("{tag}.xml.j2"), std::collections::BTreeMap::from([(variable, items)]))?,
        );
    }
    Ok(())
}
