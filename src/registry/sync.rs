//! Linking installed roles into the user's folder, and building it.

use std::fs;
use std::path::Path;

use super::{Library, package};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::output::private::real_path;
use crate::project::{Options, Outcome, Project};
use crate::{BuildOptions, Built, Client};

impl Library {
    pub fn sync(&self, client: Client) -> Result<Outcome<Built>> {
        let (root, installed) = (self.home.user_folder(), self.installed()?);
        let roles = root.join("rolebox");
        let has_roles_elsewhere = !roles.exists() && root.join("roles").is_dir();
        if has_roles_elsewhere && !installed.is_empty() {
            let problem = Diagnostic::new(
                Code::OutputConflict,
                "installed roles are linked into `rolebox/`, which would hide this folder",
            );
            return Err(problem
                .in_file(root.join("roles").display().to_string())
                .help("rename it to `rolebox`")
                .into());
        }
        fs::create_dir_all(&root).map_err(|error| Diagnostic::io("create", &root, error))?;
        for entry in roles.read_dir().into_iter().flatten().flatten() {
            let id = entry.file_name().to_string_lossy().into_owned();
            (!entry.path().exists()).then(|| self.relink(&id, None, false)).transpose()?;
        }
        for role in &installed {
            let folder = Some(self.folder_of(role)).filter(|folder| folder.is_dir());
            if folder.is_none() {
                let problem =
                    Diagnostic::new(Code::Integrity, format!("`{role}` is in the lock file, but its folder is gone"));
                self.diagnostics
                    .borrow_mut()
                    .push(problem.help(format!("run `rolebox install {role}`")).into_warning());
            }
            self.relink(&role.role, folder.as_deref(), true)?;
        }
        let project = Project::open(Options { root: Some(root), ..self.options.clone() })?;
        project.build(&BuildOptions { targets: vec![client], allow_empty: true, ..BuildOptions::default() })
    }

    /// Points the role's link at `folder`, or drops it. Only a link into the installed roles is ours to change, and
    /// only `create` makes one that is not there.
    pub(super) fn relink(&self, id: &str, folder: Option<&Path>, create: bool) -> Result<(), Diagnostic> {
        let link = self.home.user_folder().join("rolebox").join(id);
        let target = fs::read_link(&link).ok();
        let is_ours = target.is_some() && real_path(&link).starts_with(real_path(&self.home.packages()));
        let changed = match folder {
            _ if !is_ours && link.symlink_metadata().is_ok() => {
                let problem = Diagnostic::new(
                    Code::OutputConflict,
                    format!("this is your own, so the installed `{id}` is not linked"),
                );
                self.diagnostics
                    .borrow_mut()
                    .extend(create.then(|| problem.in_file(link.display().to_string()).into_warning()));
                Ok(())
            }
            Some(folder) if target.as_deref() != Some(folder) && (is_ours || create) => {
                let beside = link.with_file_name(format!(".{id}.rolebox-tmp"));
                let _ = fs::remove_file(&beside);
                fs::create_dir_all(link.with_file_name(""))
                    .and_then(|()| package::symlink(folder, &beside))
                    .and_then(|()| fs::rename(&beside, &link))
            }
            None if is_ours => fs::remove_file(&link).or_else(|_| fs::remove_dir(&link)),
            _ => Ok(()),
        };
        changed.map_err(|error| Diagnostic::io("link", &link, error))
    }
}
