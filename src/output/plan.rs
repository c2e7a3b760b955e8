//! Everything that a build will do to one output folder, decided before any of it is done.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use super::folder::{Folder, Found, ManifestState, Mode};
use super::manifest::{self, Days, is_same};
use super::private::real_path;
use super::{Change, Digest, Drift, Record, durable};
use crate::diagnostic::{Code, Diagnostic};
use crate::source::{Contents, path};

pub struct Plan<'a> {
    folder: &'a Folder,
    /// How the manifest changes, if it does.
    manifest: Option<Amendment<'a>>,
    writes: Vec<Change>,
    removals: Vec<Change>,
    /// Whether some staged files are not among `writes`.
    is_partial: bool,
    pub problems: Vec<Diagnostic>,
}

struct Amendment<'a> {
    /// For each entry of the old manifest, whether it stays as it is.
    stays: Vec<bool>,
    /// The entries that are new or differ.
    fresh: BTreeMap<&'a str, &'a Digest>,
    days: Days,
}

impl<'a> Plan<'a> {
    /// `wanted` are all the outputs of the work that succeeded, and `writes` those of them that differ.
    ///
    /// `spared` is given when some work failed, and accepts the old outputs that may be that work's.
    pub fn new(
        folder: &'a Folder,
        wanted: impl Iterator<Item = &'a Record>,
        days: Days,
        mut writes: Vec<Change>,
        spared: Option<&dyn Fn(&str) -> bool>,
    ) -> Plan<'a> {
        writes.sort_by(|a, b| a.path.cmp(&b.path));
        writes.dedup_by(|a, b| a.path == b.path);
        let mut plan =
            Plan { folder, manifest: None, writes, removals: vec![], is_partial: spared.is_some(), problems: vec![] };
        let is_spared = |output: &str| spared.is_some_and(|spared| spared(output));
        let mut amendment = plan.amend(wanted, days);
        if let ManifestState::NotUsed(tops) = folder.manifest_state {
            let mut orphans = Vec::new();
            folder.marked_below("", tops, &|file| amendment.fresh.contains_key(file) || is_spared(file), &mut orphans);
            plan.removals.extend(orphans.into_iter().map(|path| Change { path, drift: Drift::Orphaned, texts: None }));
        } else {
            let (old, Amendment { stays, fresh, days }) = (&folder.manifest, &mut amendment);
            let unwanted = old.entries().zip(stays).filter(|((path, _), stays)| !**stays && !fresh.contains_key(path));
            for ((path, digest), stays) in unwanted {
                *stays = is_spared(path);
                if *stays {
                    days.extend(old.days.get_key_value(path).map(|(path, day)| (path.clone(), day.clone())));
                } else {
                    plan.orphan(path, digest);
                }
            }
            let differs = !amendment.fresh.is_empty() || amendment.stays.contains(&false) || amendment.days != old.days;
            plan.manifest = (differs || folder.manifest_state != ManifestState::Read).then_some(amendment);
        }
        if let (ManifestState::Unreadable(why), Mode::Write) = (&folder.manifest_state, folder.mode) {
            let problem = Diagnostic::new(Code::OutputConflict, format!("this file {why}"))
                .in_file(folder.show(folder.manifest_name));
            plan.problems.push(problem.help("choose another output folder, or replace the file with `--force`"));
        }
        plan.confine();
        plan
    }

    fn amend(&mut self, wanted: impl Iterator<Item = &'a Record>, days: Days) -> Amendment<'a> {
        let old = &self.folder.manifest.outputs;
        let (mut stays, mut fresh, mut clashes) = (vec![false; old.len()], BTreeMap::new(), BTreeSet::new());
        for Record { path, digest, .. } in wanted {
            match old.get_full(path) {
                Some((at, _, recorded)) if recorded.0 == *digest => stays[at] = true,
                _ => clashes.extend(
                    fresh.insert(path.as_str(), digest).filter(|other| *other != digest).map(|_| path.as_str()),
                ),
            }
        }
        clashes.extend(fresh.keys().filter(|path| old.get_index_of(**path).is_some_and(|at| stays[at])));
        self.problems.extend(clashes.into_iter().map(|path| {
            let problem = Diagnostic::new(Code::InvalidId, "two different sources would both be written here");
            problem.in_file(self.folder.show(path)).help("rename one of them")
        }));
        Amendment { stays, fresh, days }
    }

    fn orphan(&mut self, path: &str, digest: &Digest) {
        let change = |drift| Change { path: path.to_owned(), drift, texts: None };
        match self.folder.look(path) {
            Ok(Found::Nothing | Found::Other) => {}
            Ok(Found::File(Contents { bytes, .. })) => {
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
            } else if real
                .ancestors()
                .any(|above| above.is_file() && !self.removals.iter().any(|it| folder.on_disk.join(&it.path) == above))
            {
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

    /// Carries out a plan that wants no outputs, then removes the manifest too. It writes nothing, since the disk may
    /// be full.
    pub fn dissolve(&self) -> Result<Vec<String>, Diagnostic> {
        self.remove()?;
        let (folder, name) = (self.folder, self.folder.manifest_name);
        fs::remove_file(folder.on_disk.join(name))
            .map_err(|error| Diagnostic::io("remove", &folder.on_disk.join(name), error))?;
        let _ = fs::remove_dir(&folder.on_disk);
        Ok(self
            .removals
            .iter()
            .map(|change| change.path.as_str())
            .chain([name])
            .map(|path| folder.show(path))
            .collect())
    }

    fn remove(&self) -> Result<(), Diagnostic> {
        let folder = self.folder;
        for Change { path, .. } in &self.removals {
            let file = folder.on_disk.join(path);
            fs::remove_file(&file).map_err(|error| Diagnostic::io("remove", &file, error))?;
            let parents = file.ancestors().skip(1).take_while(|parent| *parent != folder.on_disk);
            let _ = parents.map(fs::remove_dir).find(Result::is_err);
        }
        Ok(())
    }

    pub fn commit(&self) -> Result<(), Diagnostic> {
        let (folder, staging) = (self.folder, self.folder.staging());
        let fresh = || self.manifest.iter().flat_map(|it| &it.fresh).map(|(path, digest)| (*path, *digest));
        if let Some(Amendment { days, .. }) = &self.manifest {
            folder.stage(folder.manifest_name, &manifest::to_bytes(fresh(), days), false)?;
        }
        self.remove()?;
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
        let staged = staging.join(folder.manifest_name);
        match &self.manifest {
            Some(Amendment { stays, days, .. }) if stays.contains(&true) => {
                let staying = folder.manifest.entries().zip(stays).filter(|(_, stays)| **stays).map(|(entry, _)| entry);
                let whole = manifest::to_bytes(staying.chain(fresh()), days);
                durable::write_unsynced(&folder.on_disk.join(folder.manifest_name), &whole)?;
                fs::remove_file(&staged).map_err(|error| Diagnostic::io("remove", &staged, error))
            }
            Some(_) => folder.rename(&staged, folder.manifest_name),
            None => Ok(()),
        }
    }
}
