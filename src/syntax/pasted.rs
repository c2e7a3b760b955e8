//! What text pasted from a web page or a chat brings into YAML, and YAML's own errors would not name.

use std::ops::Range;
use std::sync::Arc;

use crate::diagnostic::{Code, Diagnostic, File};

/// The likely cause of a syntax error at byte `at`. YAML often notices only on the next line of the same map.
pub fn cause(file: &Arc<File>, at: usize) -> Option<Diagnostic> {
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let start = file.text.get(..at)?.rfind('\n').map_or(0, |end| end + 1);
    let above = file.text[..start].lines().next_back().filter(|above| indent(above) <= indent(&file.text[start..]));
    above.and_then(|_| fault_in_line(file, start - 1)).or_else(|| fault_in_line(file, at))
}

/// The error for unquoted text that parses, but was meant as a key or a list's item. Indented with such spaces, a
/// denial would silently stand outside `permission`.
pub fn misread(file: &Arc<File>, text: &str, span: &Range<usize>) -> Option<Diagnostic> {
    let (first, _) = text.split_once(is_odd_space)?;
    let (before, after) = (file.text.get(..span.start)?.trim_end_matches(' '), file.text.get(span.end..)?);
    let is_markup = match first {
        "" => after.starts_with(':') || text.trim_start_matches(is_odd_space).starts_with("- "),
        _ => first == "-" || (first.ends_with(':') && !first.contains(' ')),
    };
    (is_markup && (before.is_empty() || before.ends_with('\n'))).then(|| fault_in_line(file, span.start))?
}

/// The error for the line that holds byte `at` of the file, if it has a fence or a lookalike of YAML's punctuation.
fn fault_in_line(file: &Arc<File>, at: usize) -> Option<Diagnostic> {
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

/// A no-break, ideographic or zero-width space.
fn is_odd_space(c: char) -> bool {
    !c.is_ascii() && (c.is_whitespace() || c == '\u{200b}')
}
