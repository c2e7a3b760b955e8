use super::{Common, Format, Reply};
use crate::Outcome;
use crate::command::graph::Focus;
use crate::diagnostic::Result;

pub const FORMATS: &[Format] = &[Format::Mermaid, Format::Dot, Format::Svg];

#[derive(clap::Args)]
#[command(
    after_help = "Formats: text, json, mermaid, dot, svg\n\nExample:\n  rolebox graph baker --focus state-machine --format svg > baker.svg"
)]
pub struct Arguments {
    /// The agent [default: the default role]
    id: Option<String>,
    /// What to draw
    #[arg(long, default_value = "state-machine", ignore_case = true)]
    focus: Focus,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Reply> {
        let Outcome { value: diagram, diagnostics } = common.open()?.diagram(self.id.as_deref(), self.focus)?;
        Ok(Reply::new(diagnostics).with_fields(common, &diagram).text(common, |_| match common.format {
            Format::Mermaid => diagram.to_mermaid(),
            Format::Dot => diagram.to_dot(),
            Format::Svg => diagram.to_svg(),
            _ => diagram.to_text(),
        }))
    }
}
