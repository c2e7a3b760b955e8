//! A workspace's memory: entries in SQLite, and two views of them in Markdown. It calls the compiler, never the
//! reverse.
//!
//! Each operation is one transaction, and the views are written before it commits. After a crash in between, the file
//! is ahead of the database, which looks like an edit by hand and is taken in the same way.

mod merge;
mod store;

use rusqlite::ErrorCode;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::diagnostic::{Code, Diagnostic, Error, File, Result};
use crate::model::summary;
use crate::model::workspace::{MEMORY, SUMMARY};
use crate::output::private::{self, from_root};
use crate::output::{UserFile, durable};
use crate::project::Project;
use crate::resolve::workspaces::{Kind, workspace_id};
use crate::source::{SIZE_LIMIT, path};
use crate::syntax::memory_block::{self as block, Bullet};
use merge::Clock;
use store::{SHARED, Store};

const DATABASE: &str = "memory.db";

/// One thing that is remembered.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Entry {
    /// Unique in the database.
    pub id: String,
    /// Decides the heading that it stands under.
    pub kind: String,
    /// May be empty.
    pub title: String,
    /// The text, exactly as it was given.
    pub content: String,
    /// Set only by the original rolebox.
    pub tags: Vec<String>,
    /// An ISO 8601 time.
    pub created_at: String,
}

/// The memory of one workspace.
pub struct Memory<'p> {
    project: &'p Project,
    workspace: String,
    folder: String,
}

impl Project {
    /// The memory of a workspace, or of the default one.
    pub fn memory(&self, workspace: Option<&str>) -> Result<Memory<'_>> {
        let folder = self.try_query(|r| self.find_workspace(r, workspace))?.value.shown;
        if workspace_id(&folder) == SHARED {
            let problem =
                Diagnostic::new(Code::InvalidId, "in `memory.db`, `shared` marks the entries of every workspace");
            return Err(problem.in_file(folder).help("rename this workspace").into());
        }
        Ok(Memory { project: self, workspace: workspace_id(&folder).to_owned(), folder })
    }
}

impl Memory<'_> {
    /// Stores an entry. Once this returns, it survives a crash.
    pub fn write(&self, kind: &str, title: &str, content: &str) -> Result<Entry> {
        let bullet = new_bullet(kind, title, content)?;
        self.transact(true, |store| {
            let mut clock = Clock::after(&store.newest(&self.workspace)?);
            let entry = clock.entry(bullet);
            store.put(&self.workspace, &entry, &clock.now()).map(|()| entry)
        })
    }

    /// Appends to the day's note instead, and returns the note's path.
    pub fn write_daily(&self, kind: &str, title: &str, content: &str) -> Result<String> {
        let Bullet { kind, title, content, .. } = new_bullet(kind, title, content)?;
        let _lock = private::lock(&self.project.root, "memory.lock")?;
        let note = self.file(&format!("memory/{}.md", self.project.options.today()))?;
        let label = if title.is_empty() { format!("({kind})") } else { format!("({kind}) {title}:") };
        note.save(&note.with_appended(&format!("- {label} {}\n", content.trim().replace('\n', "\n  "))))?;
        Ok(from_root(&self.project.root, &note.path))
    }

    /// The workspace's entries and the shared ones, newest first.
    pub fn list(&self) -> Result<Vec<Entry>> {
        self.transact(false, |store| store.entries(&self.workspace, true))
    }

    /// The entries that hold every word of the query, in any case and anywhere in a word.
    pub fn search(&self, query: &str) -> Result<Vec<Entry>> {
        let query = query.to_lowercase();
        let mut entries = self.list()?;
        entries.retain(|entry| {
            let text = [&entry.title, &entry.content]
                .into_iter()
                .chain(&entry.tags)
                .fold(String::new(), |all, part| all + part + "\n")
                .to_lowercase();
            query.split_whitespace().all(|word| text.contains(word))
        });
        Ok(entries)
    }

    /// One entry.
    pub fn show(&self, id: &str) -> Result<Entry> {
        self.list()?.into_iter().find(|entry| entry.id == id).ok_or_else(|| unknown_entry(id))
    }

    /// Removes an entry from the database and the views.
    pub fn delete(&self, id: &str) -> Result<()> {
        self.transact(true, |store| store.delete(&self.workspace, id))?.then_some(()).ok_or_else(|| unknown_entry(id))
    }

    /// Every row that is not another workspace's, with all its columns. That includes entries whose bullets were
    /// removed.
    pub fn export(&self) -> Result<Vec<Map<String, Value>>> {
        let others: Vec<_> =
            self.project.workspaces()?.value.into_iter().map(|it| it.id).filter(|id| *id != self.workspace).collect();
        let mut rows = self.transact(false, Store::rows)?;
        rows.retain(|row| !others.iter().any(|other| row.get("role_id").is_some_and(|owner| owner == other)));
        Ok(rows)
    }

    /// `MEMORY.md` and the recent notes, uncut.
    pub fn read(&self) -> Result<String> {
        self.transact(false, |_| Ok(()))?;
        let project = Project::open(self.project.reopening())?;
        let read = project.try_query(|r| {
            let pieces = project.workspace(r, Some(&self.workspace))?.pieces.iter();
            let memories = pieces.filter(|it| {
                matches!(it.kind, Kind::Memory | Kind::Note) && !path::name(&it.path).eq_ignore_ascii_case(SUMMARY)
            });
            Ok(memories.map(|it| format!("<!-- {} -->\n{}\n", it.path, it.text)).collect::<Vec<_>>().join("\n"))
        });
        Ok(read?.value)
    }

    fn file(&self, name: &str) -> Result<UserFile, Diagnostic> {
        let shown = path::join(&self.folder, name);
        UserFile::read(self.project.writable(&shown)?, &shown)
    }

    /// Takes in any edits to the generated part, does `work`, and writes the views if either changed an entry.
    fn transact<T>(&self, changes: bool, work: impl FnOnce(&Store) -> rusqlite::Result<T>) -> Result<T> {
        let _lock = private::lock(&self.project.root, "memory.lock")?;
        let file = self.file(MEMORY)?;
        let range = block::locate(&file.text).map_err(|(at, why)| {
            let loc = File::new(path::join(&self.folder, MEMORY), file.text.as_str()).at(at..at + block::START.len());
            Diagnostic::new(Code::MemoryMarkers, why)
                .at(&loc)
                .help("leave one start marker and one end marker, with bullets between; nothing was written")
        })?;
        let store = Store::begin(&private::prepare(&self.project.root, DATABASE)?).map_err(database_error)?;
        let last = store.last_block(&self.workspace).map_err(database_error)?;
        // Without markers the file says nothing about entries, so none counts as removed.
        let edited =
            range.clone().map(|range| file.text[range].replace("\r\n", "\n")).filter(|current| *current != last);
        edited
            .iter()
            .try_for_each(|current| merge::absorb(&store, &self.workspace, &last, current))
            .map_err(database_error)?;
        let value = work(&store).map_err(database_error)?;
        if changes || edited.is_some() {
            let entries = store.entries(&self.workspace, false).map_err(database_error)?;
            let rendered = block::render(entries.iter().map(|it| [&*it.id, &it.kind, &it.title, &it.content]));
            let text = match range {
                Some(range) => {
                    [&file.text[..range.start], &file.with_line_ends(&rendered), &file.text[range.end..]].concat()
                }
                None => file.with_appended(
                    &[if file.text.is_empty() { "" } else { "\n" }, block::START, &rendered, block::END, "\n"].concat(),
                ),
            };
            if text.len() > SIZE_LIMIT.max(file.text.len()) {
                let problem =
                    Diagnostic::new(Code::TooLarge, "`MEMORY.md` would be larger than 8 MiB, so nothing was stored");
                return Err(problem.help("remove old bullets from it; `memory export` will still have them").into());
            }
            let summary = self.file(SUMMARY)?;
            store.set_last_block(&self.workspace, &rendered).map_err(database_error)?;
            write_summary(&summary, &entries)?;
            file.save(&text)?;
        }
        store.commit().map_err(database_error)?;
        Ok(value)
    }
}

/// A file that anyone else wrote or edited is first copied aside.
fn write_summary(file: &UserFile, entries: &[Entry]) -> Result<(), Diagnostic> {
    if !summary::is_untouched(&file.text) && !file.text.trim().is_empty() {
        let mut backups = (1..).map(|nth| file.path.with_extension(format!("{nth}.bak")));
        let free = backups.find(|path| path.symlink_metadata().is_err());
        free.iter().try_for_each(|path| durable::write(path, file.text.as_bytes()))?;
    }
    file.save(&file.with_line_ends(&summary::render(entries.iter().map(|it| [&*it.id, &it.title, &it.content]))))
}

fn new_bullet(kind: &str, title: &str, content: &str) -> Result<Bullet, Diagnostic> {
    if content.trim().is_empty() || kind.trim().is_empty() {
        return Err(Diagnostic::new(Code::InvalidField, "an entry needs a kind and some text"));
    }
    Ok(Bullet { id: None, kind: kind.trim().to_lowercase(), title: title.to_owned(), content: content.to_owned() })
}

fn unknown_entry(id: &str) -> Error {
    Diagnostic::new(Code::UnknownId, format!("there is no entry `{id}`"))
        .help("`rolebox memory list` shows the ids")
        .into()
}

fn database_error(error: rusqlite::Error) -> Diagnostic {
    let shown = path::join(private::PRIVATE, DATABASE);
    match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt | ErrorCode::Unknown) | None => {
            Diagnostic::new(Code::MemoryDamaged, format!("this database is damaged, and was left as it is: {error}"))
                .in_file(shown)
                .help(
                    "restore it from a backup, or try `sqlite3 memory.db .recover`; if you move it away, \
                 entries are read back from each `MEMORY.md`",
                )
        }
        _ => Diagnostic::io("use", shown.as_ref(), error),
    }
}
