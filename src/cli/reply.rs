//! Printing: results to stdout, diagnostics and status to stderr, or one JSON document.

use std::io::{self, Write};
use std::process::ExitCode;

use serde::Serialize;
use serde_json::{Map, Value};

use super::style::Style;
use super::{Common, Format};
use crate::diagnostic::{Diagnostic, Error, Severity, count, fails, terminal};

#[derive(Default)]
pub struct Reply {
    pub text: String,
    pub json: Map<String, Value>,
    pub diagnostics: Vec<Diagnostic>,
    /// The last line on stderr, before the count of diagnostics.
    pub status: String,
    /// Whether the command failed for a reason other than its diagnostics.
    pub failed: bool,
    /// Whether `text` is already the command's JSON document.
    pub is_document: bool,
    /// Whether `text` already holds the diagnostics.
    pub is_quiet: bool,
}

#[derive(Serialize)]
struct Document<'a, D> {
    #[serde(flatten)]
    fields: &'a Map<String, Value>,
    diagnostics: Vec<D>,
}

impl Reply {
    pub fn new(diagnostics: Vec<Diagnostic>) -> Reply {
        Reply { diagnostics, ..Reply::default() }
    }

    pub fn failure(Error(diagnostics): Error, lists: &[&str]) -> Reply {
        let json = lists.iter().map(|key| (key.to_string(), Value::Array(Vec::new()))).collect();
        Reply { json, failed: true, ..Reply::new(diagnostics) }
    }

    /// Adds a key to the JSON document, if that is the format.
    pub fn with(mut self, common: &Common, key: &str, value: impl Serialize) -> Reply {
        if common.format == Format::Json {
            self.json.insert(key.to_owned(), serde_json::to_value(value).unwrap_or_default());
        }
        self
    }

    /// Adds each field of a struct to the JSON document.
    pub fn with_fields(mut self, common: &Common, value: impl Serialize) -> Reply {
        if let Some(Ok(Value::Object(fields))) = (common.format == Format::Json).then(|| serde_json::to_value(value)) {
            self.json.extend(fields);
        }
        self
    }

    /// Sets what stdout gets, unless the format is JSON.
    pub fn text(mut self, common: &Common, text: impl FnOnce(Style) -> String) -> Reply {
        if common.format != Format::Json {
            self.text = text(Style::of(&io::stdout()));
        }
        self
    }

    /// A list under `key` in JSON, and otherwise one item a line.
    pub fn lines(self, common: &Common, key: &str, items: &[String]) -> Reply {
        self.with(common, key, items)
            .text(common, |_| items.iter().map(|item| terminal::printable(item) + "\n").collect())
    }

    /// Sets what stdout gets in every format.
    pub fn document(self, text: String) -> Reply {
        Reply { text, is_document: true, ..self }
    }

    pub fn quietly(self) -> Reply {
        Reply { is_quiet: true, ..self }
    }

    /// This command and then another, as one reply.
    pub fn and(mut self, next: Reply) -> Reply {
        self.text += &next.text;
        self.json.extend(next.json);
        self.diagnostics.extend(next.diagnostics);
        self.diagnostics.sort();
        self.diagnostics.dedup();
        Reply { status: format!("{}; {}", self.status, next.status), failed: self.failed || next.failed, ..self }
    }

    pub fn status(self, status: impl Into<String>) -> Reply {
        Reply { status: status.into(), ..self }
    }

    pub fn failed_if(self, failed: bool) -> Reply {
        Reply { failed, ..self }
    }

    pub fn print(self, common: &Common) -> ExitCode {
        let failed = self.failed || fails(&self.diagnostics, common.strict);
        let is_lost = self.write(common, true).is_err_and(|it| it.kind() != io::ErrorKind::BrokenPipe);
        ExitCode::from(u8::from(failed || is_lost))
    }

    /// Prints JSON on one line, and tells whether anyone still reads.
    pub fn print_one_of_many(self, common: &Common) -> bool {
        self.write(common, false).is_ok()
    }

    fn write(mut self, common: &Common, is_indented: bool) -> io::Result<()> {
        let mut status = String::new();
        if common.format == Format::Json && !self.is_document {
            let document = Document {
                fields: &self.json,
                diagnostics: self.diagnostics.iter().map(Diagnostic::to_json).collect(),
            };
            let text =
                if is_indented { serde_json::to_string_pretty(&document) } else { serde_json::to_string(&document) };
            self.text = text? + "\n";
        } else {
            let shown = if self.is_quiet { &[] } else { self.diagnostics.as_slice() };
            let _ = io::stderr().write_all(terminal::render(shown, Style::of(&io::stderr()).is_on()).as_bytes());
            status = self.last_line();
        }
        let mut stdout = io::stdout().lock();
        let written = stdout.write_all(self.text.as_bytes()).and_then(|()| stdout.flush());
        match &written {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => status.clear(),
            Err(error) => status = format!("cannot write the output: {error}\n"),
            Ok(()) => {}
        }
        let _ = io::stderr().write_all(status.as_bytes());
        written
    }

    fn last_line(&self) -> String {
        let tally = |severity: Severity| {
            let number = self.diagnostics.iter().filter(|d| d.severity == severity).count();
            (number > 0).then(|| count(number, severity.name()))
        };
        let status = Some(self.status.clone()).filter(|status| !status.is_empty());
        let parts: Vec<_> = [status, tally(Severity::Error), tally(Severity::Warning)].into_iter().flatten().collect();
        if parts.is_empty() { String::new() } else { parts.join("; ") + "\n" }
    }
}
