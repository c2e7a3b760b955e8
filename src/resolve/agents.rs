//! Everything that one agent resolves to.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::Id;
use super::families::{Family, Member, member};
use super::lookup::global;
use super::references::{self, Folder, Reference, Scope};
use super::routing::{Routing, collaboration};
use super::skills::{self, ListedSkill};
use crate::db::{Db, Fence, Miss, Place, Reader, Traced};
use crate::diagnostic::{Code, Diagnostic, Loc, Spanned, nearest};
use crate::model::access::{self, Access, Policy};
use crate::model::role::{Mode, Prompt, Role};
use crate::source::path;
use crate::syntax::env;
use crate::syntax::fields::Name;

#[derive(Clone, Debug, PartialEq)]
pub struct Agent {
    pub mode: Mode,
    pub model: Option<Setting<String>>,
    pub variant: Option<Setting<String>>,
    pub color: Option<Setting<String>>,
    pub temperature: Option<Setting<f64>>,
    pub top_p: Option<Setting<f64>>,
    pub permission: Option<Setting<Access>>,
    pub tools: Option<Setting<Access>>,
    /// `permission` and `tools` together.
    pub policy: Policy,
    pub brief: Arc<Brief>,
}

/// A value that passes down to subagents.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting<T> {
    pub value: T,
    pub loc: Loc,
    /// The depth of the agent that set it.
    pub depth: usize,
}

/// What the prompt is made from. It holds no positions, so moving a line in a file changes nothing here.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Brief {
    pub id: String,
    pub name: String,
    pub description: String,
    pub prompt: Arc<str>,
    /// The file that holds the prompt's text.
    pub prompt_path: String,
    /// That file, unless it is a `role.yaml`.
    pub prompt_file: Option<Place>,
    /// How far it may include, if it is a `.j2` template.
    pub template: Option<Fence>,
    pub references: Vec<(Arc<Reference>, Scope)>,
    pub skills: Vec<ListedSkill>,
    pub subagents: Vec<Subagent>,
    pub routing: Option<Arc<Routing>>,
    /// The parent's routing, cut down to the routes that touch this agent.
    pub membership: Option<Routing>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Subagent {
    pub id: String,
    pub name: String,
    pub description: String,
}

#[salsa::tracked]
pub fn agent(db: &dyn Db, id: Id<'_>) -> Traced<Option<Agent>> {
    Reader::trace(db, |r| {
        let (family, member) = member(r, id.text(db))?;
        let permission = inherit(family, member, |role| &role.permission);
        let tools = inherit(family, member, |role| &role.tools);
        let [by_permission, by_tools] =
            [&permission, &tools].map(|access| access.as_ref().map(|it| (&it.value, it.depth)));
        Some(Agent {
            mode: if member.depth > 0 { Mode::Subagent } else { member.key(|role| role.mode).unwrap_or(Mode::Primary) },
            model: inherit(family, member, |role| &role.model),
            variant: inherit(family, member, |role| &role.variant),
            color: inherit(family, member, |role| &role.color),
            temperature: inherit(family, member, |role| &role.temperature),
            top_p: inherit(family, member, |role| &role.top_p),
            policy: access::combine(by_permission, by_tools),
            permission,
            tools,
            brief: Arc::new(make_brief(r, family, member)),
        })
    })
}

/// The part of `agent` that rendering reads. While it stays equal, nothing is rendered again.
#[salsa::tracked]
pub fn brief(db: &dyn Db, id: Id<'_>) -> Arc<Brief> {
    agent(db, id).value.as_ref().map(|agent| agent.brief.clone()).unwrap_or_default()
}

fn inherit<T: Clone>(family: &Family, member: &Member, key: fn(&Role) -> &Option<Spanned<T>>) -> Option<Setting<T>> {
    family.lineage(member).find_map(|giver| {
        let Spanned { value, loc } = giver.key(|role| key(role).as_ref())?.clone();
        Some(Setting { value, loc, depth: giver.depth })
    })
}

fn make_brief(r: &mut Reader, family: &Family, member: &Member) -> Brief {
    let skills = skills::of_agent(r, member);
    let (prompt, prompt_path, prompt_file) = prompt(r, member).unwrap_or_default();
    let subagent = |child: &Member| Subagent {
        id: child.id.clone(),
        name: child.name().to_owned(),
        description: child.description().to_owned(),
    };
    Brief {
        id: member.id.clone(),
        name: member.name().to_owned(),
        description: member.description().to_owned(),
        prompt,
        prompt_path,
        template: prompt_file.as_ref().filter(|file| is_template(file)).map(|file| file.fence.clone()),
        prompt_file,
        references: all_references(r, family, member, &skills),
        skills,
        subagents: family.children(member).map(subagent).collect(),
        routing: r.take(collaboration(r.db, Id::of(r.db, &member.id))).clone(),
        membership: membership(r, member),
    }
}

fn prompt(r: &mut Reader, member: &Member) -> Option<(Arc<str>, String, Option<Place>)> {
    let (written, layer) = member.key_in(|role| role.prompt.as_ref())?;
    let name = match written {
        Prompt::Inline(text) => return Some((text.value.clone(), text.loc.path().to_owned(), None)),
        Prompt::File(name) => name,
    };
    let place = named_file(r, &layer.base, name)?;
    let file = r.text(&place)?;
    let text = if is_template(&place) {
        file.text.clone()
    } else {
        env::expand(&file.text, &file.top(), &r.db.world().env, &mut r.diagnostics)
    };
    Some((text, place.real.clone(), Some(place)))
}

fn is_template(file: &Place) -> bool {
    path::has_extension(&file.shown, &["j2"])
}

/// The file that a source names, which must exist.
pub fn named_file(r: &mut Reader, base: &Place, name: &Name) -> Option<Place> {
    let missing = |why| Diagnostic::new(Code::MissingFile, format!("`{}` {why}", name.value)).at(&name.loc);
    let problem = match r.locate_at(base, name, &name.loc) {
        Ok(place) if !place.is_folder => return Some(place),
        Ok(_) => missing("is a folder, not a file"),
        Err(Miss::Absent | Miss::Loop) => near_file(r, missing("does not exist"), base, name),
        Err(Miss::Outside | Miss::Special) => return None,
    };
    r.report(problem);
    None
}

/// Hints at a file with nearly the name of one that is missing.
pub fn near_file(r: &mut Reader, problem: Diagnostic, base: &Place, written: &str) -> Diagnostic {
    let folder = r.locate(base, path::parent(written)).ok().filter(|place| place.is_folder);
    let siblings = folder.map_or(&[][..], |folder| r.list(&folder));
    match nearest(path::name(written), siblings.iter().map(|(name, _)| name)) {
        Some(near) => problem.help(format!("did you mean `{}`?", path::join(path::parent(written), near))),
        None => {
            problem.help(format!("the path starts at `{}/`", if base.shown.is_empty() { "." } else { &base.shown }))
        }
    }
}

fn all_references(
    r: &mut Reader,
    family: &Family,
    member: &Member,
    skills: &[ListedSkill],
) -> Vec<(Arc<Reference>, Scope)> {
    let mut all: Vec<_> = references::of_role(r, family, member).into_iter().map(|it| (it, Scope::Role)).collect();
    all.extend(skills.iter().flat_map(|listed| &listed.skill.references).map(|it| (it.clone(), Scope::Skill)));
    for folder in global(r, "references") {
        let found = r.take(references::discover(r.db, Folder::new(r.db, folder.clone())));
        all.extend(found.iter().map(|it| (it.clone(), Scope::Global)));
    }
    let mut seen = FxHashSet::default();
    all.iter().filter(|(reference, _)| seen.insert(&reference.file.shown)).cloned().collect()
}

fn membership(r: &mut Reader, member: &Member) -> Option<Routing> {
    let whole = r.consult(collaboration(r.db, Id::of(r.db, member.parent.as_ref()?))).as_ref()?;
    let routes: Vec<_> =
        whole.routes.iter().filter(|route| route.from == member.id || route.to == member.id).cloned().collect();
    (!routes.is_empty()).then(|| Routing {
        parent: whole.parent.clone(),
        topology: whole.topology.clone(),
        routes,
        max_iterations: whole.max_iterations,
        stop_on_any: whole.stop_on_any.clone(),
        stop_on_all: whole.stop_on_all.clone(),
    })
}
