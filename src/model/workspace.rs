//! The rules for a workspace's memory files.

use jiff::civil::Date;

use crate::source::path;
use crate::syntax::memory_block::heading;

/// How many characters of each memory file reach the prompt.
pub const MEMORY_CAP: usize = 6000;
pub const TRUNCATION_MARK: &str = "... (memory truncated)";
/// The day, and this many before it.
pub const EARLIER_DAYS: i64 = 2;

pub const MEMORY: &str = "MEMORY.md";
pub const SUMMARY: &str = "memory_summary.md";

/// What to leave out of a workspace's prompt, for a shared audience.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Without {
    /// `USER.md`.
    pub user: bool,
    /// `MEMORY.md`, its summary and the daily notes.
    pub memory: bool,
}

/// The day whose notes a prompt holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Day {
    Of(Date),
    /// That of the newest note, which does not change overnight.
    Newest,
}

/// The day of `YYYY-MM-DD.md` or `YYYY-MM-DD-anything.md`, and the part after it.
pub fn note_day(file_name: &str) -> Option<(Date, &str)> {
    let (day, rest) = path::markdown_stem(file_name)?.split_at_checked("YYYY-MM-DD".len())?;
    Some((day.parse().ok()?, rest)).filter(|_| rest.is_empty() || rest.starts_with(['-', '_', ' ']))
}

/// Whether there is nothing but headings and comments.
pub fn is_blank_memory(mut text: &str) -> bool {
    loop {
        text = text.trim_start();
        let (line, after_line) = text.split_once('\n').unwrap_or((text, ""));
        text = match text.strip_prefix("<!--").and_then(|comment| comment.split_once("-->")) {
            _ if text.is_empty() => return true,
            Some((_, after)) => after,
            None if heading(line).is_some() => after_line,
            None => return false,
        };
    }
}

/// What the cap takes from a memory file.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Cut {
    /// The byte of the trimmed text at which it is cut.
    #[serde(skip)]
    pub at: usize,
    pub characters: usize,
    /// The headings that lose text.
    pub headings: Vec<String>,
}

impl Cut {
    pub fn of(text: &str) -> Option<Cut> {
        let (at, _) = text.char_indices().nth(MEMORY_CAP)?;
        let line_end = text[at..].find('\n').map_or(text.len(), |end| at + end);
        let open = text[..line_end].lines().rev().find_map(heading);
        let headings =
            open.into_iter().chain(text[line_end..].lines().filter_map(heading)).map(str::to_owned).collect();
        Some(Cut { at, characters: text[at..].chars().count(), headings })
    }
}
