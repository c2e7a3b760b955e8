//! Resolved agents to text. Knows nothing of where that text goes.

mod anatomy;
pub mod diagram;
mod jinja;
mod prompt;
mod prompt_template;
pub mod settings;
mod step;
mod templates;
pub mod tokens;
mod workspace;
pub mod xml;

pub use anatomy::{Section, SectionKind, sections};
pub use prompt::{Prompt, opening_functions, prompt, prompt_after};
pub use step::{RenderedStep, standalone_graph};
pub use templates::{Templates, root_templates, template_names};
pub use workspace::workspace_prompt;
