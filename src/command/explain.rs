//! `explain`: each part of a prompt, with its source and tokens.

use serde::Serialize;

use super::show::Subject;
use crate::diagnostic::Result;
use crate::project::{Outcome, Project};
use crate::render::{self, Section};

#[derive(Debug, Serialize)]
pub struct Explained {
    /// Of the whole prompt. Tokens merge across the ends of parts, so the parts may add up to a few more.
    pub tokens: usize,
    pub parts: Vec<Counted>,
}

#[derive(Debug, Serialize)]
pub struct Counted {
    #[serde(flatten)]
    pub section: Section,
    pub tokens: usize,
}

impl Project {
    pub(crate) fn explain(&self, subject: &Subject) -> Result<Outcome<Explained>> {
        let Outcome { value: (text, sections), diagnostics } = self.try_query(|r| {
            let prompt = self.prompt(r, subject)?;
            Ok((prompt.text(), render::sections(r, &prompt)))
        })?;
        let counts = self.count_tokens(
            &sections.iter().map(|section| section.text.as_str()).chain([text.as_str()]).collect::<Vec<_>>(),
        );
        let tokens = counts.last().copied().unwrap_or(0);
        let parts = sections.into_iter().zip(counts).map(|(section, tokens)| Counted { section, tokens }).collect();
        Ok(Outcome { value: Explained { tokens, parts }, diagnostics })
    }
}
