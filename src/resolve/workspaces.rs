//! Which files a workspace's prompt takes on a given day, and which it leaves out.

use std::sync::Arc;

use jiff::civil::Date;
use serde::Serialize;

use super::Id;
use super::parse::parse_skill;
use super::root::{folder_ids, root, visible};
use crate::db::{Aspect, Db, Place, Reader, Traced};
use crate::diagnostic::{Code, Diagnostic, File, quoted};
use crate::model::summary;
use crate::model::workspace::{Cut, Day, EARLIER_DAYS, MEMORY, MEMORY_CAP, SUMMARY, is_blank_memory, note_day};
use crate::source::text::Header;
use crate::source::{Entry, path};

pub const WORKSPACES: &str = "workspaces";
/// The id of a root that is itself a workspace.
pub const ROOT_WORKSPACE: &str = "default";

/// What a workspace may hold besides `skills`, which roles read too if the root is the workspace.
pub const OWN_FILES: [&str; 6] = ["AGENTS.md", "SOUL.md", "USER.md", MEMORY, SUMMARY, "memory"];

#[derive(Clone, Debug, PartialEq)]
pub struct Workspace {
    pub folder: Place,
    /// `None` if it is to be the newest note's, and there is no note.
    pub day: Option<Date>,
    /// In the prompt's order.
    pub pieces: Vec<Piece>,
    pub left_out: Vec<LeftOut>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    pub kind: Kind,
    pub path: String,
    /// Trimmed, and not yet cut.
    pub text: Arc<str>,
    pub cut: Option<Cut>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Instructions,
    User,
    Skill { name: String, description: String },
    Memory,
    Note,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LeftOut {
    pub path: String,
    pub reason: Omission,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Omission {
    Blank,
    TooOld,
    InTheFuture,
    NotDated,
    NotASkill,
}

impl Omission {
    pub fn explanation(self) -> &'static str {
        match self {
            Omission::Blank => "it is blank, or only headings and comments",
            Omission::TooOld => "it is from more than two days before the day",
            Omission::InTheFuture => "it is from after the day",
            Omission::NotDated => "its name is not `YYYY-MM-DD.md` or `YYYY-MM-DD-anything.md`",
            Omission::NotASkill => "a workspace's skill is `skills/NAME/SKILL.md`",
        }
    }
}

/// The folder that holds the workspaces, or the root if it is one itself.
fn home(r: &mut Reader) -> Option<Place> {
    let root = root(r.db);
    r.probe(&root, WORKSPACES)
        .filter(|place| place.is_folder)
        .or_else(|| r.file_named(&root, &["SOUL.md"]).map(|_| root))
}

/// The folders, from the root, that may be workspaces.
pub fn workspace_folders(r: &mut Reader) -> Vec<String> {
    match home(r) {
        Some(home) if home.shown.is_empty() => vec![String::new()],
        Some(home) => folder_ids(r, &home).iter().map(|id| path::join(WORKSPACES, id)).collect(),
        None => Vec::new(),
    }
}

pub fn workspace_id(folder: &str) -> &str {
    if folder.is_empty() { ROOT_WORKSPACE } else { path::name(folder) }
}

/// The folder of a workspace, if it has any of a workspace's files.
pub fn workspace_folder(r: &mut Reader, id: &str) -> Option<Place> {
    let home = home(r).filter(|_| path::descends(id) && !id.contains('/'))?;
    let folder = if home.shown.is_empty() { (id == ROOT_WORKSPACE).then_some(home) } else { r.probe(&home, id) };
    folder.filter(|it| {
        it.is_folder
            && r.list(it)
                .iter()
                .any(|(name, _)| OWN_FILES.iter().chain(&["skills"]).any(|known| known.eq_ignore_ascii_case(name)))
    })
}

#[salsa::tracked]
pub fn workspace(db: &dyn Db, id: Id<'_>, day: Day) -> Traced<Option<Workspace>> {
    Reader::trace(db, |r| {
        let folder = workspace_folder(r, id.text(db))?;
        let mut it = Workspace { folder, day: None, pieces: Vec::new(), left_out: Vec::new() };
        for (name, kind) in
            [("AGENTS.md", Kind::Instructions), ("SOUL.md", Kind::Instructions), ("USER.md", Kind::User)]
        {
            it.add_named(r, name, kind);
        }
        it.add_skills(r);
        it.add_named(r, MEMORY, Kind::Memory);
        it.add_named(r, SUMMARY, Kind::Memory);
        it.add_notes(r, day);
        Some(it)
    })
}

impl Workspace {
    fn leave_out(&mut self, path: String, reason: Omission) {
        self.left_out.push(LeftOut { path, reason });
    }

    fn add_named(&mut self, r: &mut Reader, name: &str, kind: Kind) {
        if let Some(place) = r.file_named(&self.folder, &[name]) {
            self.add(r, place, kind);
        }
    }

    fn add(&mut self, r: &mut Reader, place: Place, kind: Kind) {
        let Some(file) = r.text(&place) else { return };
        let is_summary = place.name().eq_ignore_ascii_case(SUMMARY);
        let memory = self.pieces.iter().find(|piece| piece.kind == Kind::Memory).map_or("", |piece| &piece.text);
        let current = is_summary.then(|| summary::current(&file.text, memory)).flatten();
        let (text, is_memory) =
            (current.as_deref().unwrap_or(&file.text).trim(), matches!(kind, Kind::Memory | Kind::Note));
        if text.is_empty() || (is_memory && is_blank_memory(text)) {
            return self.leave_out(place.shown, Omission::Blank);
        }
        let cut = is_memory.then(|| Cut::of(text)).flatten();
        r.diagnostics.extend(cut.as_ref().map(|cut| truncated(file, cut)));
        self.pieces.push(Piece { kind, path: place.shown, text: text.into(), cut });
    }

    fn add_skills(&mut self, r: &mut Reader) {
        let Some(skills) = r.subfolder(&self.folder, "skills") else { return };
        for entry in visible(r, &skills) {
            let folder = r.enter(&skills, entry).filter(|place| place.is_folder);
            let Some(place) = folder.and_then(|folder| r.file_named(&folder, &["SKILL.md"])) else {
                self.leave_out(path::join(&skills.shown, &entry.0), Omission::NotASkill);
                continue;
            };
            let input = r.input(&place.real, Aspect::Text);
            let header = r.take(parse_skill(r.db, input));
            match r.file(input).map(|file| &*file.text) {
                Some(text) if text.trim().is_empty() => self.leave_out(place.shown, Omission::Blank),
                Some(text) => {
                    let kind = Kind::Skill {
                        name: header.name.clone().unwrap_or(entry.0.clone()),
                        description: header.description.clone(),
                    };
                    self.pieces.push(Piece {
                        kind,
                        path: place.shown,
                        text: text[Header::of(text).len()..].trim().into(),
                        cut: None,
                    });
                }
                None => {}
            }
        }
    }

    fn add_notes(&mut self, r: &mut Reader, day: Day) {
        let folder = r.subfolder(&self.folder, "memory");
        let mut notes: Vec<_> =
            folder.iter().flat_map(|folder| visible(r, folder)).map(|entry| (note_day(&entry.0), entry)).collect();
        notes.sort_by_key(|(dated, _)| *dated);
        self.day = match day {
            Day::Of(day) => Some(day),
            Day::Newest => notes.last().and_then(|(dated, _)| Some((*dated)?.0)),
        };
        let Some(folder) = folder else { return };
        for (dated, entry) in notes {
            let age = dated.zip(self.day).map(|((written, _), day)| day.duration_since(written).as_hours() / 24);
            let reason = match age.filter(|_| entry.1 != Entry::Folder) {
                Some(0..=EARLIER_DAYS) => {
                    r.enter(&folder, entry)
                        .filter(|place| !place.is_folder)
                        .into_iter()
                        .for_each(|place| self.add(r, place, Kind::Note));
                    continue;
                }
                Some(..0) => Omission::InTheFuture,
                Some(_) => Omission::TooOld,
                None => Omission::NotDated,
            };
            self.leave_out(path::join(&folder.shown, &entry.0), reason);
        }
    }
}

fn truncated(file: &Arc<File>, cut: &Cut) -> Diagnostic {
    const SHOWN: usize = 8;
    let under = match cut.headings.len() {
        0 => String::new(),
        1..=SHOWN => format!(", under {}", quoted(&cut.headings)),
        all => format!(", under {} and {} more headings", quoted(&cut.headings[..SHOWN]), all - SHOWN),
    };
    let at = file.text.len() - file.text.trim_start().len() + cut.at;
    Diagnostic::new(
        Code::MemoryTruncated,
        format!("{} characters from here on do not reach the prompt{under}", cut.characters),
    )
    .at(&file.at(at..file.text.len()))
    .help(format!("a memory file gives its first {MEMORY_CAP} characters; shorten it, or move what matters up"))
}
