//! Choosing, describing, printing and creating workspaces.

use serde::Serialize;

use crate::db::{Place, Reader};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::model::workspace::{Cut, Day, Without};
use crate::output::{durable, private};
use crate::project::{Outcome, Project};
use crate::render::{self, Prompt};
use crate::resolve::workspaces::{
    LeftOut, ROOT_WORKSPACE, WORKSPACES, Workspace, workspace, workspace_folder, workspace_folders, workspace_id,
};
use crate::resolve::{self, Id};
use crate::source::path;
use crate::source::text::decode;

macro_rules! defaults {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../../templates/workspace/", $name)))),*] };
}

const DEFAULTS: [(&str, &str); 6] =
    defaults!["AGENTS.md" "SOUL.md" "USER.md" "MEMORY.md" "skills/workspace-files/SKILL.md" "skills/memory/SKILL.md"];

const CHOSEN: &str = "defaultWorkspace";

#[derive(Debug, Serialize)]
pub struct ListedWorkspace {
    pub id: String,
    pub path: String,
    /// Whether commands use it when they name none.
    pub default: bool,
}

#[derive(Debug, Serialize)]
pub struct WorkspaceInfo {
    pub id: String,
    pub day: Option<String>,
    pub baseline: Option<String>,
    pub files: Vec<FileInfo>,
    pub left_out: Vec<LeftOut>,
}

#[derive(Debug, Serialize)]
pub struct FileInfo {
    pub path: String,
    pub characters: usize,
    pub cut: Option<Cut>,
}

fn all(r: &mut Reader) -> Vec<Place> {
    workspace_folders(r).iter().filter_map(|folder| workspace_folder(r, workspace_id(folder))).collect()
}

impl Project {
    pub(crate) fn chosen_workspace(&self) -> Result<Option<String>, Diagnostic> {
        self.local_setting(CHOSEN)
    }

    /// The folder of the workspace that a command means: the one named, the one chosen, or the only one.
    pub(crate) fn find_workspace(&self, r: &mut Reader, id: Option<&str>) -> Result<Place, Diagnostic> {
        let id = id.map_or_else(|| self.chosen_workspace(), |id| Ok(Some(id.to_owned())))?;
        if let Some(folder) = id.as_ref().and_then(|id| workspace_folder(r, id)) {
            return Ok(folder);
        }
        let unknown = |message: String| {
            Diagnostic::new(Code::UnknownId, message).help("make one with `rolebox workspace init ID`")
        };
        match (id, all(r).as_slice()) {
            (None, [only]) => Ok(only.clone()),
            (None, []) => Err(unknown("this root has no workspace".to_owned())),
            (None, _) => Err(unknown("this root has several workspaces".to_owned())
                .help("pass `--workspace`, or run `rolebox workspace use ID`")),
            (Some(id), all) => Err(unknown(format!("there is no workspace `{id}`"))
                .suggest(&id, all.iter().map(|it| workspace_id(&it.shown)))),
        }
    }

    pub(crate) fn workspace<'db>(&self, r: &mut Reader<'db>, id: Option<&str>) -> Result<&'db Workspace, Diagnostic> {
        let folder = self.find_workspace(r, id)?;
        let found = r.take(workspace(r.db, Id::of(r.db, workspace_id(&folder.shown)), Day::Of(self.options.today())));
        found.as_ref().ok_or_else(|| self.nothing_to_build())
    }

    pub(crate) fn workspace_prompt(
        &self,
        r: &mut Reader,
        id: Option<&str>,
        baseline: Option<Prompt>,
        without: Without,
    ) -> Result<Prompt, Diagnostic> {
        let workspace = self.workspace(r, id)?;
        Ok(render::workspace_prompt(r, workspace, baseline, without))
    }

    pub(crate) fn workspaces(&self) -> Result<Outcome<Vec<ListedWorkspace>>> {
        self.try_query(|r| {
            let (folders, chosen) = (all(r), self.chosen_workspace()?);
            let listed = |folder: &Place| {
                let id = workspace_id(&folder.shown).to_owned();
                ListedWorkspace {
                    default: chosen.as_ref().map_or(folders.len() == 1, |chosen| *chosen == id),
                    id,
                    path: folder.shown.clone(),
                }
            };
            Ok(folders.iter().map(listed).collect())
        })
    }

    pub(crate) fn workspace_info(&self, id: Option<&str>) -> Result<Outcome<WorkspaceInfo>> {
        self.try_query(|r| {
            let it = self.workspace(r, id)?;
            let id = workspace_id(&it.folder.shown);
            let files = it.pieces.iter().map(|it| FileInfo {
                path: it.path.clone(),
                characters: it.text.chars().count(),
                cut: it.cut.clone(),
            });
            Ok(WorkspaceInfo {
                id: id.to_owned(),
                day: it.day.map(|day| day.to_string()),
                baseline: self.config.baselines.get(id).map(|role| role.value.clone()),
                files: files.collect(),
                left_out: it.left_out.clone(),
            })
        })
    }

    /// Makes a workspace the one that commands use on this machine.
    pub(crate) fn use_workspace(&self, id: &str) -> Result<()> {
        self.try_query(|r| self.find_workspace(r, Some(id)))?;
        let _lock = private::lock(&self.root, "config.lock")?;
        let mut settings = self.local_settings()?;
        settings.insert(CHOSEN.to_owned(), id.into());
        Ok(durable::write(
            &private::prepare(&self.root, "config.json")?,
            format!("{:#}\n", serde_json::Value::from(settings)).as_bytes(),
        )?)
    }

    /// Writes each default file that is missing or blank, and returns their paths.
    pub(crate) fn init_workspace(&self, id: &str) -> Result<Vec<String>> {
        if let Some(why) =
            resolve::id_fault(id).or((id.starts_with('.') || id == "shared").then_some("is reserved or hidden"))
        {
            return Err(Diagnostic::new(Code::InvalidId, format!("the id `{id}` {why}")).into());
        }
        let folder = match self.query(workspace_folders).value.as_slice() {
            [root] if root.is_empty() && id == ROOT_WORKSPACE => String::new(),
            [root] if root.is_empty() => {
                let problem = Diagnostic::new(
                    Code::InvalidId,
                    "this root is itself a workspace, which a `workspaces/` folder would hide",
                );
                return Err(problem.help("first move its files to `workspaces/default/`").into());
            }
            _ => path::join(WORKSPACES, id),
        };
        let mut written = Vec::new();
        for (name, text) in DEFAULTS {
            let file = self.writable(&path::join(&folder, name))?;
            let is_blank = |bytes: Vec<u8>| matches!(decode(&bytes), (text, true) if text.trim().is_empty());
            if !file.exists() || (file.is_file() && std::fs::read(&file).is_ok_and(is_blank)) {
                durable::write(&file, text.as_bytes())?;
                written.push(private::from_root(&self.root, &file));
            }
        }
        Ok(written)
    }
}
