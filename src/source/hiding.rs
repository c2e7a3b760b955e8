//! A tree with some paths hidden, such as what builds wrote into it, so that an output is never a source.

use std::io;
use std::sync::{Arc, LazyLock, PoisonError, RwLock};

use rustc_hash::FxHashSet;

use super::{Contents, Entry, Listing, Source, Stamp, path};

type Files = LazyLock<FxHashSet<String>, Box<dyn FnOnce() -> FxHashSet<String> + Send>>;

pub struct Hiding {
    inner: Arc<dyn Source>,
    folders: RwLock<Vec<(String, Files)>>,
}

impl Hiding {
    pub fn new(inner: Arc<dyn Source>) -> Hiding {
        Hiding { inner, folders: RwLock::default() }
    }

    /// Names some folders, each with a function that lists what to hide in it. That runs only if something is sought
    /// there.
    pub fn hide<F>(&self, folders: impl IntoIterator<Item = (String, F)>)
    where
        F: FnOnce() -> FxHashSet<String> + Send + 'static,
    {
        *self.folders.write().unwrap_or_else(PoisonError::into_inner) =
            folders.into_iter().map(|(path, list)| (path, Files::new(Box::new(list)))).collect();
    }

    /// Whether `test` accepts some folder's hidden paths, with the rest of a path in that folder.
    fn in_folders(&self, path: &str, test: impl Fn(&Files, &str) -> bool) -> bool {
        let folders = self.folders.read().unwrap_or_else(PoisonError::into_inner);
        folders.iter().any(|(folder, files)| path::below(path, folder).is_some_and(|rest| test(files, rest)))
    }

    fn is_hidden(&self, path: &str) -> bool {
        self.in_folders(path, |files, rest| files.contains(rest))
    }

    /// What is hidden in a folder can change while its stamp stays the same.
    fn may_hide_in(&self, folder: &str) -> bool {
        self.in_folders(folder, |_, _| true)
    }
}

impl Source for Hiding {
    fn entry(&self, path: &str) -> io::Result<(Entry, Option<Stamp>)> {
        Ok(match self.inner.entry(path)? {
            _ if self.is_hidden(path) => (Entry::Absent, None),
            (Entry::Folder, _) if self.may_hide_in(path) => (Entry::Folder, None),
            found => found,
        })
    }

    fn list(&self, path: &str) -> io::Result<(Listing, Option<Stamp>)> {
        let (mut listing, stamp) = self.inner.list(path)?;
        if !self.may_hide_in(path) {
            return Ok((listing, stamp));
        }
        listing.retain(|(name, _)| !self.is_hidden(&path::join(path, name)));
        Ok((listing, None))
    }

    fn read(&self, path: &str, limit: usize) -> io::Result<Contents> {
        self.inner.read(path, limit)
    }
}
