use clap::Subcommand;

use super::style::clip;
use super::{Common, Reply};
use crate::Entry;
use crate::diagnostic::Result;
use crate::source::text::read_named;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  rolebox memory write --kind preference 'Likes rye'\n  rolebox memory search rye")]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
    /// The workspace [default: the one in use, or the only one]
    #[arg(long, value_name = "ID", global = true)]
    workspace: Option<String>,
}

#[derive(Subcommand)]
enum Action {
    /// Store an entry, and print its id
    #[command(after_help = "Example:\n  rolebox memory write --kind decision --title Flour 'Buy from the mill'")]
    Write {
        /// preference, fact, procedure, warning, decision, task, or any other word
        #[arg(long, default_value = "note")]
        kind: String,
        /// A few words to stand before the text
        #[arg(long, default_value = "", hide_default_value = true, allow_hyphen_values = true)]
        title: String,
        /// Append to the day's note instead
        #[arg(long)]
        daily: bool,
        /// What to remember; - is standard input
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Print MEMORY.md and the recent notes, uncut
    #[command(after_help = "Example:\n  rolebox memory read")]
    Read,
    /// List entries, newest first
    #[command(after_help = "Example:\n  rolebox memory list --json")]
    List,
    /// List the entries that hold every word
    #[command(after_help = "Example:\n  rolebox memory search rye starter")]
    Search {
        /// Words or parts of words, in any case
        #[arg(required = true)]
        query: Vec<String>,
    },
    /// Print one entry
    #[command(after_help = "Example:\n  rolebox memory show 1kd0a7q2m4f9")]
    Show {
        /// The entry
        id: String,
    },
    /// Remove one entry for good
    #[command(after_help = "Example:\n  rolebox memory delete 1kd0a7q2m4f9")]
    Delete {
        /// The entry
        id: String,
    },
    /// Print every stored row as JSON, removed ones too
    #[command(after_help = "Example:\n  rolebox memory export > memory.json")]
    Export,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Reply> {
        let memory = common.open()?.memory(self.workspace.as_deref())?;
        let reply = Reply::default();
        Ok(match &self.action {
            Action::Write { kind, title, daily, text } => {
                let text =
                    if text == "-" { read_named("-".as_ref())?.text.trim_end().to_owned() } else { text.clone() };
                if *daily {
                    let path = memory.write_daily(kind, title, &text)?;
                    reply.with(common, "path", &path).text(common, |_| path + "\n")
                } else {
                    let entry = memory.write(kind, title, &text)?;
                    reply.with_fields(common, &entry).text(common, |_| entry.id + "\n")
                }
            }
            Action::Read => {
                let text = memory.read()?;
                reply.with(common, "text", &text).text(common, |_| text)
            }
            Action::List => entries(common, memory.list()?),
            Action::Search { query } => entries(common, memory.search(&query.join(" "))?),
            Action::Show { id } => {
                let entry = memory.show(id)?;
                let heading = format!("{} {} {} {}", entry.id, entry.kind, entry.created_at, entry.title);
                reply
                    .with_fields(common, &entry)
                    .text(common, |style| format!("{}\n{}\n", style.bold(heading.trim_end()), entry.content))
            }
            Action::Delete { id } => {
                memory.delete(id).map(|()| reply.with(common, "deleted", id).status(format!("deleted {id}")))?
            }
            Action::Export => {
                let rows = memory.export()?;
                reply
                    .with(common, "entries", &rows)
                    .text(common, |_| format!("{:#}\n", serde_json::json!({"entries": rows})))
            }
        })
    }
}

fn entries(common: &Common, entries: Vec<Entry>) -> Reply {
    let row = |it: &Entry| {
        let text = if it.title.is_empty() { it.content.clone() } else { format!("{}: {}", it.title, it.content) };
        vec![it.id.clone(), it.kind.clone(), clip(&text, 120), String::new()]
    };
    let reply = Reply::default().status(if entries.is_empty() {
        "no entries; `rolebox memory read` shows the daily notes and your own text"
    } else {
        ""
    });
    reply
        .with(common, "entries", &entries)
        .text(common, |style| style.table(0, &entries.iter().map(row).collect::<Vec<_>>()))
}
