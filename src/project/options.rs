//! How to open a root, and which root that is.

use std::path::{Path, PathBuf};

use jiff::civil::Date;

use super::{Home, nearest_root};
use crate::diagnostic::{Diagnostic, Result};
use crate::output::private::real_path;
use crate::source::git::Repository;
use crate::syntax::env;

/// How to open a root. The default reads nothing outside it.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The root. Without one, it is sought from the current folder up, and is else the user's folder.
    pub root: Option<PathBuf>,
    /// The user's folders, if they may be used.
    pub home: Option<Home>,
    /// Adds the user's skills, functions and references below the root's own.
    pub global: bool,
    /// Folders outside the root that sources may name.
    pub allow_paths: Vec<PathBuf>,
    /// The names that `{env:NAME}` may use, each with its value if it is set.
    pub env: env::Allowed,
    /// Puts absolute paths in prompts.
    pub absolute_paths: bool,
    /// The day whose notes workspaces hold. Without one, today in the local zone.
    pub date: Option<Date>,
    /// Neither reads nor writes the cache on disk.
    pub no_cache: bool,
    /// Takes warnings for errors.
    pub strict: bool,
    /// Keeps the name of each query that runs, for [`crate::Project::queries_run`].
    pub log_queries: bool,
}

impl Options {
    pub(crate) fn today(&self) -> Date {
        self.date.unwrap_or_else(|| jiff::ZonedDateTime::now().date())
    }

    /// The root's path from the top of its git repository, or nothing.
    pub(crate) fn root_in_repository(&self) -> String {
        find_root(self).and_then(|root| Repository::around(&root)).map(|it| it.prefix).unwrap_or_default()
    }
}

pub fn find_root(options: &Options) -> Result<PathBuf, Diagnostic> {
    if let Some(root) = &options.root {
        let real = root.read_dir().and_then(|_| std::path::absolute(root));
        return real.map(|path| real_path(&path)).map_err(|error| Diagnostic::io("open the root", root, error));
    }
    let current =
        std::env::current_dir().map_err(|error| Diagnostic::io("find the current folder", Path::new("."), error))?;
    let users = || options.home.as_ref().map(|home| real_path(&home.user_folder()));
    Ok(nearest_root(&current).map(Path::to_owned).or_else(users).unwrap_or(current))
}
