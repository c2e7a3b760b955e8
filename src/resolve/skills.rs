//! Skill lookup.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::families::Member;
use super::lookup::{Layers, markdown_file};
use super::parse::parse_skill;
use super::references::{self, Reference};
use crate::db::{Aspect, Db, Place, Reader, Traced};
use crate::diagnostic::{Code, Diagnostic, has_errors};
use crate::source::path;

#[derive(Clone, Debug, PartialEq)]
pub struct Skill {
    pub description: String,
    pub file: Place,
    /// `None` for a skill that is one file.
    pub folder: Option<Place>,
    pub references: Vec<Arc<Reference>>,
}

/// A skill as one agent lists it.
#[derive(Clone, Debug, PartialEq)]
pub struct ListedSkill {
    pub name: String,
    pub is_own: bool,
    pub skill: Arc<Skill>,
}

impl ListedSkill {
    pub fn scope(&self) -> &'static str {
        if self.is_own { "rolebox" } else { "opencode" }
    }
}

#[salsa::interned]
struct Found<'db> {
    file: Place,
    folder: Option<Place>,
}

#[salsa::tracked]
fn resolve_skill(db: &dyn Db, found: Found<'_>) -> Traced<Arc<Skill>> {
    Reader::trace(db, |r| {
        let (file, folder) = (found.file(db).clone(), found.folder(db).clone());
        let input = r.input(&file.real, Aspect::TextHeader);
        let header = r.take(parse_skill(db, input));
        let references =
            folder.as_ref().map(|folder| references::gather(r, Some(folder), &header.references, &[folder]));
        if let (None, Some(first)) = (&folder, header.references.first()) {
            let problem = Diagnostic::new(Code::MissingReference, "only a skill in folder form has references");
            r.report(problem.at(&first.path.loc).help("move this file to `NAME/SKILL.md`"));
        }
        Arc::new(Skill {
            description: header.description.clone(),
            file,
            folder,
            references: references.unwrap_or_default(),
        })
    })
}

pub fn of_agent(r: &mut Reader, member: &Member) -> Vec<ListedSkill> {
    let mut seen = FxHashSet::default();
    let listed = member.list(|role| &role.skills).iter().chain(member.list(|role| &role.opencode_skills));
    let names: Vec<_> = listed.filter(|name| seen.insert(name.as_str())).collect();
    if names.is_empty() {
        return Vec::new();
    }
    let layers = Layers::new(r, &member.home, "skills");
    let mut skills = Vec::new();
    for name in names {
        let (found, problems) = r.apart(|r| candidates(r, &layers, name).next());
        if let Some((found, is_own)) = found {
            skills.push(ListedSkill {
                name: name.value.clone(),
                is_own,
                skill: r.take(resolve_skill(r.db, found)).clone(),
            });
        } else if !has_errors(&problems) {
            let problem =
                Diagnostic::new(Code::MissingSkill, format!("there is no skill `{}`", name.value)).at(&name.loc);
            let help = format!(
                "create `{}/skills/{}/SKILL.md`, or the same in the root's `skills/`",
                member.home.shown, name.value
            );
            let problem = layers.explain_missing(r, problem.help(help), name, &[]);
            r.report(problem);
        }
        r.diagnostics.extend(problems);
    }
    skills
}

/// Every skill of this name that an agent can see, the winner first.
pub fn skill_files(r: &mut Reader, member: &Member, name: &str) -> Vec<Place> {
    let (db, layers) = (r.db, Layers::new(r, &member.home, "skills"));
    candidates(r, &layers, name).map(|(found, _)| found.file(db).clone()).collect()
}

/// Every definition of a name, the winner first, and whether it is the agent's own. Reads only as far as it is asked.
fn candidates<'a, 'db>(
    r: &'a mut Reader<'db>,
    layers: &'a Layers,
    name: &'a str,
) -> impl Iterator<Item = (Found<'db>, bool)> {
    let forms = layers.folders().filter(|_| path::descends(name)).flat_map(|layer| [(layer, true), (layer, false)]);
    forms.filter_map(move |((skills, is_own), in_folder)| {
        let (file, folder) = if in_folder {
            let folder = r.probe(skills, name).filter(|place| place.is_folder)?;
            (r.file_named(&folder, &["SKILL.md"])?, Some(folder))
        } else {
            (markdown_file(r, skills, name)?, None)
        };
        Some((Found::new(r.db, file, folder), is_own))
    })
}
