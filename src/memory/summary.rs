//! `memory_summary.md`: the newest entries, clipped.

use super::{Entry, block};
use crate::diagnostic::Diagnostic;
use crate::model::workspace::{SUMMARY_MARK, is_blank_memory};
use crate::output::{UserFile, durable};

const ENTRIES: usize = 20;
/// Twenty entries of this many characters fit under the cap.
const CLIP: usize = 250;
const TITLE_CLIP: usize = 50;

/// A file that anyone else wrote or edited is first copied aside.
pub fn write(file: &UserFile, entries: &[Entry]) -> Result<(), Diagnostic> {
    let old = file.text.replace("\r\n", "\n");
    let is_ours = old
        .split_once("-->")
        .is_some_and(|(_, bullets)| render(bullets).trim() == old.trim_start_matches('\u{feff}').trim());
    if !is_ours && !is_blank_memory(&old) {
        let mut backups = (1..).map(|nth| file.path.with_extension(format!("{nth}.bak")));
        let free = backups.find(|path| path.symlink_metadata().is_err());
        free.iter().try_for_each(|path| durable::write(path, file.text.as_bytes()))?;
    }
    let bullet = |it: &Entry| {
        let room = CLIP - it.title.chars().count().min(TITLE_CLIP);
        block::bullet(&it.id, &clip(&it.title, TITLE_CLIP), &clip(&it.content, room))
    };
    file.save(&file.with_line_ends(&render(&entries.iter().take(ENTRIES).map(bullet).collect::<String>())))
}

/// The digest shows later whether the bullets were edited.
fn render(bullets: &str) -> String {
    let (bullets, digest) = (bullets.trim(), blake3::hash(bullets.trim().as_bytes()).to_hex());
    format!("# Recent memory\n\n{SUMMARY_MARK} ({digest:.6}). Edit MEMORY.md instead. -->\n\n{bullets}\n")
}

fn clip(text: &str, most: usize) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    line.char_indices().nth(most).map_or(line.clone(), |(at, _)| format!("{}…", &line[..at]))
}
