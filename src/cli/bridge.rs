use super::session::live_options;
use super::{Common, Reply};
use crate::Client;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::source::text::read_named;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolebox bridge claude baker < hook-input.json")]
pub struct Arguments {
    /// The client whose glue is calling
    client: Client,
    /// For Claude Code, the agent that declares the hook
    #[arg(required_if_eq("client", "claude"))]
    agent: Option<String>,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Reply> {
        let (project, input, options) = (common.open()?, read_named("-".as_ref())?, live_options()?);
        let malformed = |error| {
            Diagnostic::new(Code::InvalidField, format!("this is not a hook's input: {error}"))
                .help("run `rolebox build` again")
        };
        let reply = match self.client {
            Client::Opencode => serde_json::json!(
                project.answer_opencode(serde_json::from_str(&input.text).map_err(malformed)?, options)?
            ),
            Client::Claude => project.answer_claude(
                self.agent.as_deref().unwrap_or(""),
                &serde_json::from_str(&input.text).map_err(malformed)?,
                options,
            )?,
        };
        Ok(Reply::default().document(format!("{reply}\n")))
    }
}
