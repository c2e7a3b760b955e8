//! The one way to read a tree of files. Knows nothing of roles.
//!
//! Paths use `/`. They are relative to the root, which is `""`, or absolute if they lie outside it.

mod disk;
pub mod git;
mod hiding;
pub mod path;
pub mod text;
mod watched;

use std::io;
use std::num::NonZeroU64;

pub use disk::Disk;
pub use hiding::Hiding;
pub use watched::Watched;

/// The most that is read whole, expanded from YAML aliases, or rendered.
pub const SIZE_LIMIT: usize = 8 << 20;

/// A cheap token that changes whenever a file or listing may have.
pub type Stamp = NonZeroU64;

/// What a path is, without following it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Entry {
    Absent,
    File,
    Folder,
    Link(String),
    /// A device, pipe or socket.
    Special,
}

/// A folder's entries, sorted by name.
pub type Listing = Vec<(String, Entry)>;

/// What may have changed in a tree. The listing that holds a path may have changed with it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Touch {
    /// A path that neither was nor is a folder.
    File(String),
    /// A path and all below it.
    Folder(String),
    Everything,
}

impl Touch {
    pub fn path(&self) -> Option<&str> {
        match self {
            Touch::File(path) | Touch::Folder(path) => Some(path),
            Touch::Everything => None,
        }
    }

    pub fn covers(&self, path: &str) -> bool {
        match self {
            Touch::File(file) => file == path,
            Touch::Folder(folder) => path::below(path, folder).is_some(),
            Touch::Everything => true,
        }
    }
}

/// The start of a file, or all of it.
pub struct Contents {
    pub bytes: Vec<u8>,
    pub whole: bool,
    pub executable: bool,
    pub stamp: Option<Stamp>,
}

/// A tree of files. No method follows a symlink in the last part of its path, and callers resolve the other parts.
///
/// Each stamp is taken before the read it belongs to, and is `None` if a later change could leave it the same.
pub trait Source: Send + Sync {
    fn entry(&self, path: &str) -> io::Result<(Entry, Option<Stamp>)>;

    fn list(&self, path: &str) -> io::Result<(Listing, Option<Stamp>)>;

    /// Reads up to `limit` bytes.
    fn read(&self, path: &str, limit: usize) -> io::Result<Contents>;
}
