//! Where in a root things are written.

use std::path::PathBuf;

use super::Project;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::config::{Client, DEFAULT_GOLDEN};
use crate::output::private::{self, from_root, real_path};
use crate::output::{Folder, Mode, Ownership};
use crate::source::path;
use crate::syntax::fields::Name;
use crate::target;

pub const MANIFEST: &str = "manifest.json";
const DEFAULT_OUT: &str = ".rolebox/build";

impl Project {
    /// Where to write one of the user's own files: where it is in any letter case, through symlinks that stay in reach.
    pub(crate) fn writable(&self, file: &str) -> Result<PathBuf, Diagnostic> {
        let (folder, name) = (path::parent(file), path::name(file));
        let siblings = self.root.join(folder).read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
        let respelled = siblings
            .take_while(|_| self.root.join(file).symlink_metadata().is_err())
            .find(|other| other.eq_ignore_ascii_case(name));
        let file = respelled.map_or(file.to_owned(), |name| path::join(folder, &name.to_string_lossy()));
        let (real, location) = (real_path(&self.root.join(&file)), &self.world.location);
        if !location.is_user_folder() && !location.allowed.iter().any(|folder| real.starts_with(folder)) {
            private::confine(&self.root, &file)?;
        }
        Ok(real)
    }

    /// A function that opens an output folder, from any thread.
    pub(crate) fn folder_opener(&self, mode: Mode) -> impl Fn(String, Ownership) -> Result<Folder, Diagnostic> + Sync {
        let (Project { tree, root, manifests, .. }, is_watched) = (self, self.kept.is_some());
        move |shown, ownership| {
            let mut folder = Folder::open(tree.clone(), root, shown, ownership, mode, manifests)?;
            folder.lingers = is_watched;
            Ok(folder)
        }
    }

    /// Each folder that builds write to, from the root, with the name of its manifest.
    pub(crate) fn output_folders(&self) -> Vec<(String, &'static str)> {
        let exports =
            Client::ALL.iter().filter_map(|(_, client)| Some((self.client_folder(*client).ok()?, target::MANIFEST)));
        self.out_folder().into_iter().map(|folder| (folder, MANIFEST)).chain(exports).collect()
    }

    pub(crate) fn out_folder(&self) -> Result<String, Diagnostic> {
        self.setting_folder(&self.config.out, DEFAULT_OUT)
    }

    pub(crate) fn golden_folder(&self) -> Result<String, Diagnostic> {
        self.setting_folder(&self.config.golden, DEFAULT_GOLDEN)
    }

    /// The real place, from the root, of a folder that a setting names.
    pub(crate) fn setting_folder(&self, setting: &Option<Name>, default: &str) -> Result<String, Diagnostic> {
        let Name { value, loc } = setting.clone().unwrap_or(Name { value: default.to_owned(), ..Name::default() });
        private::confine(&self.root, &value).map_err(|problem| problem.at(&loc))
    }

    /// A client's folder in the root. For the user's folder, it is the client's own user folder.
    pub(crate) fn client_folder(&self, client: Client) -> Result<String, Diagnostic> {
        match (self.options.home.as_ref().filter(|_| self.world.location.is_user_folder()), client) {
            (Some(_), Client::Opencode) => Ok(String::new()),
            (Some(home), Client::Claude) => Ok(from_root(&self.root, &real_path(&home.claude))),
            (None, _) => private::confine(&self.root, target::of(client).folder()),
        }
    }
}
