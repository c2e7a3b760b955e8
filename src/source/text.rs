//! Bytes to text, and how much of a file its header takes.

use std::borrow::Cow;
use std::ops::Range;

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
    Closed {
        yaml: Range<usize>,
        body: usize,
    },
}

impl Header {
    pub fn of(text: &str) -> Header {
        let start = text.len() - text.trim_start().len();
        let mut lines = text[start..].split_inclusive('\n');
        let Some(opening) = lines.next().filter(|line| line.trim_end() == "---") else { return Header::None };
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

    /// How many bytes, from the start of the file, tell all there is to know about the header.
    pub fn len(&self) -> usize {
        match self {
            Header::None => 0,
            Header::Unclosed(opening) => opening.end,
            Header::Closed { body, .. } => *body,
        }
    }
}
