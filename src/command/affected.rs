//! `affected`: the agents and workspaces that read some files.

use std::path::PathBuf;

use rayon::prelude::*;

use super::jobs::Unit;
use crate::db::{Aspect, Database, Key, Reader};
use crate::model::workspace::Day;
use crate::output::private::{from_root, real_path};
use crate::project::Project;
use crate::resolve::{self, Id};
use crate::source::path;
use crate::target::skill;

/// A path that was asked about, from the root.
struct Asked {
    path: String,
    /// For a path that is gone, the nearest folder above it that is not.
    remaining: Option<String>,
    is_folder: bool,
}

impl Asked {
    /// Nothing tells what a deleted file was, so whoever lists its folder or seeks its name is taken to have read it.
    fn is_read_by(&self, key: &Key) -> bool {
        match &self.remaining {
            _ if key.aspect == Aspect::Location => false,
            None if self.is_folder => path::below(&key.path, &self.path).is_some(),
            None => key.path == self.path,
            Some(folder) if key.aspect == Aspect::Listing => key.path == *folder,
            Some(folder) => key.path.len() > folder.len() && path::below(&self.path, &key.path).is_some(),
        }
    }
}

impl Project {
    /// Relative paths start at the current folder, or at the root if that is where they exist.
    pub(crate) fn affected(&self, files: &[PathBuf]) -> Vec<String> {
        let asked: Vec<Asked> = files.iter().map(|file| self.asked(file)).collect();
        // An export also reads every file of a skill.
        let is_exported = !self.clients(&[], true).is_empty();
        let ids_in = |db: &mut Database, unit: &Unit| {
            let db: &Database = db;
            let reads_one = |id: &String| {
                let traced = Reader::trace(db, |r| {
                    let prompt = unit.prompt(r, id);
                    let Some(id) = prompt.agent else { return Vec::new() };
                    for listed in resolve::brief(db, Id::of(db, &id)).skills.iter().filter(|_| is_exported) {
                        skill::package(r, &listed.skill);
                    }
                    unrelated_definitions(r, &id)
                });
                let mut keys = traced.reads.iter().map(|input| input.key(db));
                keys.any(|key| {
                    asked.iter().any(|asked| asked.is_read_by(key))
                        && !traced.value.iter().any(|it| key.path == *it || key.path == path::parent(it))
                })
            };
            Reader::trace(db, |r| unit.ids(r)).value.into_iter().filter(reads_one).collect::<Vec<_>>()
        };
        self.units(|| Day::Of(self.options.today())).0.par_iter().map_with(self.db.clone(), ids_in).flatten().collect()
    }

    fn asked(&self, file: &PathBuf) -> Asked {
        let here = real_path(&std::path::absolute(file).unwrap_or_default());
        let in_root = real_path(&self.root.join(file));
        let real = if !here.starts_with(&self.root) && !here.exists() || (!here.exists() && in_root.exists()) {
            in_root
        } else {
            here
        };
        let remaining = real.ancestors().find(|folder| folder.exists()).filter(|folder| *folder != real);
        Asked {
            path: from_root(&self.root, &real),
            remaining: remaining.map(|folder| from_root(&self.root, folder)),
            is_folder: real.is_dir(),
        }
    }
}

/// A family is parsed as one, but an agent takes nothing from the `role.yaml` of its siblings or grandchildren.
fn unrelated_definitions(r: &mut Reader, id: &str) -> Vec<String> {
    let Some((family, member)) = resolve::member(r, id) else { return Vec::new() };
    let is_related = |other: &resolve::Member| {
        other.parent.as_deref() == Some(id) || family.lineage(member).any(|above| above.id == other.id)
    };
    family
        .0
        .values()
        .filter(|other| other.has_folder && !is_related(other))
        .map(|other| other.loc().path().to_owned())
        .collect()
}
