//! minijinja, set up to be strict and bounded, with its errors as diagnostics.

use std::io;
use std::sync::Arc;

use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, ErrorKind, UndefinedBehavior, Value};

use super::xml;
use crate::diagnostic::{Code, Diagnostic, File};
use crate::source::SIZE_LIMIT;

/// The work of one rendering: each instruction costs one, as does each 64 bytes of data.
const FUEL: u64 = 4_000_000;

pub fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    if let Ok(syntax) =
        SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build()
    {
        environment.set_syntax(syntax);
    }
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_debug(true);
    environment.set_fuel(Some(FUEL));
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.add_filter("cdata", |text: &str| Value::from_safe_string(xml::cdata(text)));
    environment.set_formatter(|out, state, value| {
        let shown;
        let text = match value.as_str() {
            Some(text) => text,
            None if value.is_none() || value.is_undefined() => "",
            None if value.kind() == minijinja::value::ValueKind::Bool => {
                ["false", "true"][usize::from(value.is_true())]
            }
            None => {
                shown = value.to_string();
                &shown
            }
        };
        let is_xml = state.name().ends_with(".xml.j2") && !value.is_safe();
        Ok(out.write_str(&if is_xml { xml::escape(text) } else { text.into() })?)
    });
    environment
}

pub fn render(environment: &Environment, name: &str, context: Value) -> Result<String, minijinja::Error> {
    let mut out = Bounded(Vec::with_capacity(4096));
    environment.get_template(name)?.render_captured_to(context, &mut out)?;
    String::from_utf8(out.0).map_err(|error| minijinja::Error::new(ErrorKind::BadSerialization, error.to_string()))
}

struct Bounded(Vec<u8>);

impl io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > SIZE_LIMIT {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Points at the innermost template that failed. `file_of` gives a template's source by its name.
pub fn diagnostic(error: &minijinja::Error, file_of: impl Fn(&str) -> Option<Arc<File>>) -> Diagnostic {
    let chain = std::iter::successors(Some(error), |error| std::error::Error::source(*error)?.downcast_ref());
    let error = chain.last().unwrap_or(error);
    let problem = match error.kind() {
        ErrorKind::WriteFailure => too_large(),
        ErrorKind::OutOfFuel => Diagnostic::new(Code::TooLarge, format!("this template takes more than {FUEL} steps")),
        kind => Diagnostic::new(
            Code::InvalidTemplate,
            error.detail().map_or(kind.to_string(), |detail| format!("{kind}: {detail}")),
        ),
    };
    match error.name().and_then(file_of) {
        Some(file) => problem.at(&error.range().map_or(file.top(), |span| file.at(span))),
        None => problem,
    }
}

pub fn too_large() -> Diagnostic {
    Diagnostic::new(Code::TooLarge, "the prompt would be larger than 8 MiB")
}
