//! Writing the user's own data, so that it survives a crash whole.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use crate::diagnostic::Diagnostic;

/// Replaces a file by rename, keeping its permissions, and syncs it. Writers of one file must hold a lock.
pub fn write(path: &Path, bytes: &[u8]) -> Result<(), Diagnostic> {
    replace(path, bytes, true)
}

/// Like `write`, for what may be lost in a power cut but must never be seen half written.
pub fn write_unsynced(path: &Path, bytes: &[u8]) -> Result<(), Diagnostic> {
    replace(path, bytes, false)
}

fn replace(path: &Path, bytes: &[u8], sync: bool) -> Result<(), Diagnostic> {
    let folder = path.parent().unwrap_or(path);
    // A fixed name, so that the next write clears what a killed one left.
    let temporary = folder.join(format!(".{}.rolebox-tmp", path.file_name().unwrap_or_default().display()));
    let attempt = || -> io::Result<()> {
        fs::create_dir_all(folder)?;
        let _ = fs::remove_file(&temporary);
        let mut file = File::create_new(&temporary)?;
        if let Ok(old) = fs::metadata(path) {
            file.set_permissions(old.permissions())?;
        }
        file.write_all(bytes)?;
        if sync {
            file.sync_all()?;
        }
        fs::rename(&temporary, path)?;
        if sync && cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
    };
    attempt().map_err(|error| {
        let _ = fs::remove_file(&temporary);
        Diagnostic::io("write", path, error)
    })
}
