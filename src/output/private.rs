//! `.rolebox/`, and keeping every write inside the root.

use std::fs::{self, File};
use std::path::{Component, Path, PathBuf};

use crate::diagnostic::{Code, Diagnostic};
use crate::source::path;

pub const PRIVATE: &str = ".rolebox";

/// An absolute path with `..` and symlinks resolved, whether or not its last parts exist.
pub fn real_path(path: &Path) -> PathBuf {
    resolve(PathBuf::new(), path, &mut 0)
}

/// Goes on from a path that is already `real`.
fn resolve(mut real: PathBuf, path: &Path, links: &mut usize) -> PathBuf {
    const MAX_LINKS: usize = 40;
    for part in path.components() {
        match part {
            Component::ParentDir => drop(real.pop()),
            Component::CurDir => {}
            part => real.push(part),
        }
        if let (Component::Normal(_), true) = (part, *links < MAX_LINKS)
            && let Ok(target) = fs::read_link(&real)
        {
            *links += 1;
            real.pop();
            real = resolve(real, &target, links);
        }
    }
    real
}

/// `path` from the root, or absolute if it lies outside.
pub fn from_root(root: &Path, path: &Path) -> String {
    path::from_native(path.strip_prefix(root).unwrap_or(path))
}

/// Where a write to `written` would land, from the root. An error if that is outside it, or in `.git`.
pub fn confine(root: &Path, written: &str) -> Result<String, Diagnostic> {
    let real = from_root(root, &resolve(root.to_owned(), written.as_ref(), &mut 0));
    if path::is_absolute(&real) || real.split('/').any(|part| part.eq_ignore_ascii_case(".git")) {
        let problem = Diagnostic::new(
            Code::OutsideRoot,
            format!("`{written}` leads outside the root, so nothing is written there"),
        );
        return Err(problem.help("only `--out` may point elsewhere"));
    }
    Ok(real)
}

/// The place of `name` in `.rolebox/`, which is made if need be and ignores itself in git.
pub fn prepare(root: &Path, name: &str) -> Result<PathBuf, Diagnostic> {
    let place = root.join(confine(root, &path::join(PRIVATE, name))?);
    let ignore = root.join(PRIVATE).join(".gitignore");
    if ignore.symlink_metadata().is_err() {
        let folder = root.join(confine(root, PRIVATE)?);
        let made = fs::create_dir_all(&folder).and_then(|()| fs::write(ignore, "*\n"));
        made.map_err(|error| Diagnostic::io("create", &folder, error))?;
    }
    Ok(place)
}

/// Takes the named lock in `.rolebox/`.
pub fn lock(root: &Path, name: &str) -> Result<File, Diagnostic> {
    lock_at(&prepare(root, name)?)
}

/// Waits until no other process holds the lock. It is released when the file is dropped or the process ends.
pub fn lock_at(path: &Path) -> Result<File, Diagnostic> {
    let file = File::options().write(true).create(true).truncate(false).open(path);
    file.and_then(|file| file.lock().map(|()| file)).map_err(|error| Diagnostic::io("lock", path, error))
}
