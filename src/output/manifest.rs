//! The list of what a build wrote, which is all that a later build may replace or remove.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Digest;
use crate::source::path;
use crate::source::text::decode;

const VERSION: u32 = 1;

#[derive(Clone, Debug, Default)]
pub struct Manifest {
    pub outputs: IndexMap<String, Hex, FxBuildHasher>,
    /// The day for which each dated output was built.
    pub days: Days,
}

pub type Days = BTreeMap<String, String>;

/// A digest, which the file holds in hexadecimal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hex(pub Digest);

#[derive(Serialize, Deserialize)]
struct Stored<Outputs, Days> {
    version: u32,
    outputs: Outputs,
    #[serde(default)]
    #[serde(skip_serializing_if = "Option::is_none")]
    days: Option<Days>,
}

impl Manifest {
    pub fn parse(bytes: &[u8]) -> Result<Manifest, String> {
        let text = decode(bytes).0;
        let version = || serde_json::from_str::<serde_json::Value>(&text).ok()?.get("version")?.as_u64();
        match serde_json::from_str::<Stored<IndexMap<String, Hex, _>, Days>>(&text) {
            Ok(Stored { version: VERSION, outputs, days }) => match outputs.keys().find(|path| !path::descends(path)) {
                Some(path) => Err(format!("has a damaged entry for `{path}`")),
                None => Ok(Manifest { outputs, days: days.unwrap_or_default() }),
            },
            Err(error) if version().is_none_or(|version| version == u64::from(VERSION)) => {
                Err(format!("is not a rolebox manifest ({error})"))
            }
            _ => Err(format!("has format version {}, which this rolebox does not know", version().unwrap_or_default())),
        }
    }

    pub fn digest(&self, output: &str) -> Option<&Digest> {
        self.outputs.get(output).map(|hex| &hex.0)
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &Digest)> {
        self.outputs.iter().map(|(path, hex)| (path.as_str(), &hex.0))
    }
}

/// A manifest's file. No path may come twice.
pub fn to_bytes<'a>(outputs: impl Iterator<Item = (&'a str, &'a Digest)>, days: &Days) -> Vec<u8> {
    struct Entries<'a>(Vec<(&'a str, &'a Digest)>);
    impl Serialize for Entries<'_> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            let mut map = serializer.serialize_map(Some(self.0.len()))?;
            for (path, digest) in &self.0 {
                map.serialize_entry(path, blake3::Hash::from(**digest).to_hex().as_str())?;
            }
            map.end()
        }
    }
    let mut outputs: Vec<_> = outputs.collect();
    // The stable sort is quick on sorted runs, which is what this is mostly given.
    outputs.sort_by_key(|(path, _)| *path);
    let mut bytes = Vec::with_capacity(128 * outputs.len());
    let stored = Stored { version: VERSION, outputs: Entries(outputs), days: Some(days).filter(|it| !it.is_empty()) };
    // Writing to memory cannot fail, and every key is text.
    let _ = serde_json::to_writer_pretty(&mut bytes, &stored);
    bytes.push(b'\n');
    bytes
}

impl<'de> Deserialize<'de> for Hex {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Hex, D::Error> {
        let hash = blake3::Hash::from_hex(<&str>::deserialize(deserializer)?);
        hash.map(|hash| Hex(hash.into())).map_err(serde::de::Error::custom)
    }
}

/// The manifest last seen in each folder, so that a process that builds again and again parses each once.
#[derive(Default)]
pub struct Manifests(Mutex<BTreeMap<String, Seen>>);

struct Seen {
    bytes: Vec<u8>,
    manifest: Arc<Manifest>,
}

impl Manifests {
    pub(super) fn parse(&self, folder: &str, bytes: Vec<u8>) -> Result<Arc<Manifest>, String> {
        let mut seen = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(seen) = seen.get(folder).filter(|seen| seen.bytes == bytes) {
            return Ok(seen.manifest.clone());
        }
        let manifest = Arc::new(Manifest::parse(&bytes)?);
        seen.insert(folder.to_owned(), Seen { bytes, manifest: manifest.clone() });
        Ok(manifest)
    }
}

/// Whether `bytes` are what has this digest, line ends aside.
pub fn is_same(bytes: &[u8], digest: &Digest) -> bool {
    blake3::hash(bytes) == *digest
        || (memchr::memchr(b'\r', bytes).is_some()
            && str::from_utf8(bytes).is_ok_and(|text| blake3::hash(text.replace("\r\n", "\n").as_bytes()) == *digest))
}
