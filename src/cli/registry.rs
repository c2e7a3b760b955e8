//! `registry`, and what the commands that use registries share.

use std::any::Any;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish};

use super::{Common, Reply};
use crate::Error;
use crate::diagnostic::Result;
use crate::registry::Library;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolebox registry add ../our-roles --name team")]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add a git repository that has a registry.yaml
    #[command(after_help = "Example:\n  rolebox registry add ../our-roles --name team")]
    Add {
        /// Anything that git can fetch
        url: String,
        /// What to call it [default: the URL's last part]
        #[arg(long)]
        name: Option<String>,
        /// Look here first for roles
        #[arg(long)]
        default: bool,
    },
    /// List the registries, the default first
    #[command(after_help = "Example:\n  rolebox registry list")]
    List,
    /// Forget a registry. Its roles stay installed
    #[command(after_help = "Example:\n  rolebox registry remove team")]
    Remove {
        /// The registry
        name: String,
    },
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Reply> {
        with_library(common, |library| {
            Ok(match &self.action {
                Action::Add { url, name, default } => {
                    let name = library.add_registry(url, name.as_deref(), *default)?.name;
                    Reply::default().status(format!("added `{name}`")).with(common, "added", name)
                }
                Action::Remove { name } => library
                    .remove_registry(name)
                    .map(|()| Reply::default().status(format!("removed `{name}`")).with(common, "removed", name))?,
                Action::List => {
                    let mut registries = library.registries()?;
                    registries.iter_mut().for_each(|it| it.url = without_password(&it.url));
                    let rows: Vec<_> = registries
                        .iter()
                        .map(|it| {
                            vec![it.name.clone(), it.url.clone(), if it.default { "default" } else { "" }.to_owned()]
                        })
                        .collect();
                    Reply::default().with(common, "registries", &registries).text(common, |style| style.table(0, &rows))
                }
            })
        })
    }
}

fn without_password(url: &str) -> String {
    let parts = url.split_once("://").filter(|(scheme, _)| scheme.starts_with("http"));
    let hidden = parts
        .and_then(|(scheme, rest)| Some(format!("{scheme}://***{}", &rest[rest.split('/').next()?.rfind('@')?..])));
    hidden.unwrap_or_else(|| url.to_owned())
}

/// Runs a command on the user's library, and adds the library's own diagnostics to its result.
pub fn with_library(common: &Common, command: impl FnOnce(&Library) -> Result<Reply>) -> Result<Reply> {
    let library = Library::open(common.options()?, progress)?;
    let mut result = command(&library);
    match &mut result {
        Ok(Reply { diagnostics, .. }) | Err(Error(diagnostics)) => {
            drop(diagnostics.splice(..0, library.diagnostics.take()))
        }
    }
    result
}

fn progress(step: &str) -> Box<dyn Any> {
    if !io::stderr().is_terminal() {
        return Box::new(writeln!(io::stderr(), "{step}"));
    }
    let spinner = ProgressBar::new_spinner().with_message(step.to_owned()).with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(100));
    Box::new(spinner)
}
