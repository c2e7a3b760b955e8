//! Discovered and declared references.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::families::{Family, Member};
use super::parse::parse_reference;
use super::root::{config, visible};
use crate::db::{Aspect, Db, Miss, Place, Reader, Traced};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::document::Declaration;
use crate::source::{Entry, path};

/// Symlinks can make a small tree endless in effect. A real one stays far below these.
const MAX_ENTRIES: usize = 200_000;
const MAX_LEVELS: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    pub name: String,
    pub description: String,
    pub file: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Role,
    Skill,
    Global,
}

#[salsa::interned]
pub struct Folder<'db> {
    pub place: Place,
}

/// Every Markdown file below a `references` folder, by name.
#[salsa::tracked]
pub fn discover(db: &dyn Db, folder: Folder<'_>) -> Traced<Vec<Arc<Reference>>> {
    Reader::trace(db, |r| {
        let top = folder.place(db);
        let mut found = Vec::new();
        for file in markdown_below(r, top) {
            let name =
                path::below(&file.shown, &top.shown).and_then(path::markdown_stem).unwrap_or(file.name()).to_owned();
            found.push(describe(r, name, None, file));
        }
        sort(&mut found);
        found
    })
}

/// The visible Markdown files at any depth below a folder.
pub fn markdown_below(r: &mut Reader, top: &Place) -> Vec<Place> {
    files_below(r, top, &|name| path::markdown_stem(name).is_some())
}

/// The visible files at any depth below a folder whose names are `wanted`.
pub fn files_below(r: &mut Reader, top: &Place, wanted: &dyn Fn(&str) -> bool) -> Vec<Place> {
    let mut walk = Walk { wanted, above: Vec::new(), found: Vec::new(), entries: 0 };
    if walk.folder(r, top).is_none() {
        let message = format!("this folder holds more than {MAX_ENTRIES} entries or {MAX_LEVELS} levels");
        r.report(Diagnostic::new(Code::TooLarge, message).in_file(&top.real).help("hide some in `.roleboxignore`"));
        return Vec::new();
    }
    walk.found
}

struct Walk<'a> {
    wanted: &'a dyn Fn(&str) -> bool,
    above: Vec<String>,
    found: Vec<Place>,
    entries: usize,
}

impl Walk<'_> {
    fn folder(&mut self, r: &mut Reader, folder: &Place) -> Option<()> {
        self.above.push(folder.real.clone());
        for entry @ (name, kind) in visible(r, folder) {
            self.entries += 1;
            if self.entries > MAX_ENTRIES || self.above.len() > MAX_LEVELS {
                return None;
            }
            let is_wanted = (self.wanted)(name);
            let Some(place) =
                (is_wanted || matches!(kind, Entry::Folder | Entry::Link(_))).then(|| r.enter(folder, entry)).flatten()
            else {
                continue;
            };
            if !place.is_folder {
                self.found.extend(is_wanted.then_some(place));
            } else if self.above.iter().any(|above| path::below(above, &place.real).is_some()) {
                r.diagnostics.extend(Miss::Loop.diagnostic(name).map(|d| d.in_file(path::join(&folder.real, name))));
            } else {
                self.folder(r, &place)?;
            }
        }
        self.above.pop();
        Some(())
    }
}

/// What `folder` discovers, and what is declared. A declared path is tried in each of `bases`.
pub fn gather(
    r: &mut Reader,
    folder: Option<&Place>,
    declared: &[Declaration],
    bases: &[&Place],
) -> Vec<Arc<Reference>> {
    let mut all: Vec<_> = declared.iter().filter_map(|declaration| resolve_declared(r, declaration, bases)).collect();
    if let Some(folder) = folder.and_then(|folder| r.subfolder(folder, "references")) {
        let declared: FxHashSet<String> = all.iter().map(|reference| reference.file.real.clone()).collect();
        let discovered = r.take(discover(r.db, Folder::new(r.db, folder)));
        all.extend(discovered.iter().filter(|reference| !declared.contains(&reference.file.real)).cloned());
    }
    sort(&mut all);
    all
}

/// An agent's own references, then those that it inherits.
pub fn of_role(r: &mut Reader, family: &Family, member: &Member) -> Vec<Arc<Reference>> {
    let declared = member.key_in(|role| role.references.as_deref());
    let homes = family.lineage(member).map(|member| &member.home);
    let bases: Vec<&Place> = declared.map(|(_, layer)| &layer.base).into_iter().chain(homes).collect();
    let mut all = gather(r, member.has_folder.then_some(&member.home), declared.map_or(&[], |(list, _)| list), &bases);
    let setting = family.lineage(member).find_map(|member| member.key(|role| role.inherit_references));
    if let Some(parent) = family.lineage(member).nth(1)
        && setting.unwrap_or_else(|| r.consult(config(r.db)).inherit_references)
    {
        let mut inherited = of_role(r, family, parent);
        let mut seen = FxHashSet::default();
        inherited.retain(|reference| seen.insert(reference.file.shown.clone()));
        sort(&mut inherited);
        all.extend(inherited);
    }
    all
}

fn resolve_declared(r: &mut Reader, declaration: &Declaration, bases: &[&Place]) -> Option<Arc<Reference>> {
    let written = &declaration.path;
    let mut tries = bases.iter().enumerate().map(|(nth, base)| (nth, r.locate(base, written)));
    // From an ancestor's folder the same `..` goes further up. That it then leaves the root is no fault of the author.
    let found = tries.find(|(nth, found)| found.is_ok() || (*nth == 0 && *found != Err(Miss::Absent)));
    let missing =
        |why| Diagnostic::new(Code::MissingReference, format!("`{}` {why}, and is not listed", written.value));
    let problem = match found.map_or(Err(Miss::Absent), |(_, found)| found) {
        Ok(file) if !file.is_folder => {
            return Some(describe(r, declaration.name.clone(), declaration.description.clone(), file));
        }
        Ok(_) => missing("is a folder").help("name a file, or move the folder under `references/`"),
        Err(miss) => miss
            .diagnostic(written)
            .unwrap_or_else(|| super::agents::near_file(r, missing("does not exist"), bases[0], written)),
    };
    r.report(problem.at(&written.loc));
    None
}

fn describe(r: &mut Reader, name: String, declared: Option<String>, file: Place) -> Arc<Reference> {
    let from_header = |r: &mut Reader| {
        let extension = file.name().rsplit('.').next().unwrap_or("").to_ascii_lowercase();
        let input = ["md", "markdown", "mdx", "txt"]
            .contains(&extension.as_str())
            .then(|| r.input(&file.real, Aspect::Header))?;
        r.take(parse_reference(r.db, input)).clone()
    };
    let description = declared.or_else(|| from_header(r)).unwrap_or_else(|| title(path::name(&name)));
    Arc::new(Reference { name, description, file })
}

/// `api-design` as `Api Design`.
pub fn title(name: &str) -> String {
    let capitalised = |word: &str| {
        let mut letters = word.chars();
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect::<String>()
    };
    name.split(['-', '_', ' ']).map(capitalised).collect::<Vec<_>>().join(" ").trim().to_owned()
}

fn sort(references: &mut [Arc<Reference>]) {
    references.sort_by(|a, b| (&a.name, &a.file.shown).cmp(&(&b.name, &b.file.shown)));
}
