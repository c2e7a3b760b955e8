//! The salsa database. Files, listings and absent paths are inputs, loaded when a query first asks for them.

mod fact;
mod place;
mod reader;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use rustc_hash::FxHashMap;
use salsa::Setter;

use crate::source::{Source, Touch, path};
pub use fact::{Aspect, Fact, Fingerprint, Key, Proof, fingerprint, load};
pub use place::{Fence, Miss, Place};
pub use reader::{Reader, Traced};

/// What an input and the memos that rest on it take, besides its text.
const BYTES_PER_INPUT: usize = 2048;

/// Everything outside the database. It is fixed for the database's life, but for the contents of `source`.
#[derive(Clone)]
pub struct World {
    pub source: Arc<dyn Source>,
    pub location: Location,
    /// Whether the user's folder adds to the global layer, whatever the root's settings say.
    pub global: bool,
    pub absolute_paths: bool,
    /// The variables that `{env:NAME}` may name. `None` is one that is not set.
    pub env: BTreeMap<String, Option<String>>,
}

/// Real, absolute paths. What depends on them is not valid in another checkout.
#[derive(Clone, Debug, Hash)]
pub struct Location {
    pub root: String,
    pub user_folder: Option<String>,
    /// The folder that holds installed roles.
    pub packages: Option<String>,
    pub allowed: Vec<String>,
}

impl Location {
    pub fn is_user_folder(&self) -> bool {
        self.user_folder.as_ref() == Some(&self.root)
    }
}

#[salsa::input(debug)]
pub struct Input {
    pub key: Key,
    pub fact: Fact,
    #[returns(copy)]
    pub proof: Proof,
}

#[salsa::db]
pub trait Db: salsa::Database {
    fn world(&self) -> &World;

    fn input(&self, key: Key) -> Input;
}

/// The name of each query that ran, with its key.
pub type QueryLog = Arc<Mutex<Vec<salsa::DatabaseKeyIndex>>>;

#[salsa::db]
#[derive(Clone)]
pub struct Database {
    storage: salsa::Storage<Self>,
    world: Arc<World>,
    inputs: Arc<RwLock<FxHashMap<Key, Input>>>,
    loaded_bytes: Arc<AtomicUsize>,
    log: Option<QueryLog>,
}

#[salsa::db]
impl salsa::Database for Database {}

#[salsa::db]
impl Db for Database {
    fn world(&self) -> &World {
        &self.world
    }

    fn input(&self, key: Key) -> Input {
        if let Some(input) = self.inputs.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
            return *input;
        }
        // Loading outside the lock keeps threads apart. If two race, both use the first one's input.
        let (fact, proof) = load(&self.world, &key);
        let size = match &fact {
            Fact::Text(file) => file.text.len(),
            Fact::Bytes { bytes, .. } => bytes.len(),
            _ => 0,
        };
        self.loaded_bytes.fetch_add(size + BYTES_PER_INPUT, Ordering::Relaxed);
        let input = Input::new(self, key.clone(), fact, proof);
        *self.inputs.write().unwrap_or_else(PoisonError::into_inner).entry(key).or_insert(input)
    }
}

impl Database {
    pub fn new(world: Arc<World>, log: Option<QueryLog>) -> Database {
        let record = |log: QueryLog| -> Box<dyn Fn(salsa::Event) + Send + Sync> {
            Box::new(move |event| {
                if let salsa::EventKind::WillExecute { database_key } = event.kind {
                    log.lock().unwrap_or_else(PoisonError::into_inner).push(database_key);
                }
            })
        };
        Database {
            storage: salsa::Storage::new(log.clone().map(record)),
            world,
            inputs: Arc::default(),
            loaded_bytes: Arc::default(),
            log,
        }
    }

    /// Another database on the same world, with nothing loaded.
    pub fn emptied(&self) -> Database {
        Database::new(self.world.clone(), self.log.clone())
    }

    /// Empties the log, and returns the name of each query in it.
    pub fn queries_run(&self) -> Vec<String> {
        let keys =
            self.log.iter().flat_map(|log| std::mem::take(&mut *log.lock().unwrap_or_else(PoisonError::into_inner)));
        keys.map(|key| salsa::Database::ingredient_debug_name(self, key.ingredient_index()).into_owned()).collect()
    }

    /// Roughly how much memory the database holds.
    pub fn loaded_bytes(&self) -> usize {
        self.loaded_bytes.load(Ordering::Relaxed)
    }

    /// Loads again what may have changed. Only queries that read a changed fact will run again.
    pub fn refresh(&mut self, touch: &Touch) {
        let inputs = self.inputs.read().unwrap_or_else(PoisonError::into_inner);
        let input = |path: &str, aspect| inputs.get(&Key { path: path.to_owned(), aspect }).copied();
        let mut suspects: Vec<Input> = match touch {
            Touch::File(file) => Aspect::OF_PATHS.into_iter().filter_map(|aspect| input(file, aspect)).collect(),
            _ => inputs.iter().filter(|(key, _)| touch.covers(&key.path)).map(|(_, input)| *input).collect(),
        };
        suspects.extend(touch.path().and_then(|path| input(path::parent(path), Aspect::Listing)));
        drop(inputs);
        for input in suspects {
            let (fact, proof) = load(&self.world, input.key(self));
            if proof.fingerprint != input.proof(self).fingerprint {
                input.set_fact(self).to(fact);
                input.set_proof(self).to(proof);
            }
        }
    }
}
