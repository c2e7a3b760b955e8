//! The command line. One file per command: parse arguments, call the library, print.

mod affected;
mod bridge;
mod build;
mod check;
mod clean;
mod completions;
mod context;
mod diff;
mod explain;
mod graph;
mod hook;
mod info;
mod init;
mod install;
mod list;
mod mcp;
mod memory;
mod monitor;
mod registry;
mod reply;
mod schema;
mod search;
mod session;
mod show;
mod simulate;
mod style;
mod sync;
mod test;
mod uninstall;
mod update;
mod workspace;

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};

use crate::diagnostic::{Code, Diagnostic, Result};
use crate::project::{Home, Options, Project};
use reply::Reply;

/// Compiles AI agent definitions into system prompts and function state graphs.
#[derive(Parser)]
#[command(name = "rolebox", version, after_help = "Example:\n  rolebox init baker -y && rolebox build")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

macro_rules! commands {
    ($($(#[$about:meta])* $variant:ident($arguments:ty),)*) => {
        #[derive(Subcommand)]
        #[command(defer = true)]
        enum Command { $($(#[$about])* $variant($arguments)),* }

        impl Command {
            fn run(&self, common: &Common) -> Result<Reply> {
                match self { $(Command::$variant(arguments) => arguments.run(common)),* }
            }
        }
    };
}

commands! {
    /// Scaffold a role
    Init(init::Arguments),
    /// Compile every role and workspace
    Build(build::Arguments),
    /// Report every problem, with the slower lints, and write nothing
    Check(check::Arguments),
    /// Compare prompts, settings and scenarios with their golden files
    Test(test::Arguments),
    /// Show what changed in the compiled agents since a git revision
    Diff(diff::Arguments),
    /// Print a prompt
    Show(show::Arguments),
    /// Show what an agent resolved to, and from where
    Info(info::Arguments),
    /// List roles, subagents and workspaces
    List(list::Arguments),
    /// Show each part of a prompt with its source and tokens
    Explain(explain::Arguments),
    /// List the agents and workspaces that read some files
    Affected(affected::Arguments),
    /// Draw an agent's functions or subagents
    Graph(graph::Arguments),
    /// Play events through an agent's functions
    Simulate(simulate::Arguments),
    /// Create, list and choose workspaces
    Workspace(workspace::Arguments),
    /// Store and find a workspace's memories
    Memory(memory::Arguments),
    /// Print a whole request for a workspace, within a token budget
    Context(context::Arguments),
    /// Answer events with steps, one JSON value a line, and keep the state
    Session(session::Arguments),
    /// Show the stored conversations, their functions and tasks
    Monitor(monitor::Arguments),
    /// Serve the signal, graph, memory and workspace tools over MCP on stdio
    Mcp(mcp::Arguments),
    /// Answer one hook of a client. The exported glue calls this
    #[command(hide = true)]
    Bridge(bridge::Arguments),
    /// Add, list and remove registries of roles
    Registry(registry::Arguments),
    /// Find roles in the registries
    Search(search::Arguments),
    /// Install a role from a registry
    Install(install::Arguments),
    /// Bring installed roles to their registries' versions
    Update(update::Arguments),
    /// Remove an installed role
    Uninstall(uninstall::Arguments),
    /// Link installed roles into the user's folder, and export it to a client
    Sync(sync::Arguments),
    /// Install or run the git pre-commit hook
    Hook(hook::Arguments),
    /// Print a JSON Schema for editors
    Schema(schema::Arguments),
    /// Print a shell's completion script
    Completions(completions::Arguments),
    /// Remove outputs and the cache, never memory
    Clean(clean::Arguments),
}

#[derive(Args)]
#[command(next_help_heading = "Common options")]
struct Common {
    /// Use this folder as the root
    #[arg(short = 'C', value_name = "DIR", global = true)]
    root: Option<PathBuf>,
    /// Output format: text, json, or one that the command's help names
    #[arg(long, global = true, default_value = "text", hide_possible_values = true, ignore_case = true)]
    format: Format,
    /// Same as --format json
    #[arg(long, global = true, conflicts_with = "format")]
    json: bool,
    /// Fail on warnings
    #[arg(long, global = true)]
    strict: bool,
    /// Add the skills, functions and references of the user's folder
    #[arg(long, global = true)]
    global: bool,
    /// Let sources name files in this folder outside the root [also: ROLEBOX_ALLOW_PATHS]
    #[arg(long, value_name = "DIR", global = true)]
    allow_path: Vec<PathBuf>,
    /// Replace {env:NAME} with this variable's value [also: ROLEBOX_ENV]
    #[arg(long, value_name = "NAME", global = true, value_delimiter = ',')]
    env: Vec<String>,
    /// Put absolute paths in prompts
    #[arg(long, global = true)]
    absolute_paths: bool,
    /// The day for workspaces' notes [default: by SOURCE_DATE_EPOCH, else today]
    #[arg(long, value_name = "YYYY-MM-DD", global = true)]
    date: Option<jiff::civil::Date>,
    /// Neither read nor write the cache
    #[arg(long, global = true)]
    no_cache: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
    Mermaid,
    Dot,
    Svg,
    Github,
    Sarif,
    Junit,
    Markdown,
}

// `--staged`, for the commands that only read.
#[derive(Args, Default)]
struct Staged {
    /// Read git's index instead of the working tree
    #[arg(long)]
    staged: bool,
}

impl Staged {
    fn open(&self, common: &Common) -> Result<&'static Project> {
        if self.staged { Ok(Box::leak(Box::new(Project::open_staged(common.options()?)?))) } else { common.open() }
    }
}

impl Common {
    fn options(&self) -> Result<Options> {
        let listed = env::var("ROLEBOX_ENV").unwrap_or_default();
        let names =
            self.env.iter().map(String::as_str).chain(listed.split(',')).map(str::trim).filter(|name| !name.is_empty());
        let paths = env::var_os("ROLEBOX_ALLOW_PATHS").unwrap_or_default();
        Ok(Options {
            date: self.date.map_or_else(source_date, |date| Ok(Some(date)))?,
            root: self.root.clone(),
            home: Home::from_env(),
            global: self.global,
            allow_paths: self.allow_path.iter().cloned().chain(env::split_paths(&paths)).collect(),
            env: names.map(|name| (name.to_owned(), env::var(name).ok())).collect(),
            absolute_paths: self.absolute_paths,
            no_cache: self.no_cache,
            strict: self.strict,
            ..Options::default()
        })
    }

    /// The process ends right after the command, so the project is never freed.
    fn open(&self) -> Result<&'static Project> {
        Ok(Box::leak(Box::new(Project::open(self.options()?)?)))
    }
}

fn source_date() -> Result<Option<jiff::civil::Date>> {
    let Some(text) = env::var("SOURCE_DATE_EPOCH").ok().filter(|text| !text.is_empty()) else { return Ok(None) };
    let time = text.trim().parse().ok().and_then(|seconds| jiff::Timestamp::from_second(seconds).ok());
    let time = time.ok_or_else(|| {
        Diagnostic::new(Code::InvalidField, format!("SOURCE_DATE_EPOCH must be a number of seconds, not `{text}`"))
    })?;
    Ok(Some(jiff::tz::Offset::UTC.to_datetime(time).date()))
}

impl Command {
    /// The formats that it has besides text and JSON.
    fn formats(&self) -> &'static [Format] {
        match self {
            Command::Graph(_) => graph::FORMATS,
            Command::Check(_) => check::FORMATS,
            Command::Test(_) => test::FORMATS,
            Command::Diff(_) => diff::FORMATS,
            _ => &[],
        }
    }

    /// The lists that its JSON has even when it fails.
    fn json_lists(&self) -> &'static [&'static str] {
        match self {
            Command::Build(_) => build::LISTS,
            Command::Simulate(_) => &["steps"],
            Command::Diff(_) => &["changed"],
            Command::Monitor(_) => &["sessions"],
            Command::Info(_) | Command::List(_) => &["agents"],
            _ => &[],
        }
    }
}

/// Runs the `rolebox` program on the process's arguments.
pub fn main() -> ExitCode {
    let Cli { command, mut common } = Cli::parse();
    if common.json {
        common.format = Format::Json;
    }
    let formats = [&[Format::Text, Format::Json], command.formats()].concat();
    if !formats.contains(&common.format) {
        let names: Vec<_> =
            formats.iter().filter_map(|format| Some(format.to_possible_value()?.get_name().to_owned())).collect();
        let message = format!("this command's formats are {}", names.join(", "));
        Cli::command().error(clap::error::ErrorKind::InvalidValue, message).exit();
    }
    if matches!(command, Command::Build(_) | Command::Check(_) | Command::Test(_) | Command::Diff(_)) {
        // Handing work to a pool and waiting for it costs a good part of a small build. If this fails, rayon does that.
        let _ = rayon::ThreadPoolBuilder::new().use_current_thread().build_global();
    }
    command.run(&common).unwrap_or_else(|error| Reply::failure(error, command.json_lists())).print(&common)
}
