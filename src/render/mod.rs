//! Resolved agents to text. Knows nothing of where that text goes.

pub mod diagram;
mod jinja;
mod prompt;
mod step;
mod templates;
pub mod tokens;
mod workspace;
pub mod xml;

pub use prompt::{Part, Prompt, prompt, prompt_after};
pub use step::{RenderedStep, standalone_graph};
pub use templates::{Templates, root_templates};
pub use workspace::workspace_prompt;
