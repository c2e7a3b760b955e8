//! An output folder: what it holds now, and the staging of what it should hold.
//!
//! New files go to a staging folder inside it. They move into place only when the whole build has succeeded.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashSet;

use super::manifest::{self, Manifest, Manifests, is_same};
use super::{Artifact, Change, Drift, Record, durable};
use crate::diagnostic::{Code, Diagnostic};
use crate::source::text::decode;
use crate::source::{Contents, Disk, Entry, Source, path};

pub const STAGING: &str = ".rolebox-staging";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Write,
    /// Also replaces and removes files that someone else wrote or edited.
    Force,
    Check,
}

/// How a folder tells our files from other people's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ownership {
    /// The file of this name lists them.
    Manifest(&'static str),
    /// Each has `OWNERSHIP_MARK` in its first line. Unlike a manifest, that cannot conflict in a merge.
    /// Folders other than these may hold another root's.
    Marked(&'static [&'static str]),
}

pub const OWNERSHIP_MARK: &str = "Written by `rolebox test --update`.";

pub struct Folder {
    /// From the root, or absolute if it lies outside.
    pub shown: String,
    pub(super) on_disk: PathBuf,
    pub(super) manifest_name: &'static str,
    pub mode: Mode,
    /// The tree to compare with. Writes always go to the disk.
    tree: Arc<dyn Source>,
    pub manifest: Arc<Manifest>,
    pub(super) manifest_state: ManifestState,
    pub(super) existed: bool,
    /// Whether it stays even if nothing came of it. A watcher would take its removal for a change.
    pub lingers: bool,
    /// Two jobs may both make a file that they share.
    staged: Mutex<FxHashSet<String>>,
}

#[derive(PartialEq)]
pub(super) enum ManifestState {
    Absent,
    Read,
    /// The folder has marked files instead.
    NotUsed(&'static [&'static str]),
    Unreadable(String),
}

/// What is at an output's path.
pub(super) enum Found {
    Nothing,
    File(Contents),
    /// A folder, symlink or device.
    Other,
}

impl Folder {
    pub fn open(
        tree: Arc<dyn Source>,
        root: &Path,
        shown: String,
        ownership: Ownership,
        mode: Mode,
        manifests: &Manifests,
    ) -> Result<Folder, Diagnostic> {
        let existed = !matches!(tree.entry(&shown), Ok((Entry::Absent, _)));
        let manifest_name = if let Ownership::Manifest(name) = ownership { name } else { "manifest.json" };
        let (on_disk, manifest) = (root.join(&shown), Arc::default());
        let mut folder = Folder {
            shown,
            on_disk,
            manifest_name,
            mode,
            tree,
            manifest,
            manifest_state: ManifestState::Absent,
            existed,
            lingers: false,
            staged: Mutex::default(),
        };
        match folder.look(manifest_name)? {
            _ if let Ownership::Marked(tops) = ownership => folder.manifest_state = ManifestState::NotUsed(tops),
            Found::Nothing => {}
            // Outputs are not synced, so a power cut can leave an empty file.
            Found::File(Contents { bytes, .. }) if bytes.is_empty() => {}
            Found::File(Contents { bytes, .. }) => match manifests.parse(&folder.shown, bytes) {
                Ok(manifest) => (folder.manifest, folder.manifest_state) = (manifest, ManifestState::Read),
                Err(why) => folder.manifest_state = ManifestState::Unreadable(why),
            },
            Found::Other => folder.manifest_state = ManifestState::Unreadable("is not a regular file".to_owned()),
        }
        if mode != Mode::Check && existed {
            folder.recover()?;
        }
        Ok(folder)
    }

    /// The outputs that the manifest in a folder of the disk lists, with those of a build that was cut short.
    pub fn listed(folder: &Path, manifest_name: &str) -> impl Iterator<Item = String> + use<> {
        let manifests =
            [manifest_name.to_owned(), path::join(STAGING, manifest_name)].map(|name| read_manifest(folder, &name));
        manifests.into_iter().flatten().flat_map(|manifest| manifest.outputs.into_keys())
    }

    /// A build stages a manifest before it moves anything. If it was killed, that tells which files are its own.
    fn recover(&mut self) -> Result<(), Diagnostic> {
        let staging = self.staging();
        if staging.symlink_metadata().is_err() {
            return Ok(());
        }
        if let Some(pending) = read_manifest(&staging, self.manifest_name) {
            for (path, digest) in pending.outputs {
                if self.manifest.outputs.get(&path) != Some(&digest)
                    && matches!(self.look(&path)?, Found::File(Contents { bytes, .. }) if is_same(&bytes, &digest.0))
                {
                    Arc::make_mut(&mut self.manifest).outputs.insert(path, digest);
                }
            }
            let bytes = manifest::to_bytes(self.manifest.entries(), &self.manifest.days);
            durable::write_unsynced(&self.on_disk.join(self.manifest_name), &bytes)?;
            self.manifest_state = ManifestState::Read;
        }
        fs::remove_dir_all(&staging).map_err(|error| Diagnostic::io("remove", &staging, error))
    }

    pub fn has_manifest(&self) -> bool {
        self.manifest_state == ManifestState::Read
    }

    pub fn show(&self, output: &str) -> String {
        path::join(&self.shown, output)
    }

    pub(super) fn staging(&self) -> PathBuf {
        self.on_disk.join(STAGING)
    }

    pub(super) fn look(&self, output: &str) -> Result<Found, Diagnostic> {
        let path = self.show(output);
        let read = || match self.tree.entry(&path)?.0 {
            Entry::Absent => Ok(Found::Nothing),
            Entry::File => self.tree.read(&path, usize::MAX).map(Found::File),
            _ => Ok(Found::Other),
        };
        if self.existed {
            read().map_err(|error: io::Error| Diagnostic::io("read", Path::new(&path), error))
        } else {
            Ok(Found::Nothing)
        }
    }

    /// The marked files at any depth below a folder, other than those that are `wanted`. At the top, only the folders
    /// in `tops` are entered.
    pub(super) fn marked_below(
        &self,
        folder: &str,
        tops: &[&str],
        wanted: &dyn Fn(&str) -> bool,
        found: &mut Vec<String>,
    ) {
        let listing =
            self.tree.list(self.show(folder).trim_end_matches('/')).map(|(listing, _)| listing).unwrap_or_default();
        for (name, entry) in listing.iter().filter(|(name, _)| !name.starts_with('.')) {
            let output = path::join(folder, name);
            let has_mark =
                |start: Vec<u8>| decode(&start).0.lines().next().is_some_and(|line| line.contains(OWNERSHIP_MARK));
            match entry {
                Entry::Folder if !folder.is_empty() || tops.contains(&name.as_str()) => {
                    self.marked_below(&output, tops, wanted, found)
                }
                Entry::File
                    if !wanted(&output)
                        && self.tree.read(&self.show(&output), 128).is_ok_and(|it| has_mark(it.bytes)) =>
                {
                    found.push(output)
                }
                _ => {}
            }
        }
    }

    /// Whether the file still holds what was recorded. Brings the record's stamp up to date.
    pub fn holds(&self, record: &mut Record) -> bool {
        if record.stamp.is_some()
            && self.tree.entry(&self.show(&record.path)).is_ok_and(|(_, stamp)| stamp == record.stamp)
        {
            return true;
        }
        let Ok(Found::File(found)) = self.look(&record.path) else { return false };
        record.stamp = found.stamp;
        record.is_held_by(&found, None)
    }

    /// Compares an artifact with the file in its place, and stages it if they differ.
    pub fn offer(&self, artifact: Artifact) -> Result<(Record, Option<Change>), Diagnostic> {
        let Artifact { path, bytes, digest, executable } = artifact;
        let record = Record { path: path.clone(), digest, executable, stamp: None };
        let is_listed_below =
            || self.manifest.entries().any(|(listed, _)| listed != path && path::below(listed, &path).is_some());
        let (drift, old) = match (self.look(&path)?, self.manifest.digest(&path)) {
            (Found::File(old), _) if record.is_held_by(&old, Some(&bytes)) => {
                return Ok((Record { stamp: old.stamp, ..record }, None));
            }
            (Found::Nothing, _) => (Drift::Missing, Vec::new()),
            (Found::File(old), Some(recorded)) if is_same(&old.bytes, recorded) => (Drift::Outdated, old.bytes),
            (Found::File(old), _) if matches!(self.manifest_state, ManifestState::NotUsed(_)) => {
                (Drift::Outdated, old.bytes)
            }
            (Found::File(old), Some(_)) => (Drift::Edited, old.bytes),
            (Found::File(old), None) => (Drift::Foreign, old.bytes),
            (Found::Other, _) if is_listed_below() => (Drift::Outdated, Vec::new()),
            (Found::Other, _) => (Drift::Foreign, Vec::new()),
        };
        let text = |bytes: &[u8]| decode(bytes).0.into_owned();
        let texts = (self.mode == Mode::Check && drift != Drift::Missing).then(|| (text(&old), text(&bytes)));
        if self.mode != Mode::Check && self.staged.lock().is_ok_and(|mut staged| staged.insert(path.clone())) {
            self.stage(&path, &bytes, executable)?;
        }
        Ok((record, Some(Change { path, drift, texts })))
    }

    pub(super) fn stage(&self, output: &str, bytes: &[u8], executable: bool) -> Result<(), Diagnostic> {
        let file = self.staging().join(output);
        let written = with_parent(&file, || create_new(&file, executable)).and_then(|mut file| file.write_all(bytes));
        written.map_err(|error| Diagnostic::io("write in", &self.on_disk, error).in_file(self.show(output)))
    }

    pub(super) fn rename(&self, from: &Path, output: &str) -> Result<(), Diagnostic> {
        let to = self.on_disk.join(output);
        with_parent(&to, || fs::rename(from, &to)).map_err(|error| Diagnostic::io("write", &to, error))
    }

    /// Why a change may not be made, if it would destroy someone's work.
    pub fn conflict(&self, change: &Change) -> Option<Diagnostic> {
        let message = match change.drift {
            Drift::Edited => "this output was edited after it was built",
            Drift::Foreign => "this file is where an output belongs, and rolebox did not write it",
            _ => return None,
        };
        let problem = Diagnostic::new(Code::OutputConflict, message).in_file(self.show(&change.path));
        (self.mode == Mode::Write)
            .then(|| problem.help("move your text into the sources or another file; `--force` discards it"))
    }
}

impl Drop for Folder {
    /// Whatever was staged and not moved is of no use, unless a manifest among it records a build that failed midway.
    fn drop(&mut self) {
        if self.mode != Mode::Check && !self.staging().join(self.manifest_name).exists() {
            let _ = fs::remove_dir_all(self.staging());
            if !self.existed && !self.lingers {
                let _ = fs::remove_dir(&self.on_disk);
            }
        }
    }
}

fn read_manifest(folder: &Path, name: &str) -> Option<Manifest> {
    let disk = Disk::new(folder);
    disk.entry(name).ok().filter(|(entry, _)| *entry == Entry::File)?;
    Manifest::parse(&disk.read(name, usize::MAX).ok()?.bytes).ok()
}

/// Runs `act`, and again after making the file's folder if that was missing.
fn with_parent<T>(file: &Path, act: impl Fn() -> io::Result<T>) -> io::Result<T> {
    match (act(), file.parent()) {
        (Err(error), Some(parent)) if error.kind() == ErrorKind::NotFound => {
            fs::create_dir_all(parent).and_then(|()| act())
        }
        (result, _) => result,
    }
}

pub fn create_new(file: &Path, executable: bool) -> io::Result<fs::File> {
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if executable { 0o777 } else { 0o666 });
    #[cfg(not(unix))]
    let _ = executable;
    options.write(true).create_new(true).open(file)
}
