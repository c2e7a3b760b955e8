use super::{Common, Reply};
use crate::command::schema::{SchemaKind, schema};
use crate::diagnostic::Result;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolebox schema role > role.schema.json")]
pub struct Arguments {
    /// The kind of file
    #[arg(default_value = "role")]
    kind: SchemaKind,
}

impl Arguments {
    pub fn run(&self, _: &Common) -> Result<Reply> {
        Ok(Reply::default().document(format!("{:#}\n", schema(self.kind))))
    }
}
