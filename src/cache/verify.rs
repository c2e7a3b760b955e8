//! Whether what a trace read still holds.

use std::hash::BuildHasher;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::trace::{Dependency, kind_read};
use crate::db::{Aspect, Key, Proof, World, load};
use crate::source::{Entry, Stamp, path};

/// So many locks that threads seldom want the same one.
const SHARDS: usize = 64;

/// Checks dependencies against the tree as it is now.
pub struct Verifier<'a> {
    world: &'a World,
    /// Whether even a job's own files are asked about more than once.
    overlap: bool,
    seen: [Mutex<FxHashMap<String, Seen>>; SHARDS],
}

/// What has been learnt of one path.
#[derive(Default)]
struct Seen {
    entry: Option<Option<(Entry, Option<Stamp>)>>,
    proofs: Vec<(Aspect, Proof)>,
}

impl<'a> Verifier<'a> {
    pub fn new(world: &'a World, overlap: bool) -> Verifier<'a> {
        Verifier { world, overlap, seen: std::array::from_fn(|_| Mutex::default()) }
    }

    /// Brings the stamps up to date and tells whether any moved, or says what changed.
    ///
    /// Paths below `home` are taken to be of interest to this trace alone.
    pub fn verify(&self, dependencies: &mut [Dependency], home: &str) -> Result<bool, String> {
        let mut restamped = false;
        for dependency in dependencies {
            let is_own = !self.overlap && path::below(&dependency.key.path, home).is_some();
            match if is_own { self.current(dependency, &mut Seen::default()) } else { self.current_shared(dependency) }
            {
                Some(now) if now.fingerprint == dependency.proof.fingerprint => {
                    restamped |= now.stamp != dependency.proof.stamp;
                    dependency.proof = now;
                }
                now => return Err(describe(&dependency.key, now.is_some())),
            }
        }
        Ok(restamped)
    }

    pub fn holds(&self, dependency: &Dependency) -> bool {
        self.current_shared(dependency).is_some_and(|now| now.fingerprint == dependency.proof.fingerprint)
    }

    fn current_shared(&self, dependency: &Dependency) -> Option<Proof> {
        let (path, mut shard) = (&dependency.key.path, self.shard(&dependency.key.path));
        match shard.get_mut(path) {
            Some(seen) => self.current(dependency, seen),
            None => self.current(dependency, shard.entry(path.clone()).or_default()),
        }
    }

    fn shard(&self, path: &str) -> MutexGuard<'_, FxHashMap<String, Seen>> {
        // The middle bits, since the maps go by the low and high ones.
        let nth = (FxBuildHasher.hash_one(path) >> 32) as usize % SHARDS;
        self.seen[nth].lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` if the path is no longer the kind of thing that was read.
    fn current(&self, Dependency { key, proof }: &Dependency, seen: &mut Seen) -> Option<Proof> {
        if !matches!(key.aspect, Aspect::Entry | Aspect::Location) {
            let entry = seen.entry.get_or_insert_with(|| self.world.source.entry(&key.path).ok());
            let (_, stamp) = entry.as_ref().filter(|(entry, _)| *entry == kind_read(key.aspect))?;
            if stamp.is_some() && *stamp == proof.stamp {
                return Some(*proof);
            }
        }
        if !seen.proofs.iter().any(|(aspect, _)| *aspect == key.aspect) {
            seen.proofs.push((key.aspect, load(self.world, key).1));
        }
        seen.proofs.iter().find(|(aspect, _)| *aspect == key.aspect).map(|(_, proof)| *proof)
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
