//! A role with its subagents, each merged from its list entry and its folder.

use std::sync::Arc;

use indexmap::IndexMap;

use super::Id;
use super::parse::parse_role;
use super::root::{roles_folder, visible};
use crate::db::{Aspect, Db, Fence, Place, Reader, Traced};
use crate::diagnostic::{Code, Diagnostic, Loc};
use crate::model::role::{Prompt, Role};
use crate::source::{Entry, path};

pub const ROLE_FILES: [&str; 2] = ["role.yaml", "role.yml"];
const SEPARATOR: &str = "--";
/// A role is at depth 0, and its grandchildren at this one.
const MAX_DEPTH: usize = 2;
/// Three of these and an extension fit in a file name.
const MAX_SLUG_BYTES: usize = 80;

/// One definition of an agent, with the folder that its paths start from.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    pub role: Arc<Role>,
    pub base: Place,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub id: String,
    pub slug: String,
    pub parent: Option<String>,
    pub depth: usize,
    /// Where it seeks skills and functions: its own folder, or else its parent's.
    pub home: Place,
    pub has_folder: bool,
    /// The folder's definition first, then the list entry.
    pub layers: Vec<Layer>,
    pub children: Vec<String>,
}

impl Member {
    /// The first definition's value for a key, and that definition.
    pub fn key_in<'a, T>(&'a self, key: impl Fn(&'a Role) -> Option<T>) -> Option<(T, &'a Layer)> {
        self.layers.iter().find_map(|layer| Some((key(&layer.role)?, layer)))
    }

    pub fn key<'a, T>(&'a self, key: impl Fn(&'a Role) -> Option<T>) -> Option<T> {
        self.key_in(key).map(|(value, _)| value)
    }

    pub fn list<'a, T>(&'a self, key: impl Fn(&'a Role) -> &'a Option<Vec<T>>) -> &'a [T] {
        self.key(|role| key(role).as_deref()).unwrap_or_default()
    }

    pub fn loc(&self) -> Loc {
        self.key(|role| Some(role.loc.clone())).unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.key(|role| role.name.as_ref()).map_or(self.home.name(), |name| name)
    }

    pub fn description(&self) -> &str {
        self.key(|role| role.description.as_deref()).unwrap_or("")
    }
}

/// Members by id, each parent before its children. Empty for a folder that is no role.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Family(pub IndexMap<String, Member>);

impl Family {
    /// A member, then its ancestors.
    pub fn lineage<'a>(&'a self, member: &'a Member) -> impl Iterator<Item = &'a Member> {
        std::iter::successors(Some(member), |member| self.0.get(member.parent.as_ref()?))
    }

    pub fn children<'a>(&'a self, member: &'a Member) -> impl Iterator<Item = &'a Member> {
        member.children.iter().filter_map(|id| self.0.get(id))
    }
}

pub fn is_role_file(name: &str) -> bool {
    ROLE_FILES.iter().any(|known| known.eq_ignore_ascii_case(name))
}

/// The id of the role that an agent belongs to.
pub fn role_of(id: &str) -> &str {
    id.split(SEPARATOR).next().unwrap_or(id)
}

/// An agent with its family. The family's diagnostics are left to whoever asks for the family.
pub fn member<'db>(r: &mut Reader<'db>, id: &str) -> Option<(&'db Family, &'db Member)> {
    let family = r.consult(family(r.db, Id::of(r.db, role_of(id))));
    Some((family, family.0.get(id)?))
}

#[salsa::tracked]
pub fn family(db: &dyn Db, role: Id<'_>) -> Traced<Family> {
    Reader::trace(db, |r| {
        let (id, mut family) = (role.text(db), Family::default());
        let Some(layer) = role_folder(r, id).and_then(|folder| read_folder(r, folder)) else { return family };
        if let Some(why) = id_fault(id) {
            let problem = Diagnostic::new(Code::InvalidId, format!("the role's id `{id}` {why}"));
            r.report(problem.in_file(&layer.base.real).help("rename the folder"));
            return family;
        }
        let (id, home) = (id.to_owned(), layer.base.clone());
        let role = Member {
            slug: id.clone(),
            id,
            parent: None,
            depth: 0,
            home,
            has_folder: true,
            layers: vec![layer],
            children: vec![],
        };
        add(r, &mut family, role);
        family
    })
}

fn role_folder(r: &mut Reader, id: &str) -> Option<Place> {
    let roles = r.consult(roles_folder(r.db)).as_ref().filter(|_| path::descends(id) && !id.contains('/'))?;
    let mut folder = r.probe(roles, id).filter(|place| place.is_folder)?;
    if path::is_absolute(&folder.real) {
        let packages = r.location().packages.as_deref();
        if packages.is_some_and(|packages| path::below(&folder.real, packages).is_some()) {
            folder.fence = Fence::Package(folder.real.as_str().into());
        }
    }
    Some(folder)
}

fn read_folder(r: &mut Reader, folder: Place) -> Option<Layer> {
    let file = r.file_named(&folder, &ROLE_FILES)?;
    let input = r.input(&file.real, Aspect::Text);
    Some(Layer { role: r.take(parse_role(r.db, input)).clone(), base: folder })
}

fn add(r: &mut Reader, family: &mut Family, mut member: Member) {
    report_missing_fields(r, &member);
    let children = children(r, &member);
    member.children = children.iter().map(|child| child.id.clone()).collect();
    family.0.insert(member.id.clone(), member);
    children.into_iter().for_each(|child| add(r, family, child));
}

/// The list entry and the folder that share a slug.
#[derive(Default)]
struct Halves {
    entry: Option<Layer>,
    folder: Option<Layer>,
}

fn children(r: &mut Reader, parent: &Member) -> Vec<Member> {
    let mut entries = Vec::new();
    if let Some((list, layer)) = parent.key_in(|role| role.subagents.as_ref()) {
        entries.extend(list.iter().map(|role| (Layer { role: role.clone(), base: layer.base.clone() }, false)));
    }
    let folders = subagent_folders(r, parent).into_iter().map(|layer| (layer, true));
    let mut found: IndexMap<String, Halves> = IndexMap::new();
    for (layer, is_folder) in entries.into_iter().chain(folders) {
        let Some(slug) = slug_of(r, &layer, is_folder, parent) else { continue };
        let halves = found.entry(slug.clone()).or_default();
        match if is_folder { &mut halves.folder } else { &mut halves.entry } {
            Some(first) => {
                let problem = Diagnostic::new(Code::InvalidId, format!("two subagents have the slug `{slug}`"));
                r.report(
                    problem
                        .at(name_loc(&layer.role))
                        .help(format!("the other is in `{}`; rename one", first.role.loc.path())),
                );
            }
            vacant => *vacant = Some(layer),
        }
    }
    let merge = |(slug, Halves { entry, folder }): (String, Halves)| {
        if let (Some(entry), Some(folder)) = (&entry, &folder) {
            report_shadowed_prompt(r, entry, folder);
        }
        Member {
            id: [&parent.id, SEPARATOR, &slug].concat(),
            slug,
            parent: Some(parent.id.clone()),
            depth: parent.depth + 1,
            home: folder.as_ref().map_or(&parent.home, |layer| &layer.base).clone(),
            has_folder: folder.is_some(),
            layers: folder.into_iter().chain(entry).collect(),
            children: Vec::new(),
        }
    };
    found.into_iter().map(merge).collect()
}

fn subagent_folders(r: &mut Reader, parent: &Member) -> Vec<Layer> {
    let Some(subagents) = parent.has_folder.then(|| r.subfolder(&parent.home, "subagents")).flatten() else {
        return vec![];
    };
    let entries =
        visible(r, &subagents).into_iter().filter(|(_, entry)| matches!(entry, Entry::Folder | Entry::Link(_)));
    let read =
        |entry| r.enter(&subagents, entry).filter(|place| place.is_folder).and_then(|folder| read_folder(r, folder));
    entries.filter_map(read).collect()
}

pub fn slug(name: &str) -> String {
    name.to_lowercase().split_whitespace().collect::<Vec<_>>().join("-")
}

fn slug_of(r: &mut Reader, layer: &Layer, is_folder: bool, parent: &Member) -> Option<String> {
    let name = layer.role.name.as_ref().map(|name| name.as_str()).or(is_folder.then(|| layer.base.name()));
    let problem = match name.map(slug) {
        None => Diagnostic::new(Code::InvalidId, "this subagent has no `name`").help("add one: its id is made from it"),
        Some(slug) if parent.depth >= MAX_DEPTH => {
            let problem =
                Diagnostic::new(Code::TooDeep, format!("`{slug}` would be a fourth level, under `{}`", parent.id));
            problem.help("agents nest three levels at most: role, child, grandchild")
        }
        Some(slug) => match id_fault(&slug) {
            Some(why) => Diagnostic::new(Code::InvalidId, format!("the slug `{slug}` {why}"))
                .help("change the subagent's `name`"),
            None => return Some(slug),
        },
    };
    r.report(problem.in_file(&layer.base.real).at(name_loc(&layer.role)));
    None
}

fn name_loc(role: &Role) -> &Loc {
    role.name.as_ref().map_or(&role.loc, |name| &name.loc)
}

/// Why this cannot be one part of an id.
pub fn id_fault(part: &str) -> Option<&'static str> {
    Some(match part {
        _ if part.contains(SEPARATOR) => "holds `--`, which separates an agent from its parent",
        _ if part.starts_with('-') || part.ends_with('-') => "starts or ends with `-`, which would run into `--`",
        _ if part.contains(['/', '\\']) => "holds a path separator",
        _ if part.contains(char::is_control) => "holds a control character",
        _ if part.chars().all(|c| c == '.') => "is only dots",
        _ if part.len() > MAX_SLUG_BYTES => "is longer than 80 bytes",
        _ => return None,
    })
}

fn report_shadowed_prompt(r: &mut Reader, entry: &Layer, folder: &Layer) {
    let (Some(listed), Some(_)) = (&entry.role.prompt, &folder.role.prompt) else { return };
    let mut text_of = |layer: &Layer| match &layer.role.prompt {
        Some(Prompt::Inline(text)) => Some(text.value.clone()),
        Some(Prompt::File(name)) => {
            let file = r.locate(&layer.base, name).ok().filter(|place| !place.is_folder)?;
            r.apart(|r| r.text(&file)).0.map(|file| file.text.clone())
        }
        None => None,
    };
    if text_of(entry).as_deref().map(str::trim) != text_of(folder).as_deref().map(str::trim) {
        let loc = match listed {
            Prompt::Inline(text) => &text.loc,
            Prompt::File(name) => &name.loc,
        };
        let message = format!("this prompt is not used: `{}` gives another", folder.role.loc.path());
        r.report(
            Diagnostic::new(Code::ShadowedField, message)
                .at(loc)
                .help("the folder's keys win; keep one of the two prompts"),
        );
    }
}

fn report_missing_fields(r: &mut Reader, member: &Member) {
    if member.layers.iter().any(|layer| layer.role.broken) {
        return;
    }
    let absent = [
        ("name", member.key(|role| role.name.as_ref()).is_none(), "the folder's name stands in for it"),
        ("description", member.description().is_empty(), "add one: people and models choose an agent by it"),
        ("prompt", member.key(|role| role.prompt.as_ref()).is_none(), "add `prompt` or `prompt_file`"),
    ];
    for (key, _, help) in absent.into_iter().filter(|(_, is_absent, _)| *is_absent) {
        r.report(
            Diagnostic::new(Code::MissingField, format!("this agent has no `{key}`")).at(&member.loc()).help(help),
        );
    }
}
