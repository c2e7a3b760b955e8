//! Places in source files.

use std::ops::{Deref, Range};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

/// How many bytes of a long line a diagnostic keeps on each side of its start.
const EXCERPT_REACH: usize = 300;
const STRIDE: usize = 1024;

/// A source file's path and text.
#[derive(Debug)]
pub struct File {
    pub path: String,
    pub text: Arc<str>,
    line_starts: OnceLock<Vec<usize>>,
    /// The characters before each `STRIDE` bytes, so that many columns on one long line are still quick to count.
    strides: OnceLock<Vec<usize>>,
}

impl File {
    pub fn new(path: impl Into<String>, text: impl Into<Arc<str>>) -> Arc<File> {
        Arc::new(File { path: path.into(), text: text.into(), line_starts: OnceLock::new(), strides: OnceLock::new() })
    }

    pub fn at(self: &Arc<Self>, span: Range<usize>) -> Loc {
        Loc(Some((self.clone(), span)))
    }

    /// The start of the file, for what concerns all of it.
    pub fn top(self: &Arc<Self>) -> Loc {
        let start = self.text.len() - self.text.trim_start().len();
        self.at(start..self.text.len())
    }

    fn characters_before(&self, at: usize) -> usize {
        let between =
            |from, to| self.text[self.text.ceil_char_boundary(from)..self.text.ceil_char_boundary(to)].chars().count();
        let strides = self.strides.get_or_init(|| {
            let counts = (0..=self.text.len()).step_by(STRIDE).map(|from| between(from, from + STRIDE));
            counts.scan(0, |total, count| Some(std::mem::replace(total, *total + count))).collect()
        });
        strides[at / STRIDE] + between(at / STRIDE * STRIDE, at)
    }

    pub(super) fn excerpt(&self, span: &Range<usize>) -> Excerpt {
        let text = &*self.text;
        let starts = self.line_starts.get_or_init(|| {
            std::iter::once(0).chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1)).collect()
        });
        let start = text.floor_char_boundary(span.start);
        let line = starts.partition_point(|&at| at <= start);
        let line_start = starts[line - 1];
        let line_end = starts.get(line).map_or(text.len(), |next| next - 1);
        let from = text.ceil_char_boundary(line_start.max(start.saturating_sub(EXCERPT_REACH)));
        let to = text.floor_char_boundary(line_end.min(start + EXCERPT_REACH));
        let end = text.floor_char_boundary(span.end.clamp(start, to));
        Excerpt {
            line,
            column: self.characters_before(start) - self.characters_before(line_start) + 1,
            text: text[from..to].to_owned(),
            start: start - from,
            end: end - from,
        }
    }
}

impl PartialEq for File {
    fn eq(&self, other: &File) -> bool {
        self.path == other.path && self.text == other.text
    }
}

impl Eq for File {}

/// A byte range of a file. Values read back from a compiled graph have none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Loc(pub Option<(Arc<File>, Range<usize>)>);

impl Loc {
    pub fn path(&self) -> &str {
        self.0.as_ref().map_or("", |(file, _)| &file.path)
    }

    /// Narrows to where `part` is written, if it is written as is.
    pub fn narrow(&self, part: &str) -> Loc {
        let found = self.0.as_ref().and_then(|(file, span)| {
            let start = span.start + file.text.get(span.clone())?.find(part)?;
            Some(file.at(start..start + part.len()))
        });
        found.unwrap_or_else(|| self.clone())
    }
}

/// A value and where it was written. It serializes as the value alone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Spanned<T> {
    pub value: T,
    #[serde(skip)]
    pub loc: Loc,
}

impl<T> Deref for Spanned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

/// The source line of a diagnostic, kept with it so that showing it reads no file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Excerpt {
    /// Counted from 1.
    pub line: usize,
    /// Counted from 1, in characters.
    pub column: usize,
    /// The line, clipped if it is very long.
    pub text: String,
    /// The first marked byte of `text`.
    pub start: usize,
    /// The byte after the last marked one.
    pub end: usize,
}

impl Excerpt {
    /// The column after the last marked one.
    pub fn end_column(&self) -> usize {
        self.column + self.text.get(self.start..self.end).map_or(0, |marked| marked.chars().count())
    }
}

/// `file:line`.
impl std::fmt::Display for Loc {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.as_ref().map_or(Ok(()), |(file, span)| write!(f, "{}:{}", file.path, file.excerpt(span).line))
    }
}
