//! Diagnostics for people, drawn by miette.

use std::fmt::{self, Display};

use miette::{
    GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteError, MietteSpanContents, SourceCode, SourceSpan,
    SpanContents,
};
use rayon::prelude::*;

use super::{Diagnostic, Severity};

/// Fewer diagnostics than this are not worth a second thread.
const PER_THREAD: usize = 64;

/// Draws each diagnostic with its source line, span and hint.
pub fn render(diagnostics: &[Diagnostic], colour: bool) -> String {
    let theme = if colour { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
    let handler = GraphicalReportHandler::new_themed(theme).with_context_lines(0).with_wrap_lines(false);
    let draw = |diagnostics: &[Diagnostic]| {
        let mut out = String::new();
        for diagnostic in diagnostics {
            let line = diagnostic.excerpt.as_ref().map(|e| printable(&e.text)).unwrap_or_default();
            if handler.render_report(&mut out, &View { diagnostic, line }).is_err() {
                out.push_str(&printable(&diagnostic.message));
            }
            out.push('\n');
        }
        out
    };
    if diagnostics.len() <= PER_THREAD {
        draw(diagnostics)
    } else {
        diagnostics.par_chunks(PER_THREAD).map(draw).collect()
    }
}

/// Replaces control characters, which could drive the terminal, keeping byte offsets.
pub fn printable(text: &str) -> String {
    let visible = |c: char| match c {
        '\n' | '\t' => c,
        _ if c.is_ascii_control() => '?',
        _ if c.is_control() => '¿',
        _ => c,
    };
    text.chars().map(visible).collect()
}

#[derive(Debug)]
struct View<'a> {
    diagnostic: &'a Diagnostic,
    line: String,
}

impl Display for View<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let (Some(file), None) = (&self.diagnostic.file, &self.diagnostic.excerpt) {
            write!(f, "{}: ", printable(file))?;
        }
        f.write_str(&printable(&self.diagnostic.message))
    }
}

impl std::error::Error for View<'_> {}

impl miette::Diagnostic for View<'_> {
    fn code(&self) -> Option<Box<dyn Display + '_>> {
        Some(Box::new(format!("{}[{}]", self.diagnostic.severity.name(), self.diagnostic.code.name())))
    }

    fn severity(&self) -> Option<miette::Severity> {
        Some(match self.diagnostic.severity {
            Severity::Error => miette::Severity::Error,
            Severity::Warning => miette::Severity::Warning,
            Severity::Note => miette::Severity::Advice,
        })
    }

    fn help(&self) -> Option<Box<dyn Display + '_>> {
        Some(Box::new(printable(self.diagnostic.help.as_ref()?)))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(self)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        let excerpt = self.diagnostic.excerpt.as_ref()?;
        Some(Box::new(std::iter::once(LabeledSpan::underline(excerpt.start..excerpt.end))))
    }
}

impl SourceCode for View<'_> {
    fn read_span<'a>(
        &'a self,
        _: &SourceSpan,
        _: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let excerpt = self.diagnostic.excerpt.as_ref().ok_or(MietteError::OutOfBounds)?;
        Ok(Box::new(MietteSpanContents::new_named(
            printable(self.diagnostic.file.as_deref().unwrap_or("")),
            self.line.as_bytes(),
            (0..self.line.len()).into(),
            excerpt.line.saturating_sub(1),
            excerpt.column.saturating_sub(1),
            1,
        )))
    }
}
