//! `memory.db`. The `memories` table is the original rolebox's, and stays usable by it.

use std::path::Path;
use std::time::Duration;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension, Result, Row};
use serde_json::{Map, Value};

use super::Entry;

const MEMORIES: &str = "
CREATE TABLE memories (
    id TEXT PRIMARY KEY, scope TEXT NOT NULL, role_id TEXT, category TEXT, title TEXT NOT NULL, content TEXT NOT NULL,
    tags TEXT, relevance TEXT DEFAULT 'medium', created_at TEXT NOT NULL, updated_at TEXT NOT NULL, accessed_at TEXT,
    access_count INTEGER DEFAULT 0, session_id TEXT, source_sessions TEXT);
CREATE VIRTUAL TABLE memories_fts USING fts5(title, content, tags, content='memories', content_rowid='rowid');
CREATE TRIGGER memories_ai AFTER INSERT ON memories BEGIN
    INSERT INTO memories_fts(rowid, title, content, tags) VALUES (new.rowid, new.title, new.content, new.tags);
END;
CREATE TRIGGER memories_ad AFTER DELETE ON memories BEGIN
    INSERT INTO memories_fts(memories_fts, rowid, title, content, tags) VALUES ('delete', old.rowid, old.title, old.content, old.tags);
END;
CREATE TRIGGER memories_au AFTER UPDATE ON memories BEGIN
    INSERT INTO memories_fts(memories_fts, rowid, title, content, tags) VALUES ('delete', old.rowid, old.title, old.content, old.tags);
    INSERT INTO memories_fts(rowid, title, content, tags) VALUES (new.rowid, new.title, new.content, new.tags);
END;";

/// Our own tables: the generated part as we last wrote it, and the entries whose bullets were removed.
const OURS: &str = "
CREATE TABLE IF NOT EXISTS rolebox_views (workspace TEXT PRIMARY KEY, block TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS rolebox_removed (id TEXT PRIMARY KEY);";

/// The `role_id` of rows that belong to every workspace.
pub const SHARED: &str = "shared";

/// One open transaction. Dropping it changes nothing.
pub struct Store(Connection);

impl Store {
    pub fn begin(path: &Path) -> Result<Store> {
        let connection = Connection::open(path)?;
        connection.busy_timeout(Duration::from_secs(30))?;
        connection.execute_batch("PRAGMA secure_delete = ON; BEGIN IMMEDIATE")?;
        if !connection.table_exists(None, "memories")? {
            connection.execute_batch(MEMORIES)?;
        }
        connection.execute_batch(OURS)?;
        Ok(Store(connection))
    }

    pub fn commit(self) -> Result<()> {
        self.0.execute_batch("COMMIT")
    }

    /// The entries of a workspace that are not removed, newest first.
    pub fn entries(&self, workspace: &str, with_shared: bool) -> Result<Vec<Entry>> {
        let mut select = self.0.prepare(
            "SELECT id, category, title, content, tags, created_at FROM memories
             WHERE (role_id = ?1 OR (?2 AND coalesce(role_id, ?3) = ?3)) AND id NOT IN rolebox_removed ORDER BY rowid DESC",
        )?;
        let entry = |row: &Row| {
            let [id, kind, title, content, tags, created_at] =
                [0, 1, 2, 3, 4, 5].map(|column| row.get_ref(column).map(text));
            let kind = Some(kind?).filter(|kind| !kind.is_empty()).unwrap_or_else(|| "note".to_owned());
            Ok(Entry {
                id: id?,
                kind,
                title: title?,
                content: content?,
                tags: serde_json::from_str(&tags?).unwrap_or_default(),
                created_at: created_at?,
            })
        };
        let mut entries: Vec<Entry> =
            select.query_map((workspace, with_shared, SHARED), entry)?.collect::<Result<_>>()?;
        entries.sort_by(|a, b| b.created_at.cmp(&a.created_at));
        Ok(entries)
    }

    /// When the workspace's newest entry was made.
    pub fn newest(&self, workspace: &str) -> Result<String> {
        self.0.query_one("SELECT max(created_at) FROM memories WHERE role_id = ?", [workspace], |row| {
            row.get_ref(0).map(text)
        })
    }

    /// Every row with all its columns, oldest first.
    pub fn rows(&self) -> Result<Vec<Map<String, Value>>> {
        let mut select = self.0.prepare(
            "SELECT *, category AS kind, id IN rolebox_removed AS removed FROM memories ORDER BY created_at, rowid",
        )?;
        let names: Vec<String> = select.column_names().map(str::to_owned).collect();
        let cell = |name: &String, value: ValueRef| match value {
            ValueRef::Null => Value::Null,
            ValueRef::Integer(number) if name == "removed" => (number != 0).into(),
            ValueRef::Integer(number) => number.into(),
            other => text(other).into(),
        };
        select
            .query_map([], |row| {
                names
                    .iter()
                    .zip(0..)
                    .map(|(name, column)| Ok((name.clone(), cell(name, row.get_ref(column)?))))
                    .collect()
            })?
            .collect()
    }

    /// The workspace that has an entry with this id.
    pub fn owner(&self, id: &str) -> Result<Option<String>> {
        self.0
            .prepare_cached("SELECT role_id FROM memories WHERE id = ?")?
            .query_one([id], |row| row.get_ref(0).map(text))
            .optional()
    }

    /// Adds an entry, or changes the one with its id and brings it back if it was removed.
    pub fn put(&self, workspace: &str, entry: &Entry, now: &str) -> Result<()> {
        let mut upsert = self.0.prepare_cached(
            "INSERT INTO memories (id, scope, role_id, category, title, content, tags, created_at, updated_at)
             VALUES (?1, 'workspace', ?2, ?3, ?4, ?5, '[]', ?6, ?7)
             ON CONFLICT (id) DO UPDATE SET category = ?3, title = ?4, content = ?5, updated_at = ?7
             WHERE (category, title, content) IS NOT (?3, ?4, ?5)",
        )?;
        upsert.execute((&entry.id, workspace, &entry.kind, &entry.title, &entry.content, &entry.created_at, now))?;
        self.0.prepare_cached("DELETE FROM rolebox_removed WHERE id = ?")?.execute([&entry.id]).map(drop)
    }

    pub fn mark_removed(&self, id: &str) -> Result<()> {
        self.0.prepare_cached("INSERT OR IGNORE INTO rolebox_removed VALUES (?)")?.execute([id]).map(drop)
    }

    /// Whether the workspace had such an entry, or shared one.
    pub fn delete(&self, workspace: &str, id: &str) -> Result<bool> {
        let deleted = self.0.execute(
            "DELETE FROM memories WHERE id = ?1 AND coalesce(role_id, ?3) IN (?2, ?3)",
            (id, workspace, SHARED),
        )?;
        if deleted > 0 {
            self.0.execute("DELETE FROM rolebox_removed WHERE id = ?", [id])?;
            // The original's search index keeps an entry's words until it is merged.
            if self.0.table_exists(None, "memories_fts")? {
                self.0.execute("INSERT INTO memories_fts(memories_fts) VALUES ('optimize')", [])?;
            }
        }
        Ok(deleted > 0)
    }

    pub fn last_block(&self, workspace: &str) -> Result<String> {
        let block =
            self.0.query_one("SELECT block FROM rolebox_views WHERE workspace = ?", [workspace], |row| row.get(0));
        Ok(block.optional()?.unwrap_or_default())
    }

    pub fn set_last_block(&self, workspace: &str, block: &str) -> Result<()> {
        self.0.execute("INSERT OR REPLACE INTO rolebox_views VALUES (?, ?)", (workspace, block)).map(drop)
    }
}

fn text(value: ValueRef) -> String {
    match value {
        ValueRef::Null => String::new(),
        ValueRef::Integer(number) => number.to_string(),
        ValueRef::Real(number) => number.to_string(),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes).into_owned(),
    }
}
