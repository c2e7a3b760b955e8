//! The list of what a build wrote, which is all that a later build may replace or remove.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Digest;
use crate::source::path;
use crate::source::text::decode;

const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Manifest {
    pub outputs: BTreeMap<String, Digest>,
    /// The day for which each dated output was built.
    pub days: BTreeMap<String, String>,
}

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
        let stored: Stored<BTreeMap<String, &str>, BTreeMap<String, String>> =
            serde_json::from_str(&text).map_err(|error| format!("is not a rolebox manifest ({error})"))?;
        if stored.version != VERSION {
            return Err(format!("has format version {}, which this rolebox does not know", stored.version));
        }
        let entry = |(path, hex): (String, &str)| match blake3::Hash::from_hex(hex) {
            Ok(hash) if path::descends(&path) => Ok((path, hash.into())),
            _ => Err(format!("has a damaged entry for `{path}`")),
        };
        Ok(Manifest {
            outputs: stored.outputs.into_iter().map(entry).collect::<Result<_, _>>()?,
            days: stored.days.unwrap_or_default(),
        })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        struct Hex<'a>(&'a BTreeMap<String, Digest>);
        impl Serialize for Hex<'_> {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let mut map = serializer.serialize_map(Some(self.0.len()))?;
                for (path, digest) in self.0 {
                    serde::ser::SerializeMap::serialize_entry(
                        &mut map,
                        path,
                        blake3::Hash::from(*digest).to_hex().as_str(),
                    )?;
                }
                serde::ser::SerializeMap::end(map)
            }
        }
        let stored = Stored {
            version: VERSION,
            outputs: Hex(&self.outputs),
            days: Some(&self.days).filter(|days| !days.is_empty()),
        };
        let mut bytes = serde_json::to_vec_pretty(&stored).unwrap_or_default();
        bytes.push(b'\n');
        bytes
    }
}

/// Whether `bytes` are what has this digest, line ends aside.
pub fn is_same(bytes: &[u8], digest: &Digest) -> bool {
    blake3::hash(bytes) == *digest
        || (memchr::memchr(b'\r', bytes).is_some()
            && str::from_utf8(bytes).is_ok_and(|text| blake3::hash(text.replace("\r\n", "\n").as_bytes()) == *digest))
}
