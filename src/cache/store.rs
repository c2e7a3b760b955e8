//! The SQLite file. Every error is a miss: a build never fails for the cache's sake.

use std::hash::{Hash, Hasher};
use std::path::PathBuf;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, TransactionBehavior};
use rustc_hash::{FxHashMap, FxHasher};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Each row carries a checksum and proves its own freshness, so a torn write can only lose rows. No journal is needed.
const PREPARE: &str = "PRAGMA page_size = 16384; PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF;";
const CREATE: &str = "CREATE TABLE IF NOT EXISTS traces (scope TEXT, key TEXT, data BLOB, PRIMARY KEY (scope, key))";

/// A row to write, or with no data to delete.
pub struct Write {
    pub scope: String,
    pub key: String,
    pub data: Option<Vec<u8>>,
}

pub struct Store {
    path: PathBuf,
    connection: Option<Connection>,
}

impl Store {
    /// The file is opened when it is first needed.
    pub fn new(path: PathBuf) -> Store {
        Store { path, connection: None }
    }

    /// Every row of a scope, still encoded.
    pub fn load(&mut self, scope: &str) -> FxHashMap<String, Vec<u8>> {
        self.read(|connection| {
            let mut select = connection.prepare("SELECT key, data FROM traces WHERE scope = ?")?;
            select.query_map([scope], |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
        })
    }

    /// The rows of a scope that have these keys.
    pub fn get(&mut self, scope: &str, keys: &[String]) -> FxHashMap<String, Vec<u8>> {
        self.read(|connection| {
            let transaction = connection.transaction()?;
            let mut select = transaction.prepare("SELECT key, data FROM traces WHERE scope = ? AND key = ?")?;
            keys.iter()
                .filter_map(|key| {
                    select.query_one([scope, key], |row| Ok((row.get(0)?, row.get(1)?))).optional().transpose()
                })
                .collect()
        })
    }

    fn read<T: Default>(&mut self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> T {
        (self.connection.is_some() || self.path.exists()).then(|| self.with(work)).flatten().unwrap_or_default()
    }

    pub fn save(&mut self, rows: &[Write]) {
        self.with(|connection| {
            connection.execute_batch(PREPARE)?;
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            transaction.execute_batch(CREATE)?;
            let mut put =
                transaction.prepare("INSERT INTO traces VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET data = ?3")?;
            for Write { scope, key, data } in rows {
                match data {
                    Some(data) => put.execute((scope, key, data))?,
                    None => transaction.execute("DELETE FROM traces WHERE scope = ? AND key = ?", (scope, key))?,
                };
            }
            drop(put);
            transaction.commit()
        });
    }

    fn with<T>(&mut self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Option<T> {
        let connection = self.connection.take().map_or_else(|| self.connect(), Ok);
        match connection.and_then(|mut connection| Ok((work(&mut connection)?, connection))) {
            Ok((value, connection)) => {
                self.connection = Some(connection);
                Some(value)
            }
            Err(error) => {
                let passing = [ErrorCode::DatabaseBusy, ErrorCode::DatabaseLocked, ErrorCode::ReadOnly];
                if !error.sqlite_error_code().is_some_and(|code| passing.contains(&code)) {
                    let _ = std::fs::remove_file(&self.path);
                }
                None
            }
        }
    }

    fn connect(&self) -> rusqlite::Result<Connection> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&self.path, flags | OpenFlags::SQLITE_OPEN_NOFOLLOW)?;
        connection.busy_timeout(Duration::from_millis(500))?;
        // Each page is read once, so a small page cache saves touching fresh memory.
        connection.execute_batch("PRAGMA cache_size = 8")?;
        Ok(connection)
    }

    pub fn encode(key: &str, value: &impl Serialize) -> Option<Vec<u8>> {
        let mut data = postcard::to_stdvec(value).ok()?;
        data.extend(checksum(key, &data));
        Some(data)
    }

    /// `None` for a damaged row, or one that another build of rolebox wrote.
    pub fn decode<T: DeserializeOwned>(key: &str, data: &[u8]) -> Option<T> {
        let (data, sum) = data.split_last_chunk()?;
        (checksum(key, data) == *sum).then(|| postcard::from_bytes(data).ok())?
    }
}

fn checksum(key: &str, data: &[u8]) -> [u8; 8] {
    let mut hasher = FxHasher::default();
    (env!("ROLEBOX_BUILD_ID"), key, data).hash(&mut hasher);
    hasher.finish().to_le_bytes()
}
