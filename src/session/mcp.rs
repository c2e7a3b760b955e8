//! An MCP server on stdio, with the tools that the built-in prompts mention.

use std::future::ready;
use std::path::PathBuf;

use clap::ValueEnum;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Map, Value, json};

use crate::command::graph::Focus;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::output::{UserFile, private};
use crate::project::{Options, Project};
use crate::source::{SIZE_LIMIT, path};

/// Name, type and description.
type Parameter = (&'static str, &'static str, &'static str);

const WORKSPACE: Parameter = ("workspace", "string", "The workspace, if not the default one");
const PATH: Parameter = ("path", "string", "From the workspace's folder");

/// Name, description, how many of the parameters are required, and the parameters.
const TOOLS: [(&str, &str, usize, &[Parameter]); 6] = [
    (
        "signal",
        "Raise a signal that an active function waits for, such as `done`",
        1,
        &[("type", "string", "The signal's name"), ("payload", "object", "Data for whoever observes it")],
    ),
    (
        "function_graph",
        "Show how an agent's functions depend on and start each other",
        0,
        &[
            ("agent", "string", "The agent's id, if not the default role"),
            ("focus", "string", "dependencies, state_machine or agents"),
        ],
    ),
    (
        "memory_read",
        "Search long-term memory, or without a query read it and the recent notes",
        0,
        &[("query", "string", "Words that an entry must hold"), WORKSPACE],
    ),
    (
        "memory_write",
        "Store one fact for later conversations",
        1,
        &[
            ("content", "string", "Worded so that it makes sense months later"),
            ("kind", "string", "preference, fact, procedure, warning, decision, task or note"),
            ("title", "string", "A few words"),
            ("daily", "boolean", "Put it in the day's note instead"),
            WORKSPACE,
        ],
    ),
    ("workspace_read", "Read a file of the workspace, or list a folder", 0, &[PATH, WORKSPACE]),
    (
        "workspace_write",
        "Replace a file of the workspace, or append to it",
        2,
        &[PATH, ("content", "string", "The text"), ("append", "boolean", "Add to the end instead"), WORKSPACE],
    ),
];

pub struct Server {
    pub options: Options,
    /// If set, the only workspace that the tools may use.
    pub workspace: Option<String>,
}

impl Server {
    /// Serves until standard input closes.
    pub fn run(self) -> Result<(), Diagnostic> {
        let failed = |error: String| Diagnostic::new(Code::Io, format!("the MCP connection failed: {error}"));
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|error| failed(error.to_string()))?;
        runtime.block_on(async {
            let service = self.serve(rmcp::transport::stdio()).await.map_err(|error| failed(error.to_string()))?;
            service.waiting().await.map(drop).map_err(|error| failed(error.to_string()))
        })
    }

    /// Opens the root afresh, since its files change while a client runs.
    fn call(&self, tool: &str, arguments: &Map<String, Value>) -> Result<String> {
        let text = |key: &str| arguments.get(key).and_then(Value::as_str);
        let needed = |key: &str| {
            text(key).ok_or_else(|| Diagnostic::new(Code::InvalidField, format!("`{key}` is required, as text")))
        };
        let is_set = |key: &str| arguments.get(key) == Some(&Value::Bool(true));
        let project = Project::open(self.options.clone())?;
        if self.workspace.as_deref().zip(text("workspace")).is_some_and(|(only, asked)| only != asked) {
            return Err(Diagnostic::new(Code::OutsideRoot, "this server is confined to another workspace").into());
        }
        let workspace = self.workspace.as_deref().or(text("workspace"));
        Ok(match tool {
            // The client's hook sees this call, and knows which conversation it is in.
            "signal" => format!("Raised `{}`.", needed("type")?),
            "function_graph" => {
                let focus = Focus::from_str(text("focus").unwrap_or("state-machine"), true)
                    .map_err(|why| Diagnostic::new(Code::InvalidField, why))?;
                project.diagram(text("agent"), focus)?.value.to_text()
            }
            "memory_read" => match text("query").filter(|query| !query.trim().is_empty()) {
                Some(query) => {
                    json!({"entries": project.memory(workspace)?.search(query)?.iter().take(50).collect::<Vec<_>>()})
                        .to_string()
                }
                None => project.memory(workspace)?.read()?,
            },
            "memory_write" => {
                let (memory, kind, title) =
                    (project.memory(workspace)?, text("kind").unwrap_or("note"), text("title").unwrap_or(""));
                let place = if is_set("daily") {
                    memory.write_daily(kind, title, needed("content")?)?
                } else {
                    memory.write(kind, title, needed("content")?)?.id
                };
                format!("Stored: {place}")
            }
            "workspace_read" => read(inside(&project, workspace, text("path").unwrap_or(""))?)?,
            "workspace_write" => {
                let _lock = private::lock(project.root(), "memory.lock")?;
                let file = UserFile::read(inside(&project, workspace, needed("path")?)?, needed("path")?)?;
                let content = needed("content")?;
                file.save(&if is_set("append") { file.with_appended(content) } else { content.to_owned() })?;
                format!("Wrote `{}`.", needed("path")?)
            }
            _ => return Err(Diagnostic::new(Code::UnknownId, format!("there is no tool `{tool}`")).into()),
        })
    }
}

/// The real place of a path, which must be in the workspace and not hidden: `.rolebox` and `.git` may be there too.
fn inside(project: &Project, workspace: Option<&str>, written: &str) -> Result<PathBuf> {
    let folder = project.root().join(project.try_query(|r| project.find_workspace(r, workspace))?.value.real);
    let real = private::real_path(&folder.join(written));
    let is_allowed = real
        .strip_prefix(&folder)
        .is_ok_and(|rest| !path::from_native(rest).split('/').any(|part| part.starts_with('.')));
    if is_allowed {
        Ok(real)
    } else {
        Err(Diagnostic::new(Code::OutsideRoot, format!("`{written}` is hidden, or outside the workspace")).into())
    }
}

fn read(place: PathBuf) -> Result<String, Diagnostic> {
    let metadata = place.metadata().map_err(|error| Diagnostic::io("read", &place, error))?;
    if metadata.len() > SIZE_LIMIT as u64 {
        return Err(Diagnostic::new(Code::TooLarge, "the file is larger than 8 MiB"));
    }
    let Ok(entries) = place.read_dir() else { return UserFile::read(place, "the file").map(|file| file.text) };
    let names = entries
        .flatten()
        .map(|entry| format!("{}{}\n", entry.file_name().display(), if entry.path().is_dir() { "/" } else { "" }));
    Ok(names.filter(|name| !name.starts_with('.')).collect::<std::collections::BTreeSet<_>>().into_iter().collect())
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("rolebox", env!("CARGO_PKG_VERSION")))
    }

    fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> impl Future<Output = Result<ListToolsResult, ErrorData>> + Send {
        let tool = |(name, description, required, parameters): (&'static str, &'static str, usize, &[Parameter])| {
            let properties: Map<_, _> = parameters
                .iter()
                .map(|(name, kind, about)| (name.to_string(), json!({"type": kind, "description": about})))
                .collect();
            let required: Vec<_> = parameters[..required].iter().map(|(name, ..)| name).collect();
            let schema = [("type", json!("object")), ("properties", properties.into()), ("required", json!(required))];
            Tool::new(name, description, Map::from_iter(schema.map(|(key, value)| (key.to_owned(), value))))
        };
        ready(Ok(ListToolsResult::with_all_items(TOOLS.map(tool).into())))
    }

    fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> impl Future<Output = Result<CallToolResponse, ErrorData>> + Send {
        ready(Ok(match self.call(&request.name, &request.arguments.unwrap_or_default()) {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(error.to_string())]),
        }
        .into()))
    }
}
