//! `/`-separated paths as text.

use std::path::Path;

pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() || folder.ends_with('/') { [folder, name].concat() } else { [folder, "/", name].concat() }
}

/// The folder that holds `path`. The top of a file system is its own parent.
pub fn parent(path: &str) -> &str {
    match path.rfind('/') {
        Some(at) if is_absolute(path) && path.find('/') == Some(at) => &path[..=at],
        Some(at) => &path[..at],
        None => "",
    }
}

pub fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn is_absolute(path: &str) -> bool {
    path.starts_with('/') || Path::new(path).is_absolute()
}

/// `path` relative to `folder`, if it is that folder or lies below it.
pub fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder)?;
    match rest {
        _ if folder.is_empty() => (!is_absolute(path)).then_some(path),
        _ if rest.is_empty() || folder.ends_with('/') => Some(rest),
        _ => rest.strip_prefix('/'),
    }
}

/// Whether `path` only ever goes down from where it starts.
pub fn descends(path: &str) -> bool {
    !is_absolute(path) && path.split(['/', '\\']).all(|part| !matches!(part, "" | "." | ".."))
}

/// `name` without its `.md`, in any letter case.
pub fn markdown_stem(name: &str) -> Option<&str> {
    let (stem, extension) = name.rsplit_once('.')?;
    extension.eq_ignore_ascii_case("md").then_some(stem)
}

/// Whether `name` ends in a dot and one of these, in any letter case.
pub fn has_extension(name: &str, extensions: &[&str]) -> bool {
    name.rsplit_once('.').is_some_and(|(_, found)| extensions.iter().any(|it| it.eq_ignore_ascii_case(found)))
}

pub fn from_native(path: &Path) -> String {
    let text = path.to_string_lossy();
    if cfg!(windows) { text.trim_start_matches(r"\\?\").replace('\\', "/") } else { text.into_owned() }
}
