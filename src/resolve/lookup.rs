//! The layers in which skills, functions and references are sought.

use super::root::{config, root};
use crate::db::{Db, Fence, Place, Reader, Traced};
use crate::diagnostic::Diagnostic;
use crate::source::path;

/// The global layer's folders of one kind, first to last.
#[salsa::tracked]
pub fn global_folders(db: &dyn Db, kind: super::Id<'_>) -> Traced<Vec<Place>> {
    Reader::trace(db, |r| {
        let own = r.probe(&root(db), kind.text(db));
        let with_user = db.world().global || r.consult(config(db)).global;
        let users = if with_user { user_folder(r, kind.text(db)) } else { None };
        own.into_iter().chain(users).filter(|place| place.is_folder).collect()
    })
}

pub fn global<'db>(r: &mut Reader<'db>, kind: &str) -> &'db [Place] {
    r.take(global_folders(r.db, super::Id::of(r.db, kind))).as_slice()
}

/// A folder in the user's folder, unless that is the root.
fn user_folder(r: &mut Reader, kind: &str) -> Option<Place> {
    let location = r.location();
    let folder = location.user_folder.clone().filter(|_| !location.is_user_folder())?;
    r.probe(&Place { shown: folder.clone(), real: folder, is_folder: true, fence: Fence::Open }, kind)
}

/// Where an agent seeks one kind of thing.
pub struct Layers<'db> {
    kind: &'static str,
    own: Option<Place>,
    global: &'db [Place],
}

impl<'db> Layers<'db> {
    pub fn new(r: &mut Reader<'db>, home: &Place, kind: &'static str) -> Layers<'db> {
        Layers { kind, own: r.subfolder(home, kind), global: global(r, kind) }
    }

    /// Each folder, and whether it is the agent's own.
    pub fn folders(&self) -> impl Iterator<Item = (&Place, bool)> {
        self.own.iter().map(|folder| (folder, true)).chain(self.global.iter().map(|folder| (folder, false)))
    }

    /// Adds the most useful hint to the error for a name that no layer has.
    pub fn explain_missing(&self, r: &mut Reader, problem: Diagnostic, name: &str, also_known: &[&str]) -> Diagnostic {
        let names_in = |r: &mut Reader, folder: &Place| -> Vec<String> {
            r.list(folder).iter().map(|(name, _)| path::markdown_stem(name).unwrap_or(name).to_owned()).collect()
        };
        let (users, _) = r.apart(|r| user_folder(r, self.kind).map(|folder| names_in(r, &folder)));
        let mut known: Vec<String> = self.folders().flat_map(|(folder, _)| names_in(r, folder)).collect();
        if known.iter().any(|other| other == name) {
            return problem;
        }
        if users.is_some_and(|names| names.iter().any(|other| other == name)) {
            return problem.help("it exists in the user's folder; copy it into the root, or pass `--global`");
        }
        known.extend(also_known.iter().map(|name| name.to_string()));
        problem.suggest(name, known)
    }
}

/// `NAME.md` in a folder, with the extension in any letter case.
pub fn markdown_file(r: &mut Reader, folder: &Place, name: &str) -> Option<Place> {
    if let Some((above, name)) = name.rsplit_once('/') {
        let folder = r.probe(folder, above).filter(|place| place.is_folder)?;
        return markdown_file(r, &folder, name);
    }
    let listing = r.list(folder);
    let spelled =
        |extension| listing.binary_search_by_key(&[name, extension].concat().as_str(), |(other, _)| other).ok();
    let at = [".md", ".MD", ".Md", ".mD"].into_iter().find_map(spelled)?;
    r.enter(folder, &listing[at]).filter(|place| !place.is_folder)
}
