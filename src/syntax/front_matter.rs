//! A Markdown file's header and body.

use super::fields::Decoder;
use super::yaml::{Node, Value};
use crate::diagnostic::{Code, Diagnostic};
use crate::source::text::Header;

/// The header's keys, or `None` if they cannot be read, and the byte at which the body starts.
pub fn parse(decoder: &mut Decoder, structured: &[&str]) -> (Option<Node>, usize) {
    match Header::of(&decoder.file.text) {
        Header::None => (Some(Node { value: Value::Null, span: 0..0 }), 0),
        Header::Closed { yaml, body } => (decoder.document(yaml, structured), body),
        Header::Unopened(lines) => {
            let problem = Diagnostic::new(Code::InvalidYaml, "this front matter has a closing line and no opening one");
            decoder.report(problem.at(&decoder.file.at(lines)).help("start the file with a line that is only `---`"));
            (None, 0)
        }
        Header::Unclosed(opening) => {
            let problem = Diagnostic::new(Code::InvalidYaml, "this front matter is never closed");
            decoder.report(problem.at(&decoder.file.at(opening)).help("end it with a line that is only `---`"));
            (None, 0)
        }
    }
}
