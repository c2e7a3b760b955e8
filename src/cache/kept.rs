//! Traces kept in memory by a process that is told of every change, and so need not check them.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Dependency, Trace, Verifier};
use crate::db::Aspect;
use crate::source::{Touch, path};

#[derive(Default)]
pub struct Kept {
    scopes: FxHashMap<String, Scope>,
}

struct Scope {
    /// The folder that the outputs are in.
    folder: Option<String>,
    traces: FxHashMap<String, KeptTrace>,
}

pub struct KeptTrace {
    pub trace: Arc<Trace>,
    /// Whether it has to be checked like one from the disk.
    pub is_in_doubt: bool,
}

impl Kept {
    pub fn take(&mut self, scope: &str) -> Option<FxHashMap<String, KeptTrace>> {
        self.scopes.remove(scope).map(|scope| scope.traces)
    }

    pub fn put(&mut self, scope: &str, folder: Option<&str>, traces: FxHashMap<String, KeptTrace>) {
        self.scopes.insert(scope.to_owned(), Scope { folder: folder.map(str::to_owned), traces });
    }

    /// Puts in doubt each trace that a change reaches.
    pub fn doubt(&mut self, touch: &Touch, verifier: &Verifier) {
        for Scope { folder, traces } in self.scopes.values_mut() {
            let in_folder = folder.as_deref().and_then(|folder| within(touch, folder));
            for KeptTrace { trace, is_in_doubt } in traces.values_mut() {
                let has_output = |touch: &Touch| trace.outputs.iter().any(|output| touch.covers(&output.path));
                let is_stale = |path| touched(&trace.dependencies, touch, path).any(|it| !verifier.holds(it));
                *is_in_doubt |= in_folder.as_ref().is_some_and(has_output) || touch.path().is_none_or(is_stale);
            }
        }
    }
}

/// A touch as seen from inside a folder.
fn within(touch: &Touch, folder: &str) -> Option<Touch> {
    match touch {
        Touch::File(file) => path::below(file, folder).map(|file| Touch::File(file.to_owned())),
        Touch::Folder(below) if !touch.covers(folder) => {
            path::below(below, folder).map(|it| Touch::Folder(it.to_owned()))
        }
        _ => Some(Touch::Everything),
    }
}

fn touched<'a>(sorted: &'a [Dependency], touch: &'a Touch, path: &'a str) -> impl Iterator<Item = &'a Dependency> {
    let from = |path: &str| sorted[sorted.partition_point(|it| it.key.path.as_str() < path)..].iter();
    let parent = path::parent(path);
    let listing =
        from(parent).take_while(move |it| it.key.path == parent).filter(|it| it.key.aspect == Aspect::Listing);
    from(path)
        .take_while(move |it| it.key.path.starts_with(path))
        .filter(|it| touch.covers(&it.key.path))
        .chain(listing)
}
