//! The only writer of artifacts: ownership, atomic writes and drift. Knows nothing of what they mean.

pub mod durable;
mod folder;
mod manifest;
mod plan;
pub mod private;
mod user_file;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::source::{Contents, Stamp};
pub use folder::{Folder, Mode, OWNERSHIP_MARK, Ownership, STAGING, create_new};
pub use manifest::Manifests;
pub use plan::Plan;
pub use user_file::UserFile;

/// A file to be written, with its path from the output folder.
#[derive(Clone, PartialEq)]
pub struct Artifact {
    pub path: String,
    bytes: Arc<Vec<u8>>,
    digest: Digest,
    executable: bool,
}

impl Artifact {
    pub fn new(path: String, bytes: impl Into<Vec<u8>>) -> Artifact {
        Artifact::copy_of(path, Arc::new(bytes.into()), false)
    }

    pub fn copy_of(path: String, bytes: Arc<Vec<u8>>, executable: bool) -> Artifact {
        Artifact { path, digest: blake3::hash(&bytes).into(), bytes, executable }
    }
}

pub type Digest = [u8; 32];

/// What is remembered of an artifact: enough to see that the file still holds it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub path: String,
    pub digest: Digest,
    pub executable: bool,
    pub stamp: Option<Stamp>,
}

impl Record {
    /// The artifact's own `bytes`, if they are at hand, save hashing the file.
    fn is_held_by(&self, file: &Contents, bytes: Option<&[u8]>) -> bool {
        // Some file systems call every file executable, so only a missing bit counts.
        let has_mode = file.executable || !self.executable;
        has_mode && (bytes == Some(&file.bytes) || manifest::is_same(&file.bytes, &self.digest))
    }
}

/// How a file differs from what the sources give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Drift {
    /// It does not exist.
    Missing,
    /// It is as a build left it, and the sources have moved on.
    Outdated,
    /// Someone changed it after a build wrote it.
    Edited,
    /// No build wrote it.
    Foreign,
    /// A build wrote it, and its source is gone.
    Orphaned,
}

impl Drift {
    /// The lower-case word that outputs use.
    pub fn name(self) -> &'static str {
        ["missing", "outdated", "edited", "foreign", "orphaned"][self as usize]
    }
}

/// One file that a build would write or remove.
#[derive(Clone, Debug)]
pub struct Change {
    /// From the output folder while a build runs, and from the root in its report.
    pub path: String,
    /// Why it has to change.
    pub drift: Drift,
    /// What the file holds and what it should hold. Kept only when checking.
    pub texts: Option<(String, String)>,
}
