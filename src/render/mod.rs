//! Resolved agents to text. Knows nothing of where that text goes.

mod jinja;
mod prompt;
mod templates;
pub mod xml;

pub use prompt::{Part, Prompt, prompt};
pub use templates::{Templates, root_templates};
