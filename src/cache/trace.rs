//! What a piece of work read and made.

use serde::{Deserialize, Serialize};

use crate::db::{Aspect, Db, Fact, Fingerprint, Input, Key, Proof};
use crate::diagnostic::Diagnostic;
use crate::output::Record;
use crate::source::{Entry, path};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    /// Digests whatever else the work depends on, such as options.
    pub context: Fingerprint,
    /// Sorted by path.
    pub dependencies: Vec<Dependency>,
    pub outputs: Vec<Record>,
    pub diagnostics: Vec<Diagnostic>,
    /// What the work tells its caller besides its outputs, encoded.
    pub summary: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dependency {
    pub key: Key,
    pub proof: Proof,
}

impl Dependency {
    /// A query's reads, less each entry that another of them vouches for.
    pub fn of(db: &dyn Db, reads: &[Input]) -> Vec<Dependency> {
        let mut reads: Vec<(&Key, Input)> = reads.iter().map(|input| (input.key(db), *input)).collect();
        reads.sort_unstable_by_key(|(key, _)| *key);
        let listing = |folder: &str| {
            let at = reads
                .binary_search_by(|(key, _)| (key.path.as_str(), key.aspect).cmp(&(folder, Aspect::Listing)))
                .ok()?;
            if let Fact::Listing(listing) = reads[at].1.fact(db) { Some(listing) } else { None }
        };
        let is_implied = |at: usize, key: &Key, input: Input| {
            let Fact::Entry(entry) = input.fact(db) else { return false };
            let is_read_too =
                reads.get(at + 1).is_some_and(|(next, _)| next.path == key.path && kind_read(next.aspect) == *entry);
            is_read_too
                || listing(path::parent(&key.path)).is_some_and(|listing| {
                    let found = listing.binary_search_by_key(&path::name(&key.path), |(name, _)| name);
                    *entry == found.map_or(Entry::Absent, |at| listing[at].1.clone())
                })
        };
        let needed = reads.iter().enumerate().filter(|(at, (key, input))| !is_implied(*at, key, *input));
        needed.map(|(_, (key, input))| Dependency { key: (*key).clone(), proof: input.proof(db) }).collect()
    }
}

pub(super) fn kind_read(aspect: Aspect) -> Entry {
    if aspect == Aspect::Listing { Entry::Folder } else { Entry::File }
}
