//! A tree without the files that builds wrote into it, so that an output is never a source.

use std::io;
use std::sync::{Arc, LazyLock, OnceLock};

use rustc_hash::FxHashSet;

use super::{Contents, Entry, Listing, Source, Stamp, path};

type Files = LazyLock<FxHashSet<String>, Box<dyn FnOnce() -> FxHashSet<String> + Send>>;

pub struct WithoutGenerated {
    inner: Arc<dyn Source>,
    folders: OnceLock<Vec<(String, Files)>>,
}

impl WithoutGenerated {
    pub fn new(inner: Arc<dyn Source>) -> WithoutGenerated {
        WithoutGenerated { inner, folders: OnceLock::new() }
    }

    /// Names the output folders, each with a function that lists its outputs. That runs only if a source is sought there.
    pub fn hide<F>(&self, folders: impl IntoIterator<Item = (String, F)>)
    where
        F: FnOnce() -> FxHashSet<String> + Send + 'static,
    {
        self.folders
            .get_or_init(|| folders.into_iter().map(|(path, list)| (path, Files::new(Box::new(list)))).collect());
    }

    fn folders_holding<'a>(&'a self, path: &'a str) -> impl Iterator<Item = (&'a str, &'a Files)> {
        let folders = self.folders.get().into_iter().flatten();
        folders.filter_map(move |(folder, files)| Some((path::below(path, folder)?, files)))
    }

    fn is_generated(&self, path: &str, entry: &Entry) -> bool {
        *entry == Entry::File && self.folders_holding(path).any(|(rest, files)| files.contains(rest))
    }

    /// What is hidden in a folder can change while its stamp stays the same.
    fn may_hide_in(&self, folder: &str) -> bool {
        self.folders_holding(folder).next().is_some()
    }
}

impl Source for WithoutGenerated {
    fn entry(&self, path: &str) -> io::Result<(Entry, Option<Stamp>)> {
        Ok(match self.inner.entry(path)? {
            (entry, _) if self.is_generated(path, &entry) => (Entry::Absent, None),
            (Entry::Folder, _) if self.may_hide_in(path) => (Entry::Folder, None),
            found => found,
        })
    }

    fn list(&self, path: &str) -> io::Result<(Listing, Option<Stamp>)> {
        let (mut listing, stamp) = self.inner.list(path)?;
        if !self.may_hide_in(path) {
            return Ok((listing, stamp));
        }
        listing.retain(|(name, entry)| !self.is_generated(&path::join(path, name), entry));
        Ok((listing, None))
    }

    fn read(&self, path: &str, limit: usize) -> io::Result<Contents> {
        self.inner.read(path, limit)
    }
}
