//! A prompt cut into sections, each with the file that it comes from.

use serde::Serialize;

use super::prompt::{Part, Prompt};
use super::prompt_template::expand_template;
use super::templates::root_templates;
use crate::db::Reader;
use crate::model::function::BUILT_IN_PATH;
use crate::resolve::{self, Id};

/// Joined in order, the sections of a prompt are its text.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Section {
    pub kind: SectionKind,
    pub name: String,
    pub source: String,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SectionKind {
    Prompt,
    /// A block's tags and guidance, or all of a block that has no items.
    Block,
    Reference,
    Skill,
    Subagent,
    Function,
    /// A workspace's file.
    File,
    /// Not in a prompt. `diff` compares an agent's settings as a section.
    Settings,
}

impl SectionKind {
    /// `skill knead`.
    pub fn label(self, name: &str) -> String {
        let kind = ["prompt", "block", "reference", "skill", "subagent", "function", "file", "settings"][self as usize];
        format!("{kind} {name}").trim_end().to_owned()
    }
}

pub fn sections(r: &mut Reader, prompt: &Prompt) -> Vec<Section> {
    let mut all: Vec<Section> = Vec::new();
    for (nth, part) in prompt.parts.iter().enumerate() {
        all.extend(of_part(r, part, prompt.agent.as_ref().map(|id| Id::of(r.db, id))));
        all.last_mut()
            .into_iter()
            .for_each(|last| last.text += if nth + 1 < prompt.parts.len() { "\n\n" } else { "\n" });
    }
    all
}

fn of_part<'db>(r: &mut Reader<'db>, part: &Part, agent: Option<Id<'db>>) -> Vec<Section> {
    let (name, text) = (&*part.name, part.text.trim());
    let section = |kind, name: &str, source: &str, text: &str| Section {
        kind,
        name: name.to_owned(),
        source: source.to_owned(),
        text: text.to_owned(),
    };
    let overrides = &r.consult(root_templates(r.db)).overrides;
    let template = overrides
        .iter()
        .find(|(file, _)| file.split('.').next() == Some(name))
        .map_or(BUILT_IN_PATH, |(_, file)| &file.path);
    let Some(id) = agent.filter(|_| !name.contains('.')) else {
        return vec![section(SectionKind::File, name, if name.contains('.') { name } else { template }, text)];
    };
    let brief = resolve::brief(r.db, id);
    let defined_in = |r: &mut Reader, id: &str| {
        resolve::member(r, id).map_or(String::new(), |(_, member)| member.loc().path().to_owned())
    };
    let (kind, tag, items): (_, _, Vec<(&str, String)>) = match name {
        "prompt" if brief.template.is_some() => {
            let runs = r
                .consult(expand_template(r.db, id))
                .iter()
                .map(|(path, text)| section(SectionKind::Prompt, path, path, text));
            return trimmed(runs.collect());
        }
        "prompt" => return vec![section(SectionKind::Prompt, "", &brief.prompt_path, text)],
        "available_references" => (
            SectionKind::Reference,
            "reference",
            brief.references.iter().map(|(it, _)| (&*it.name, it.file.real.clone())).collect(),
        ),
        "available_skills" => (
            SectionKind::Skill,
            "skill",
            brief.skills.iter().map(|it| (&*it.name, it.skill.file.real.clone())).collect(),
        ),
        "available_subagents" => (
            SectionKind::Subagent,
            "subagent",
            brief.subagents.iter().map(|it| (&*it.id, defined_in(r, &it.id))).collect(),
        ),
        "active_functions" => {
            let functions = &r.consult(resolve::function_set(r.db, id)).functions;
            let names = text
                .lines()
                .filter_map(|line| functions.get_key_value(line.strip_prefix("    <name>")?.strip_suffix("</name>")?));
            (SectionKind::Function, "function", names.map(|(name, it)| (name.as_str(), it.body_path.clone())).collect())
        }
        "collaboration_graph" | "collaboration_role" => {
            let routing =
                if name == "collaboration_graph" { brief.routing.as_deref() } else { brief.membership.as_ref() };
            return vec![section(SectionKind::Block, name, &defined_in(r, routing.map_or("", |it| &it.parent)), text)];
        }
        _ => return vec![section(SectionKind::Block, name, template, text)],
    };
    let (opening, closing) = (format!("\n  <{tag}>\n"), format!("\n  </{tag}>\n"));
    let mut cuts: Vec<usize> = text.match_indices(&opening).map(|(at, _)| at + 1).collect();
    cuts.extend(text.rfind(&closing).map(|at| at + closing.len()));
    // A template of the root's own may lay its items out in any way.
    if cuts.len() != items.len() + 1 || !cuts.is_sorted() {
        return vec![section(SectionKind::Block, name, template, text)];
    }
    let listed = items
        .iter()
        .zip(cuts.windows(2))
        .map(|((name, source), cut)| section(kind, name, source, &text[cut[0]..cut[1]]));
    let frame = |text| section(SectionKind::Block, name, template, text);
    [frame(&text[..cuts[0]])].into_iter().chain(listed).chain([frame(&text[cuts[items.len()]..])]).collect()
}

fn trimmed(mut sections: Vec<Section>) -> Vec<Section> {
    sections.drain(..sections.iter().take_while(|section| section.text.trim().is_empty()).count());
    while sections.pop_if(|section| section.text.trim().is_empty()).is_some() {}
    sections.first_mut().into_iter().for_each(|first| first.text = first.text.trim_start().to_owned());
    sections.last_mut().into_iter().for_each(|last| last.text.truncate(last.text.trim_end().len()));
    sections
}
