//! What a piece of work read and made, and whether that still holds.

use std::sync::{PoisonError, RwLock};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::db::{Aspect, Db, Fact, Fingerprint, Input, Key, Proof, World, load};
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

fn kind_read(aspect: Aspect) -> Entry {
    if aspect == Aspect::Listing { Entry::Folder } else { Entry::File }
}

/// Checks dependencies against the tree as it is now.
pub struct Verifier<'a> {
    world: &'a World,
    /// The current proofs of what many traces read.
    shared: RwLock<FxHashMap<Key, Option<Proof>>>,
}

impl<'a> Verifier<'a> {
    pub fn new(world: &'a World) -> Verifier<'a> {
        Verifier { world, shared: RwLock::default() }
    }

    /// Brings the stamps up to date and tells whether any moved, or says what changed.
    ///
    /// Paths below `home` are taken to be of interest to this trace alone.
    pub fn verify(&self, dependencies: &mut [Dependency], home: &str) -> Result<bool, String> {
        let mut restamped = false;
        for dependency in dependencies {
            let is_own = path::below(&dependency.key.path, home).is_some();
            match if is_own { self.current(dependency) } else { self.current_shared(dependency) } {
                Some(now) if now.fingerprint == dependency.proof.fingerprint => {
                    restamped |= now.stamp != dependency.proof.stamp;
                    dependency.proof = now;
                }
                now => return Err(describe(&dependency.key, now.is_some())),
            }
        }
        Ok(restamped)
    }

    /// For a dependency that other traces may share.
    pub fn holds(&self, dependency: &Dependency) -> bool {
        self.current_shared(dependency).is_some_and(|now| now.fingerprint == dependency.proof.fingerprint)
    }

    fn current_shared(&self, dependency: &Dependency) -> Option<Proof> {
        if let Some(proof) = self.shared.read().unwrap_or_else(PoisonError::into_inner).get(&dependency.key) {
            return *proof;
        }
        let proof = self.current(dependency);
        self.shared.write().unwrap_or_else(PoisonError::into_inner).insert(dependency.key.clone(), proof);
        proof
    }

    /// `None` if the path is no longer the kind of thing that was read.
    fn current(&self, Dependency { key, proof }: &Dependency) -> Option<Proof> {
        if !matches!(key.aspect, Aspect::Entry | Aspect::Location) {
            let (_, stamp) =
                self.world.source.entry(&key.path).ok().filter(|(entry, _)| *entry == kind_read(key.aspect))?;
            if stamp.is_some() && stamp == proof.stamp {
                return Some(*proof);
            }
        }
        Some(load(self.world, key).1)
    }
}

fn describe(Key { path, aspect }: &Key, still_there: bool) -> String {
    match aspect {
        _ if !still_there => format!("`{path}` is gone"),
        Aspect::Location => "the root, or what is allowed outside it, moved".to_owned(),
        Aspect::Entry => format!("`{path}` was added, removed or replaced"),
        Aspect::Listing => format!("the entries of `{path}/` changed"),
        _ => format!("`{path}` changed"),
    }
}
