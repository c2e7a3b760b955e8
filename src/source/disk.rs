//! The working tree.

use std::fs::{self, FileType, Metadata};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use super::{Contents, Entry, Listing, Source, Stamp, path};

/// A file can change twice within one tick of the file system's clock, so a newer stamp proves nothing.
const FINE_TICK_NANOS: i128 = 20_000_000;
const COARSE_TICK_NANOS: i128 = 2_100_000_000;
const NANOS: i128 = 1_000_000_000;

pub struct Disk {
    root: PathBuf,
}

impl Disk {
    pub fn new(root: impl Into<PathBuf>) -> Disk {
        Disk { root: root.into() }
    }
}

impl Source for Disk {
    fn entry(&self, path: &str) -> io::Result<(Entry, Option<Stamp>)> {
        let path = self.root.join(path);
        match fs::symlink_metadata(&path) {
            Ok(metadata) => Ok((entry_of(metadata.file_type(), || path)?, stamp_of(&metadata))),
            Err(error) => match error.kind() {
                ErrorKind::NotFound
                | ErrorKind::NotADirectory
                | ErrorKind::InvalidFilename
                | ErrorKind::InvalidInput => Ok((Entry::Absent, None)),
                _ => Err(error),
            },
        }
    }

    fn list(&self, path: &str) -> io::Result<(Listing, Option<Stamp>)> {
        let path = self.root.join(path);
        let stamp = stamp_of(&fs::symlink_metadata(&path)?);
        let mut listing = Listing::new();
        for entry in fs::read_dir(&path)? {
            let entry = entry?;
            let name = path::from_native(Path::new(&entry.file_name()));
            listing.push((name, entry_of(entry.file_type()?, || entry.path())?));
        }
        listing.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok((listing, stamp))
    }

    fn read(&self, path: &str, limit: usize) -> io::Result<Contents> {
        let file = fs::File::open(self.root.join(path))?;
        let metadata = file.metadata()?;
        let stamp = stamp_of(&metadata);
        let wanted = metadata.len().min(limit as u64);
        let mut bytes = Vec::with_capacity(wanted as usize);
        file.take(wanted).read_to_end(&mut bytes)?;
        Ok(Contents { bytes, whole: wanted == metadata.len(), executable: is_executable(&metadata), stamp })
    }
}

fn entry_of(kind: FileType, path: impl FnOnce() -> PathBuf) -> io::Result<Entry> {
    Ok(match kind {
        _ if kind.is_file() => Entry::File,
        _ if kind.is_dir() => Entry::Folder,
        _ if kind.is_symlink() => Entry::Link(path::from_native(&fs::read_link(path())?)),
        _ => Entry::Special,
    })
}

/// Digests size, times and identity, unless the file is too new for them to be trusted.
fn stamp_of(metadata: &Metadata) -> Option<Stamp> {
    let (changed, fields) = identity(metadata)?;
    let now = SystemTime::now().duration_since(UNIX_EPOCH).ok()?.as_nanos() as i128;
    let tick = if changed % NANOS == 0 { COARSE_TICK_NANOS } else { FINE_TICK_NANOS };
    let mix = |state: u64, field: u64| {
        let product = u128::from(state ^ field) * 0x9e37_79b9_7f4a_7c15;
        (product >> 64) as u64 ^ product as u64
    };
    Stamp::new(fields.into_iter().fold(metadata.len(), |state, field| mix(mix(state, 1), field)))
        .filter(|_| changed + tick < now)
}

#[cfg(unix)]
fn identity(metadata: &Metadata) -> Option<(i128, [u64; 4])> {
    use std::os::unix::fs::MetadataExt;
    let changed = i128::from(metadata.ctime()) * NANOS + i128::from(metadata.ctime_nsec());
    let modified = i128::from(metadata.mtime()) * NANOS + i128::from(metadata.mtime_nsec());
    Some((changed, [changed as u64, modified as u64, metadata.ino(), metadata.mode().into()]))
}

/// Without a change time, an edit that restores the modification time would go unseen. Contents decide instead.
#[cfg(not(unix))]
fn identity(_: &Metadata) -> Option<(i128, [u64; 4])> {
    None
}

#[cfg(unix)]
fn is_executable(metadata: &Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0
}

#[cfg(not(unix))]
fn is_executable(_: &Metadata) -> bool {
    false
}
