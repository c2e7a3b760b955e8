//! What the root itself holds: its settings, its ignore file and its roles.

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rustc_hash::FxHashMap;

use super::parse::decode;
use crate::db::{Aspect, Db, Fence, Place, Reader, Traced};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::config::Config;
use crate::source::{Entry, path};

/// The first that exists holds the roles.
pub const ROLES_FOLDERS: [&str; 2] = ["rolebox", "roles"];
pub const CONFIG_FILES: [&str; 2] = ["rolebox.yaml", "rolebox.yml"];

/// The root as a place to start from. What the user wrote in their own folder is not confined.
pub fn root(db: &dyn Db) -> Place {
    Place::root(if db.world().location.is_user_folder() { Fence::Open } else { Fence::Root })
}

#[salsa::tracked]
pub fn config(db: &dyn Db) -> Traced<Config> {
    Reader::trace(db, |r| {
        let file = CONFIG_FILES.into_iter().find_map(|name| r.probe(&root(db), name));
        let input = file.map(|file| r.input(&file.real, Aspect::Text));
        input.and_then(|input| decode(r, input, Config::parse)).unwrap_or_default()
    })
}

#[salsa::tracked(no_eq)]
fn ignore_rules(db: &dyn Db) -> Traced<Option<Gitignore>> {
    Reader::trace(db, |r| {
        let file = r.probe(&root(db), ".roleboxignore")?;
        let file = r.text(&file)?;
        let mut builder = GitignoreBuilder::new("");
        for line in file.text.lines() {
            if let Err(error) = builder.add_line(None, line) {
                r.report(Diagnostic::new(Code::InvalidField, error.to_string()).at(&file.top().narrow(line)));
            }
        }
        builder.build().ok()
    })
}

/// The entries of a folder that discovery may see.
pub fn visible<'db>(r: &mut Reader<'db>, folder: &Place) -> Vec<&'db (String, Entry)> {
    let rules = r.take(ignore_rules(r.db)).as_ref().filter(|_| !path::is_absolute(&folder.shown));
    let ignored = |name: &str, entry: &Entry| {
        let is_ignored = |rules: &Gitignore| {
            rules.matched_path_or_any_parents(path::join(&folder.shown, name), *entry != Entry::File).is_ignore()
        };
        rules.is_some_and(is_ignored)
    };
    r.list(folder).iter().filter(|(name, entry)| !name.starts_with('.') && !ignored(name, entry)).collect()
}

#[salsa::tracked]
pub fn roles_folder(db: &dyn Db) -> Traced<Option<Place>> {
    Reader::trace(db, |r| ROLES_FOLDERS.into_iter().find_map(|name| r.probe(&root(db), name).filter(|it| it.is_folder)))
}

/// The folders that may be roles. Whether one has a `role.yaml` is for its own query to find out.
#[salsa::tracked]
pub fn role_ids(db: &dyn Db) -> Traced<Vec<String>> {
    Reader::trace(db, |r| r.take(roles_folder(db)).as_ref().map(|folder| folder_ids(r, folder)).unwrap_or_default())
}

/// The names of the folders in `folder`, each of which names outputs.
pub fn folder_ids(r: &mut Reader, folder: &Place) -> Vec<String> {
    let entries = visible(r, folder).into_iter().filter(|(_, entry)| matches!(entry, Entry::Folder | Entry::Link(_)));
    let ids: Vec<String> = entries.map(|(name, _)| name.clone()).collect();
    let mut by_lower_case = FxHashMap::default();
    for id in &ids {
        if let Some(other) = by_lower_case.insert(id.to_lowercase(), id) {
            let problem = Diagnostic::new(Code::InvalidId, format!("`{id}` and `{other}` differ only in letter case"));
            let help = "rename one: their outputs would be one file on Windows and macOS";
            r.report(problem.in_file(path::join(&folder.real, id)).help(help));
        }
    }
    ids
}
