//! `.rolebox/state/`: JSON files, each replaced by rename, under one lock. Deleting the folder is always safe.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::diagnostic::Diagnostic;
use crate::output::{durable, private};

const STATE: &str = ".rolebox/state";
const SUBFOLDERS: [&str; 4] = ["artifacts", "progress", "checkpoints", "results"];

#[derive(Clone, Copy, Debug)]
pub struct LiveOptions {
    /// State that is untouched for this long is removed.
    pub retention: Duration,
    pub metrics: bool,
}

pub struct Store {
    root: PathBuf,
    /// Part of the name of each file that the whole root shares.
    hash: String,
    pub options: LiveOptions,
    pub now: Timestamp,
    /// What the user should be told about the state itself.
    pub notices: RefCell<Vec<String>>,
    /// `None` for a store that only reads.
    lock: Option<File>,
}

pub fn short_hash(text: &[u8]) -> String {
    Sha256::digest(text)[..6].iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Store {
    /// Waits for other callers, and collects what has expired.
    pub fn open(root: &Path, options: LiveOptions) -> Result<Store, Diagnostic> {
        let store = Store { lock: Some(private::lock(root, "state.lock")?), ..Store::reading(root, options) };
        store.sweep()?;
        Ok(store)
    }

    pub fn reading(root: &Path, options: LiveOptions) -> Store {
        let hash = short_hash(root.as_os_str().as_encoded_bytes());
        Store { root: root.to_owned(), hash, options, now: Timestamp::now(), notices: RefCell::default(), lock: None }
    }

    /// The name of one of the root's shared files, such as `fnstate`.
    pub fn shared(&self, kind: &str) -> String {
        format!("{kind}-{}.json", self.hash)
    }

    pub fn shown(name: &str) -> String {
        format!("{STATE}/{name}")
    }

    pub fn path(&self, name: &str) -> Result<PathBuf, Diagnostic> {
        Ok(self.root.join(private::confine(&self.root, &Store::shown(name))?))
    }

    pub fn timestamp(&self) -> String {
        format!("{:.3}", self.now)
    }

    /// A time that does not parse never expires.
    pub fn has_expired(&self, time: &str) -> bool {
        time.parse::<Timestamp>()
            .is_ok_and(|time| self.now.duration_since(time).unsigned_abs() > self.options.retention && time < self.now)
    }

    pub fn read_bytes(&self, name: &str) -> Result<Option<Vec<u8>>, Diagnostic> {
        let path = self.path(name)?;
        match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map(Some).map_err(|error| Diagnostic::io("read", &path, error)),
        }
    }

    /// A missing file reads as the default, and so does a damaged one once it is set aside.
    pub fn read<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T, Diagnostic> {
        match self.read_bytes(name)?.map(|bytes| serde_json::from_slice(&bytes)) {
            Some(Err(error)) => self.set_aside(name, &error.to_string()).map(|()| T::default()),
            read => Ok(read.and_then(Result::ok).unwrap_or_default()),
        }
    }

    pub fn set_aside(&self, name: &str, why: &str) -> Result<(), Diagnostic> {
        let mut notice = format!("`{}` is damaged ({why}).", Store::shown(name));
        if self.lock.is_some() {
            let aside = format!("{name}.damaged-{}", self.now.as_millisecond());
            fs::rename(self.path(name)?, self.path(&aside)?)
                .map_err(|error| Diagnostic::io("set aside", name.as_ref(), error))?;
            notice += &format!(" It is kept as `{}`, and its state starts afresh.", Store::shown(&aside));
        }
        self.notices.borrow_mut().push(notice);
        Ok(())
    }

    pub fn write(&self, name: &str, value: &impl Serialize) -> Result<(), Diagnostic> {
        self.write_bytes(name, &serde_json::to_vec(value).unwrap_or_default())
    }

    pub fn write_bytes(&self, name: &str, bytes: &[u8]) -> Result<(), Diagnostic> {
        durable::write_unsynced(&self.path(name)?, bytes)
    }

    /// Keeps a file that is still in use from expiring.
    pub fn touch(&self, name: &str) -> Result<(), Diagnostic> {
        let _ =
            File::options().write(true).open(self.path(name)?).and_then(|file| file.set_modified(SystemTime::now()));
        Ok(())
    }

    fn sweep(&self) -> Result<(), Diagnostic> {
        let Some(cutoff) = SystemTime::now().checked_sub(self.options.retention) else { return Ok(()) };
        let top = self.path("")?;
        let is_real_folder = |folder: &PathBuf| folder.symlink_metadata().is_ok_and(|it| it.is_dir());
        // A symlink could lead to files that are not state.
        let folders = [top.clone()]
            .into_iter()
            .chain(SUBFOLDERS.map(|name| top.join(name)))
            .filter(|_| top.ends_with(STATE))
            .filter(is_real_folder);
        for entry in folders.flat_map(|folder| folder.read_dir().into_iter().flatten().flatten()) {
            if entry.metadata().is_ok_and(|it| it.is_file() && it.modified().is_ok_and(|time| time < cutoff)) {
                let _ = fs::remove_file(entry.path());
            }
        }
        Ok(())
    }
}
