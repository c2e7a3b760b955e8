//! What text pasted from a web page or a chat brings into YAML, and YAML's own errors would not name.

use std::sync::Arc;

use crate::diagnostic::{Code, Diagnostic, File};

/// The error for the line that holds byte `at` of the file, if it has a fence or a lookalike of YAML's punctuation.
pub fn fault_in_line(file: &Arc<File>, at: usize) -> Option<Diagnostic> {
    let at = file.text.floor_char_boundary(at);
    let start = file.text[..at].rfind('\n').map_or(0, |end| end + 1);
    let line = file.text[start..].lines().next()?;
    let error = |message: String, at: usize, length: usize| {
        Diagnostic::new(Code::InvalidYaml, message).at(&file.at(start + at..start + at + length))
    };
    if line.starts_with("```") {
        return Some(
            error("a Markdown fence is not YAML".to_owned(), 0, line.len()).help("remove this line and its twin"),
        );
    }
    let after_key =
        line.trim_start_matches([' ', '-']).trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_-".contains(c));
    let rest = after_key.strip_prefix(':').unwrap_or(after_key);
    let (odd, meant) = match rest.chars().next()? {
        odd if is_odd_space(odd) => (odd, "space"),
        '：' => ('：', "colon and space"),
        _ => return None,
    };
    let message = format!("U+{:04X} stands here, which YAML takes for a letter", odd as u32);
    Some(error(message, line.len() - rest.len(), odd.len_utf8()).help(format!("type a plain {meant} in its place")))
}

/// The same for the first such line in a range of the file.
pub fn first_fault(file: &Arc<File>, from: usize, to: usize) -> Option<Diagnostic> {
    let breaks = file.text.get(from..to)?.match_indices('\n').map(|(at, _)| from + at + 1);
    [from].into_iter().chain(breaks).find_map(|at| fault_in_line(file, at))
}

/// A no-break, ideographic or zero-width space.
pub fn is_odd_space(c: char) -> bool {
    !c.is_ascii() && (c.is_whitespace() || c == '\u{200b}')
}
