//! A role's folder as a package: unpacking it safely, its integrity, and compiling it before it is accepted.

use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;

use icu_collator::Collator;
use sha2::{Digest, Sha256};

use crate::command::jobs::Unit;
use crate::diagnostic::{Code, Diagnostic, Error, Result, has_errors};
use crate::output::private::real_path;
use crate::project::{Options, Project};
use crate::source::{Contents, Disk, Entry, Listing, Source, Stamp, path};

const MAX_FILES: usize = 50_000;
const MAX_BYTES: usize = 512 << 20;
const MAX_LEVELS: usize = 64;

fn too_large() -> Diagnostic {
    Diagnostic::new(Code::TooLarge, format!("a package has at most {MAX_FILES} files, {MAX_LEVELS} levels and 512 MiB"))
}

/// Writes a tree into a new folder. Symlinks are made last, so that nothing is written through one.
pub fn unpack(tree: &dyn Source, into: &Path) -> Result<(), Diagnostic> {
    let (mut folders, mut links, mut files, mut bytes_left) = (vec![String::new()], Vec::new(), 0, MAX_BYTES);
    while let Some(folder) = folders.pop() {
        let failed = |error| Diagnostic::io("unpack", folder.as_ref(), error);
        fs::create_dir_all(into.join(&folder)).map_err(failed)?;
        for (name, entry) in tree.list(&folder).map_err(failed)?.0 {
            let file = path::join(&folder, &name);
            files += 1;
            if !path::descends(&name)
                || name.contains('\\')
                || (cfg!(windows) && name.contains(':'))
                || name.eq_ignore_ascii_case(".git")
            {
                return Err(Diagnostic::new(
                    Code::OutsideRoot,
                    format!("the package holds {file:?}, which is not a plain path"),
                ));
            } else if files > MAX_FILES || file.matches('/').count() > MAX_LEVELS {
                return Err(too_large());
            }
            match entry {
                Entry::Folder => folders.push(file),
                Entry::Link(target) => links.push((file, target)),
                _ => {
                    let contents = tree.read(&file, bytes_left).map_err(failed)?;
                    bytes_left = contents.whole.then(|| bytes_left - contents.bytes.len()).ok_or_else(too_large)?;
                    crate::output::create_new(&into.join(&file), contents.executable)
                        .and_then(|mut it| it.write_all(&contents.bytes))
                        .map_err(failed)?;
                }
            }
        }
    }
    for (file, target) in &links {
        // A link above another could lead that one's creation elsewhere, on a system that ignores letter case.
        let place = into.join(file);
        let is_plain = place.parent().is_some_and(|folder| real_path(folder) == folder);
        let made = if is_plain { symlink(target.as_ref(), &place) } else { Err(io::ErrorKind::AlreadyExists.into()) };
        made.map_err(|error| Diagnostic::io("unpack", file.as_ref(), error))?;
    }
    match links
        .iter()
        .find(|(file, target)| path::is_absolute(target) || !real_path(&into.join(file)).starts_with(into))
    {
        Some((file, _)) => {
            Err(Diagnostic::new(Code::OutsideRoot, format!("`{file}` is a symlink that leads outside the package")))
        }
        None => Ok(()),
    }
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    #[cfg(windows)]
    return match link.with_file_name("").join(target).is_dir() {
        true => std::os::windows::fs::symlink_dir(target, link),
        false => std::os::windows::fs::symlink_file(target, link),
    };
    #[cfg(not(windows))]
    std::os::unix::fs::symlink(target, link)
}

/// One SHA-256 over each file's path, a NUL and its bytes, in the order of JavaScript's `localeCompare`.
pub fn integrity(folder: &Path) -> Result<String, Diagnostic> {
    let (top, mut files, mut entries) = (real_path(folder), Vec::new(), 0);
    let failed = |error: &dyn std::fmt::Display| Diagnostic::io("read", folder, error);
    for entry in ignore::WalkBuilder::new(&top).standard_filters(false).follow_links(true).build() {
        let entry = entry.map_err(|error| failed(&error))?;
        entries += 1;
        if entries > 2 * MAX_FILES {
            return Err(too_large());
        } else if entry.path_is_symlink() && !real_path(entry.path()).starts_with(&top) {
            return Err(failed(&"a symlink leads outside the package"));
        } else if entry.file_type().is_some_and(|kind| kind.is_file()) {
            files.push(path::from_native(entry.path().strip_prefix(&top).unwrap_or(entry.path())));
        }
    }
    let collator = Collator::try_new(<_>::default(), <_>::default()).map_err(|error| failed(&error))?;
    files.sort_by(|a, b| collator.compare(a, b).then(a.cmp(b)));
    let (mut hasher, mut bytes, mut bytes_left) = (Sha256::new(), Vec::new(), 2 * MAX_BYTES);
    for file in files {
        bytes.clear();
        fs::File::open(top.join(&file))
            .and_then(|it| it.take(bytes_left as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| failed(&error))?;
        bytes_left = bytes_left.checked_sub(bytes.len()).ok_or_else(too_large)?;
        [file.as_bytes(), b"\0", &bytes].into_iter().for_each(|part| hasher.update(part));
    }
    Ok(hasher.finalize().iter().fold("sha256-".to_owned(), |hex, byte| format!("{hex}{byte:02x}")))
}

/// Compiles an unpacked role as if it were linked into `root`. `label` stands for its folder in diagnostics.
pub fn compile(folder: &Path, id: &str, label: &str, root: &Path, options: &Options) -> Result<()> {
    let target = path::from_native(folder);
    let tree = WithRole { disk: Disk::new(root), id: id.to_owned(), link: Entry::Link(target.clone()) };
    let (home, allow_paths) = (options.home.clone(), vec![folder.to_owned()]);
    let options = Options { home, allow_paths, global: options.global, no_cache: true, ..Options::default() };
    let project = Project::on(Arc::new(tree), root.to_owned(), options, "package", false)?;
    let compiled = project.query(|r| Unit { home: format!("rolebox/{id}"), day: None }.prompts(r).len());
    let mut errors: Vec<_> = compiled.diagnostics.into_iter().filter(Diagnostic::is_error).collect();
    errors
        .iter_mut()
        .flat_map(|error| error.file.iter_mut().chain([&mut error.message]))
        .for_each(|text| *text = text.replace(&target, label));
    match compiled.value {
        _ if has_errors(&errors) => Err(Error(errors)),
        0 => Err(Diagnostic::new(Code::MissingFile, format!("`{label}` has no `role.yaml`")).into()),
        _ => Ok(()),
    }
}

/// A root whose only role is one symlink.
struct WithRole {
    disk: Disk,
    id: String,
    link: Entry,
}

impl Source for WithRole {
    fn entry(&self, path: &str) -> io::Result<(Entry, Option<Stamp>)> {
        match path::below(path, "rolebox") {
            Some("") => Ok((Entry::Folder, None)),
            Some(name) => Ok((if name == self.id { self.link.clone() } else { Entry::Absent }, None)),
            None => self.disk.entry(path),
        }
    }

    fn list(&self, path: &str) -> io::Result<(Listing, Option<Stamp>)> {
        if path == "rolebox" { Ok((vec![(self.id.clone(), self.link.clone())], None)) } else { self.disk.list(path) }
    }

    fn read(&self, path: &str, limit: usize) -> io::Result<Contents> {
        self.disk.read(path, limit)
    }
}
