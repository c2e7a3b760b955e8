//! Diagnostics as plain data. The submodules are views of it.

pub mod ci;
mod code;
mod location;
pub mod terminal;

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub use code::{Code, Severity};
pub use location::{Excerpt, File, Loc, Spanned};

/// One thing that is wrong, with its place and a hint. Sorts by place.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Diagnostic {
    /// The file, relative to the root if it is inside it.
    pub file: Option<String>,
    /// The line and span in that file.
    pub excerpt: Option<Box<Excerpt>>,
    /// The kind.
    pub code: Code,
    /// The code's own severity, or the one that a rule gives it.
    pub severity: Severity,
    /// What is wrong, in lower case.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
}

impl Diagnostic {
    pub(crate) fn new(code: Code, message: impl Into<String>) -> Diagnostic {
        Diagnostic { file: None, excerpt: None, code, severity: code.severity(), message: message.into(), help: None }
    }

    pub(crate) fn io(doing: &str, path: &Path, error: impl fmt::Display) -> Diagnostic {
        Diagnostic::new(Code::Io, format!("cannot {doing} `{}`: {error}", path.display()))
    }

    pub(crate) fn at(mut self, loc: &Loc) -> Diagnostic {
        if let Some((file, span)) = &loc.0 {
            self.file = Some(file.path.clone());
            self.excerpt = Some(Box::new(file.excerpt(span)));
        }
        self
    }

    pub(crate) fn in_file(mut self, path: impl Into<String>) -> Diagnostic {
        self.file = Some(path.into());
        self
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Diagnostic {
        self.help = Some(help.into());
        self
    }

    /// Replaces the hint with "did you mean", if one of `known` is near `name`.
    pub(crate) fn suggest<S: AsRef<str>>(self, name: &str, known: impl IntoIterator<Item = S>) -> Diagnostic {
        match nearest(name, known) {
            Some(near) => self.help(format!("did you mean `{}`?", near.as_ref())),
            None => self,
        }
    }

    pub(crate) fn into_warning(mut self) -> Diagnostic {
        self.severity = Severity::Warning;
        self
    }

    /// Whether this fails a command that is not strict.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The form that `--format json` prints.
    pub fn to_json(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Json<'a> {
            code: Code,
            severity: Severity,
            message: &'a str,
            file: &'a Option<String>,
            line: Option<usize>,
            column: Option<usize>,
            end_column: Option<usize>,
            help: &'a Option<String>,
        }
        let (Diagnostic { code, severity, message, file, help, .. }, excerpt) = (self, self.excerpt.as_deref());
        let (line, column) = excerpt.map(|it| (it.line, it.column)).unzip();
        Json {
            code: *code,
            severity: *severity,
            message,
            file,
            line,
            column,
            end_column: excerpt.map(Excerpt::end_column),
            help,
        }
    }
}

/// The diagnostics that stopped a command.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.iter().map(|d| d.message.as_str()).collect::<Vec<_>>().join("; "))]
pub struct Error(pub Vec<Diagnostic>);

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Error {
        Error(vec![diagnostic])
    }
}

/// A value, or the diagnostics that prevented it.
pub type Result<T, E = Error> = std::result::Result<T, E>;

pub fn has_errors(diagnostics: &[Diagnostic]) -> bool {
    diagnostics.iter().any(Diagnostic::is_error)
}

/// The candidate that `name` is most likely a slip for.
pub fn nearest<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> Option<S> {
    let lower = name.to_lowercase();
    let reach = (name.chars().count() / 3).clamp(1, 4);
    known
        .into_iter()
        .filter(|candidate| candidate.as_ref() != name && candidate.as_ref().len().abs_diff(name.len()) <= reach)
        .map(|candidate| (strsim::osa_distance(&lower, &candidate.as_ref().to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= reach)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// "`a`, `b`, `c`", for messages.
pub fn quoted<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect::<Vec<_>>().join(", ")
}

/// "1 file", "2 files".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Whether these diagnostics fail a command. A strict one fails on warnings too.
pub fn fails(diagnostics: &[Diagnostic], strict: bool) -> bool {
    diagnostics.iter().any(|d| d.severity.fails(strict))
}
