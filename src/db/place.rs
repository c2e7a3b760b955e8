//! Following paths and symlinks through the database, and confinement.

use std::sync::Arc;

use super::Reader;
use crate::diagnostic::{Code, Diagnostic, Loc};
use crate::source::{Entry, path};

/// As many symlinks as Linux follows in one path.
const MAX_LINKS: u32 = 40;

/// The root's folders that every role shares.
const GLOBAL_LAYER: [&str; 3] = ["skills", "functions", "references"];

/// Where the paths that a file names may lead.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Fence {
    Root,
    /// Anywhere: the user wrote these files.
    Open,
    /// This installed role's folder, and the global layer.
    Package(Arc<str>),
}

/// A file or folder that exists and is within reach.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// The path as reached, through any symlinks. Prompts show this one.
    pub shown: String,
    /// The path with symlinks resolved. Reads and diagnostics use this one.
    pub real: String,
    pub is_folder: bool,
    pub fence: Fence,
}

impl Place {
    pub fn root(fence: Fence) -> Place {
        Place { shown: String::new(), real: String::new(), is_folder: true, fence }
    }

    pub fn name(&self) -> &str {
        path::name(&self.shown)
    }
}

/// Why a path leads to no place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Miss {
    Absent,
    Outside,
    Loop,
    Special,
}

impl Miss {
    /// The diagnostic for `path`. Only the caller knows what an absent one means.
    pub fn diagnostic(self, path: &str) -> Option<Diagnostic> {
        Some(match self {
            Miss::Absent => return None,
            Miss::Outside => {
                Diagnostic::new(Code::OutsideRoot, format!("`{path}` leads outside the root, and was not read"))
                    .help("move the file into the root, or allow its folder with `--allow-path`")
            }
            Miss::Loop => {
                Diagnostic::new(Code::SymlinkLoop, format!("`{path}` is a symlink that leads back to itself"))
                    .help("remove the link")
            }
            Miss::Special => Diagnostic::new(Code::NotText, format!("`{path}` is a device, pipe or socket")),
        })
    }
}

impl Reader<'_> {
    /// Follows a path that a source names, starting at a folder.
    pub fn locate(&mut self, from: &Place, written: &str) -> Result<Place, Miss> {
        let written = written.replace('\\', "/");
        let (real, entry) = self.follow(from.real.clone(), &written, &mut 0)?;
        let plain = written.trim_start_matches("./").trim_end_matches('/');
        let shown = if path::descends(plain) { path::join(&from.shown, plain) } else { real.clone() };
        self.admit(shown, real, entry, &from.fence)
    }

    /// Like `locate`, and reports why at `loc` unless the path is merely absent.
    pub fn locate_at(&mut self, from: &Place, written: &str, loc: &Loc) -> Result<Place, Miss> {
        self.locate(from, written)
            .inspect_err(|miss| self.diagnostics.extend(miss.diagnostic(written).map(|d| d.at(loc))))
    }

    /// The place of a fixed name in a folder, without listing the folder.
    pub fn probe(&mut self, folder: &Place, name: &str) -> Option<Place> {
        let found = self.locate(folder, name);
        self.or_report(found, folder, name)
    }

    /// The place of an entry of a folder's listing.
    pub fn enter(&mut self, folder: &Place, (name, entry): &(String, Entry)) -> Option<Place> {
        let shown = path::join(&folder.shown, name);
        let found = match entry {
            Entry::Link(target) => self
                .follow(folder.real.clone(), target, &mut 1)
                .and_then(|(real, entry)| self.admit(shown, real, entry, &folder.fence)),
            _ => self.admit(shown, path::join(&folder.real, name), entry.clone(), &folder.fence),
        };
        self.or_report(found, folder, name)
    }

    /// The folder called `name` in `folder`.
    pub fn subfolder(&mut self, folder: &Place, name: &str) -> Option<Place> {
        let listing = self.list(folder);
        let at = listing.binary_search_by(|(other, _)| other.as_str().cmp(name)).ok()?;
        self.enter(folder, &listing[at]).filter(|place| place.is_folder)
    }

    /// The file in `folder` with the first of `names` that exists, else with one of them in another letter case.
    pub fn file_named(&mut self, folder: &Place, names: &[&str]) -> Option<Place> {
        let listing = self.list(folder);
        let exact =
            names.iter().filter_map(|name| listing.binary_search_by(|(other, _)| other.as_str().cmp(name)).ok());
        let loose = (0..listing.len()).filter(|&at| names.iter().any(|name| name.eq_ignore_ascii_case(&listing[at].0)));
        let at = exact.chain(loose).find(|&at| listing[at].1 != Entry::Folder)?;
        self.enter(folder, &listing[at]).filter(|place| !place.is_folder)
    }

    fn or_report(&mut self, found: Result<Place, Miss>, folder: &Place, name: &str) -> Option<Place> {
        let report = |miss: &Miss| {
            self.diagnostics.extend(miss.diagnostic(name).map(|d| d.in_file(path::join(&folder.real, name))));
        };
        found.inspect_err(report).ok()
    }

    /// Resolves `written` part by part. An absent part ends the walk there.
    fn follow(&mut self, mut real: String, mut written: &str, links: &mut u32) -> Result<(String, Entry), Miss> {
        let mut entry = Entry::Folder;
        if path::is_absolute(written) {
            let top = written.find('/').map_or(written.len(), |at| at + 1);
            (real, written) = (self.relative(&written[..top]), &written[top..]);
        }
        for part in written.split('/').filter(|part| !matches!(*part, "" | ".")) {
            if entry != Entry::Folder {
                return Ok((real, Entry::Absent));
            }
            let next = match part {
                ".." if real.is_empty() => path::parent(&self.location().root).to_owned(),
                ".." => path::parent(&real).to_owned(),
                _ => path::join(&real, part),
            };
            let next = if path::is_absolute(&next) { self.relative(&next) } else { next };
            if part == ".." || next.is_empty() {
                real = next;
                continue;
            }
            (real, entry) = match self.entry(&next) {
                Entry::Link(_) if *links >= MAX_LINKS => return Err(Miss::Loop),
                Entry::Link(target) => {
                    *links += 1;
                    self.follow(real, target, links)?
                }
                other => (next, other.clone()),
            };
        }
        Ok((real, entry))
    }

    fn relative(&mut self, absolute: &str) -> String {
        path::below(absolute, &self.location().root).unwrap_or(absolute).to_owned()
    }

    /// Confinement comes first, so that a source cannot even learn what exists outside.
    fn admit(&mut self, shown: String, real: String, entry: Entry, fence: &Fence) -> Result<Place, Miss> {
        let under = |folder: &str| path::below(&real, folder).is_some();
        let inside = match fence {
            Fence::Open => true,
            // A CI checkout keeps its credentials in `.git`.
            Fence::Root => under("") && !real.split('/').any(|part| part.eq_ignore_ascii_case(".git")),
            Fence::Package(package) => under(package) || GLOBAL_LAYER.into_iter().any(under),
        };
        if !inside {
            let location = self.location();
            let absolute = if path::is_absolute(&real) { real.clone() } else { path::join(&location.root, &real) };
            if !location.allowed.iter().any(|folder| path::below(&absolute, folder).is_some()) {
                return Err(Miss::Outside);
            }
        }
        match entry {
            Entry::File | Entry::Folder => {
                Ok(Place { shown, real, is_folder: entry == Entry::Folder, fence: fence.clone() })
            }
            Entry::Special => Err(Miss::Special),
            Entry::Absent | Entry::Link(_) => Err(Miss::Absent),
        }
    }
}
