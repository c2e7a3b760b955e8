//! The facts that queries can ask of the world, and how each is loaded and fingerprinted.

use std::hash::{Hash, Hasher};
use std::io;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::World;
use crate::diagnostic::{Code, Diagnostic, File};
use crate::source::text::{Header, UNDECODED, decode, not_text};
use crate::source::{Entry, Listing, SIZE_LIMIT, Source, Stamp};

/// Nearly every header fits in this many bytes.
const FIRST_READ: usize = 2048;

/// The largest file that an exported skill may bring along.
const BYTES_LIMIT: usize = 256 << 20;

/// What is asked about a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Aspect {
    /// Whether it exists, its kind, and a symlink's target.
    Entry,
    Listing,
    Text,
    /// The front matter of a file of any size.
    Header,
    /// The front matter of a file that must be text throughout.
    TextHeader,
    /// The whole of a file of any kind.
    Bytes,
    /// Where the root is and what lies within reach outside it. Takes no path.
    Location,
}

impl Aspect {
    pub const OF_PATHS: [Aspect; 6] =
        [Aspect::Entry, Aspect::Listing, Aspect::Text, Aspect::Header, Aspect::TextHeader, Aspect::Bytes];
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key {
    pub path: String,
    pub aspect: Aspect,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fact {
    Entry(Entry),
    Listing(Listing),
    Text(Arc<File>),
    Bytes { bytes: Arc<Vec<u8>>, executable: bool },
    Location,
    Fault(Box<Diagnostic>),
}

/// A truncated blake3 of a fact.
pub type Fingerprint = [u8; 16];

/// What proves later that a fact still holds: the stamp cheaply, the fingerprint for certain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proof {
    pub stamp: Option<Stamp>,
    pub fingerprint: Fingerprint,
}

pub fn load(world: &World, key: &Key) -> (Fact, Proof) {
    let (source, path) = (&*world.source, key.path.as_str());
    let loaded = match key.aspect {
        Aspect::Entry => source.entry(path).map(|(entry, _)| (Fact::Entry(entry), None)),
        Aspect::Listing => match source.list(path) {
            // The user's folder is a root even before it exists.
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok((Fact::Listing(Listing::new()), None)),
            listed => listed.map(|(listing, stamp)| (Fact::Listing(listing), stamp)),
        },
        Aspect::Text | Aspect::TextHeader => load_text(source, key),
        Aspect::Header => load_header(source, path, FIRST_READ),
        Aspect::Bytes => source.read(path, BYTES_LIMIT).map(|it| match it.whole {
            true => (Fact::Bytes { bytes: Arc::new(it.bytes), executable: it.executable }, it.stamp),
            false => (too_large("256 MiB", path), it.stamp),
        }),
        Aspect::Location => Ok((Fact::Location, None)),
    };
    let (fact, stamp) = loaded
        .unwrap_or_else(|error| (fault(Diagnostic::new(Code::Io, format!("cannot be read: {error}")), path), None));
    let fingerprint = match &fact {
        Fact::Entry(entry) => fingerprint(&(0u8, entry)),
        Fact::Listing(listing) => fingerprint(&(1u8, listing)),
        Fact::Text(file) => fingerprint(&(&file.text, 2u8)),
        Fact::Bytes { bytes, executable } => fingerprint(&(blake3::hash(bytes), executable)),
        Fact::Location => fingerprint(&world.location),
        Fact::Fault(diagnostic) => fingerprint(&(3u8, diagnostic)),
    };
    (fact, Proof { stamp, fingerprint })
}

pub fn fingerprint(value: &impl Hash) -> Fingerprint {
    struct Blake3(blake3::Hasher);
    impl Hasher for Blake3 {
        fn write(&mut self, bytes: &[u8]) {
            self.0.update(bytes);
        }
        fn finish(&self) -> u64 {
            u64::from_le_bytes(std::array::from_fn(|i| self.0.finalize().as_bytes()[i]))
        }
    }
    let mut hasher = Blake3(blake3::Hasher::new());
    value.hash(&mut hasher);
    let hash = hasher.0.finalize();
    std::array::from_fn(|i| hash.as_bytes()[i])
}

fn load_text(source: &dyn Source, key: &Key) -> io::Result<(Fact, Option<Stamp>)> {
    let contents = source.read(&key.path, SIZE_LIMIT)?;
    if !contents.whole {
        return Ok((too_large("8 MiB", &key.path), contents.stamp));
    }
    let fact = match decode(&contents.bytes) {
        (text, false) => Fact::Fault(Box::new(not_text(&key.path, &text))),
        (text, true) if key.aspect == Aspect::Text => Fact::Text(File::new(&key.path, &*text)),
        (text, true) => Fact::Text(File::new(&key.path, &text[..Header::of(&text).len()])),
    };
    Ok((fact, contents.stamp))
}

fn load_header(source: &dyn Source, path: &str, limit: usize) -> io::Result<(Fact, Option<Stamp>)> {
    let contents = source.read(path, limit)?;
    let (text, all_text) = decode(&contents.bytes);
    let header = Header::of(&text);
    let may_go_on = match header {
        Header::None => text.trim_start().len() < "---\n".len(),
        Header::Unclosed(_) => true,
        Header::Unopened(_) => false,
        Header::Closed { body, .. } => body == text.len(),
    };
    let text = &text[..header.len()];
    let fact = if may_go_on && !contents.whole && limit < SIZE_LIMIT {
        return load_header(source, path, SIZE_LIMIT);
    } else if !all_text && text.contains(UNDECODED) {
        Fact::Fault(Box::new(not_text(path, text)))
    } else {
        Fact::Text(File::new(path, text))
    };
    Ok((fact, contents.stamp))
}

fn too_large(limit: &str, path: &str) -> Fact {
    fault(Diagnostic::new(Code::TooLarge, format!("the file is larger than {limit}")), path)
}

fn fault(diagnostic: Diagnostic, path: &str) -> Fact {
    Fact::Fault(Box::new(diagnostic.in_file(path)))
}
