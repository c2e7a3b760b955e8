//! Everything that a build will do to one output folder, decided before any of it is done.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use super::folder::{Folder, Found, ManifestState, Mode};
use super::manifest::{Manifest, is_same};
use super::private::real_path;
use super::{Change, Drift, Record};
use crate::diagnostic::{Code, Diagnostic};
use crate::source::path;

pub struct Plan<'a> {
    folder: &'a Folder,
    /// The new manifest, if it differs from the old.
    manifest: Option<Manifest>,
    writes: Vec<Change>,
    removals: Vec<Change>,
    /// Whether some staged files are not among `writes`.
    is_partial: bool,
    pub problems: Vec<Diagnostic>,
}

impl<'a> Plan<'a> {
    /// `wanted` are all the outputs of the work that succeeded, and `writes` those of them that differ.
    ///
    /// `spared` is given when some work failed, and accepts the old outputs that may be that work's.
    pub fn new<'r>(
        folder: &'a Folder,
        wanted: impl Iterator<Item = &'r Record>,
        mut days: BTreeMap<String, String>,
        mut writes: Vec<Change>,
        spared: Option<&dyn Fn(&str) -> bool>,
    ) -> Plan<'a> {
        let mut wanted: Vec<_> = wanted.map(|record| (&record.path, &record.digest)).collect();
        let old = &folder.manifest;
        wanted.sort_unstable();
        wanted.dedup();
        writes.sort_by(|a, b| a.path.cmp(&b.path));
        writes.dedup_by(|a, b| a.path == b.path);
        let mut plan =
            Plan { folder, manifest: None, writes, removals: vec![], is_partial: spared.is_some(), problems: vec![] };
        for pair in wanted.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
            let problem = Diagnostic::new(Code::InvalidId, "two different sources would both be written here");
            plan.problems.push(problem.in_file(folder.show(pair[0].0)).help("rename one of them"));
        }
        if folder.manifest_state == ManifestState::NotUsed {
            let mut orphans = Vec::new();
            let is_kept = |file: &str| {
                wanted.binary_search_by_key(&file, |(path, _)| path).is_ok()
                    || spared.is_some_and(|spared| spared(file))
            };
            folder.marked_below("", &is_kept, &mut orphans);
            plan.removals.extend(orphans.into_iter().map(|path| Change { path, drift: Drift::Orphaned, texts: None }));
        } else if folder.manifest_state != ManifestState::Read
            || old.days != days
            || !old.outputs.iter().eq(wanted.iter().copied())
        {
            let mut outputs: BTreeMap<_, _> =
                wanted.into_iter().map(|(path, digest)| (path.clone(), *digest)).collect();
            for (path, digest) in &old.outputs {
                if outputs.contains_key(path) {
                } else if spared.is_some_and(|spared| spared(path)) {
                    outputs.insert(path.clone(), *digest);
                    days.extend(old.days.get_key_value(path).map(|(path, day)| (path.clone(), day.clone())));
                } else {
                    plan.orphan(path, digest);
                }
            }
            plan.manifest = Some(Manifest { outputs, days })
                .filter(|new| new != old || folder.manifest_state != ManifestState::Read);
        }
        if let (ManifestState::Unreadable(why), Mode::Write) = (&folder.manifest_state, folder.mode) {
            let problem = Diagnostic::new(Code::OutputConflict, format!("this file {why}"))
                .in_file(folder.show(folder.manifest_name));
            plan.problems.push(problem.help("choose another output folder, or replace the file with `--force`"));
        }
        plan.confine();
        plan
    }

    fn orphan(&mut self, path: &str, digest: &super::Digest) {
        let change = |drift| Change { path: path.to_owned(), drift, texts: None };
        match self.folder.look(path) {
            Ok(Found::Nothing | Found::Other) => {}
            Ok(Found::File(bytes, _)) => {
                self.problems.extend(self.folder.conflict(&change(Drift::Edited)).filter(|_| !is_same(&bytes, digest)));
                self.removals.push(change(Drift::Orphaned));
            }
            Err(problem) => self.problems.push(problem),
        }
    }

    /// No symlink inside the output folder may lead a write or a removal out of it.
    fn confine(&mut self) {
        let folder = self.folder;
        let changes = self.writes.iter().chain(&self.removals).filter(|_| folder.existed && folder.mode != Mode::Check);
        for parent in changes.map(|change| path::parent(&change.path)).collect::<BTreeSet<_>>() {
            let real = real_path(&folder.on_disk.join(parent));
            let problem = if !real.starts_with(&folder.on_disk) {
                Diagnostic::new(Code::OutsideRoot, "a symlink leads this folder out of the output folder")
                    .help("remove the link")
            } else if real.ancestors().any(Path::is_file) {
                Diagnostic::new(Code::OutputConflict, "a file is where this output folder belongs")
                    .help("move the file")
            } else {
                continue;
            };
            self.problems.push(problem.in_file(folder.show(parent)));
        }
    }

    /// The files to write, the manifest last, and the files to remove. Paths are from the root.
    pub fn changes(&self) -> (Vec<Change>, Vec<Change>) {
        let drift = if self.folder.manifest_state == ManifestState::Absent { Drift::Missing } else { Drift::Outdated };
        let manifest =
            self.manifest.as_ref().map(|_| Change { path: self.folder.manifest_name.to_owned(), drift, texts: None });
        let from_root = |change: &Change| Change { path: self.folder.show(&change.path), ..change.clone() };
        (self.writes.iter().chain(&manifest).map(from_root).collect(), self.removals.iter().map(from_root).collect())
    }

    /// Commits a plan that wants no outputs, then removes the manifest too. Returns what was removed.
    pub fn dissolve(&self) -> Result<Vec<String>, Diagnostic> {
        self.commit()?;
        let (folder, name) = (self.folder, self.folder.manifest_name);
        fs::remove_file(folder.on_disk.join(name))
            .map_err(|error| Diagnostic::io("remove", &folder.on_disk.join(name), error))?;
        let _ = fs::remove_dir(folder.staging());
        let _ = fs::remove_dir(&folder.on_disk);
        Ok(self
            .removals
            .iter()
            .map(|change| change.path.as_str())
            .chain([name])
            .map(|path| folder.show(path))
            .collect())
    }

    pub fn commit(&self) -> Result<(), Diagnostic> {
        let (folder, staging) = (self.folder, self.folder.staging());
        if let Some(manifest) = &self.manifest {
            folder.stage(folder.manifest_name, &manifest.to_bytes(), false)?;
        }
        for Change { path, .. } in &self.removals {
            let file = folder.on_disk.join(path);
            fs::remove_file(&file).map_err(|error| Diagnostic::io("remove", &file, error))?;
            let parents = file.ancestors().skip(1).take_while(|parent| *parent != folder.on_disk);
            let _ = parents.map(fs::remove_dir).find(Result::is_err);
        }
        // A folder that is new as a whole moves with one rename.
        let mut is_new = BTreeMap::new();
        for Change { path, .. } in &self.writes {
            let top = path.split('/').next().unwrap_or(path);
            let moved = match is_new.get(top) {
                Some(true) => continue,
                Some(false) => path,
                None if !self.is_partial && folder.on_disk.join(top).symlink_metadata().is_err() => top,
                None => path,
            };
            is_new.insert(top, moved == top);
            folder.rename(&staging.join(moved), moved)?;
        }
        if self.manifest.is_some() {
            folder.rename(&staging.join(folder.manifest_name), folder.manifest_name)?;
        }
        Ok(())
    }
}
