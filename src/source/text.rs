//! Bytes to text, and how much of a file its header takes.

use std::borrow::Cow;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use crate::diagnostic::{Code, Diagnostic, File};

/// Decodes UTF-8, or UTF-16 with a BOM, with every line end as LF. Also tells whether the bytes were all text.
pub fn decode(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if memchr::memchr2(b'\r', 0, text.as_bytes()).is_none() {
        return (text, !malformed);
    }
    (text.replace("\r\n", "\n").replace('\r', "\n").into(), !malformed && !text.contains('\0'))
}

/// Where a Markdown file's front matter is.
#[derive(Debug, PartialEq, Eq)]
pub enum Header {
    None,
    /// The opening line, which nothing closes.
    Unclosed(Range<usize>),
    /// Lines of keys and a closing line, with no opening one.
    Unopened(Range<usize>),
    Closed {
        yaml: Range<usize>,
        body: usize,
    },
}

impl Header {
    pub fn of(text: &str) -> Header {
        let start = text.len() - text.trim_start().len();
        let mut lines = text[start..].split_inclusive('\n');
        let Some(opening) = lines.next().filter(|line| line.trim_end() == "---") else {
            return Header::unopened(text, start);
        };
        let yaml = start + opening.len();
        let mut at = yaml;
        for line in lines {
            if line.trim_end() == "---" {
                return Header::Closed { yaml: yaml..at, body: at + line.len() };
            }
            at += line.len();
        }
        Header::Unclosed(start..yaml)
    }

    fn unopened(text: &str, start: usize) -> Header {
        let is_key = |line: &str| {
            line.split_once(':')
                .is_some_and(|(key, _)| key.bytes().all(|byte| byte.is_ascii_lowercase() || b"_-".contains(&byte)))
        };
        let (mut end, mut has_description) = (start, false);
        for line in text[start..].split_inclusive('\n') {
            end += line.len();
            has_description |= line.starts_with("description:");
            if line.trim_end() == "---" && has_description {
                return Header::Unopened(start..end);
            } else if !is_key(line) && !line.starts_with([' ', '-']) {
                break;
            }
        }
        Header::None
    }

    /// How many bytes, from the start of the file, tell all there is to know about the header.
    pub fn len(&self) -> usize {
        match self {
            Header::None => 0,
            Header::Unclosed(lines) | Header::Unopened(lines) => lines.end,
            Header::Closed { body, .. } => *body,
        }
    }
}

/// Reads a file that the caller names on the command line, wherever it is. `-` is standard input.
pub fn read_named(path: &Path) -> Result<Arc<File>, Diagnostic> {
    const LIMIT: u64 = 64 << 20;
    let mut bytes = Vec::new();
    let read = match path.to_str() {
        Some("-") => io::stdin().take(LIMIT + 1).read_to_end(&mut bytes),
        _ => std::fs::File::open(path).and_then(|file| file.take(LIMIT + 1).read_to_end(&mut bytes)),
    };
    let (name, size) = (super::path::from_native(path), read.map_err(|error| Diagnostic::io("read", path, error))?);
    match decode(&bytes) {
        _ if size as u64 > LIMIT => {
            Err(Diagnostic::new(Code::TooLarge, "the file is larger than 64 MiB").in_file(name))
        }
        (text, true) => Ok(File::new(name, &*text)),
        (lossy, false) => Err(not_text(&name, &lossy)),
    }
}

/// What decoding leaves where the bytes were not text.
pub const UNDECODED: [char; 2] = [char::REPLACEMENT_CHARACTER, '\0'];

pub fn not_text(path: &str, lossy: &str) -> Diagnostic {
    let at = lossy.find(UNDECODED).unwrap_or(0);
    let why = if lossy[at..].starts_with('\0') {
        "holds a NUL byte, as binary files and UTF-16 without a BOM do"
    } else {
        "is neither UTF-8 nor UTF-16 with a BOM"
    };
    let problem = Diagnostic::new(Code::NotText, format!("this {why}"));
    problem.at(&File::new(path, lossy).at(at..lossy.ceil_char_boundary(at + 1))).help("save the file as UTF-8")
}
