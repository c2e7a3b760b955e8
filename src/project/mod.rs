//! An opened root: its settings, its salsa database, and the cached running of work on it.

mod discover;
mod job;
mod options;
mod places;
mod run;
mod subject;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashSet;

use crate::cache::{Kept, Verifier};
use crate::db::{Database, Location, QueryLog, Reader, Traced, World};
use crate::diagnostic::{Code, Diagnostic, Error, Result, has_errors};
use crate::model::config::Config;
use crate::output::private::real_path;
use crate::output::{Folder, Manifests};
use crate::resolve::{self, workspaces};
use crate::source::git::{Git, Repository};
use crate::source::{Disk, Entry, Hiding, Source, Touch, path};
use crate::syntax::env;
pub use discover::{Home, nearest_root};
pub use job::{Done, Job, Product};
pub use options::{Options, find_root};
pub use places::MANIFEST;
pub use run::{CACHE, Runner};
pub use subject::all_agent_ids;

/// A value, with the diagnostics that came up on the way to it.
#[derive(Debug)]
pub struct Outcome<T> {
    /// What was asked for. After an error it may be incomplete.
    pub value: T,
    /// Sorted, each once, with the root's `rules` applied.
    pub diagnostics: Vec<Diagnostic>,
}

/// An opened root. Every command is one of its methods.
pub struct Project {
    pub(crate) root: PathBuf,
    pub(crate) options: Options,
    pub(crate) config: Config,
    /// The tree, outputs included.
    pub(crate) tree: Arc<dyn Source>,
    pub(crate) db: Database,
    pub(crate) world: Arc<World>,
    /// Which tree this is, if not the working tree. Each has its own traces.
    view: &'static str,
    sources: Arc<Hiding>,
    manifests: Manifests,
    /// The last traces, if the tree is watched.
    kept: Option<Mutex<Kept>>,
}

impl Project {
    /// Finds the root and reads its `rolebox.yaml`.
    pub fn open(options: Options) -> Result<Project> {
        let root = find_root(&options)?;
        Project::on(Arc::new(Disk::new(&root)), root, options, "", false)
    }

    /// The root as it is in git's index.
    pub fn open_staged(options: Options) -> Result<Project> {
        let root = find_root(&options)?;
        Project::on(Arc::new(Git::open(Repository::around(&root)?, None)?), root, options, "staged", false)
    }

    /// The portable form of this root as it was in a git revision.
    pub(crate) fn at_revision(&self, revision: &str) -> Result<Project> {
        let tree = Git::open(Repository::around(&self.root)?, Some(revision))?;
        Project::on(Arc::new(tree), self.root.clone(), self.options.clone(), "revision", true)
    }

    /// This root as golden files and diffs show it: with relative paths, each `{env:NAME}` as typed, and none of the
    /// workspace files that are kept out of git.
    pub(crate) fn portable(&self) -> Result<Project> {
        let tree = Hiding::new(self.tree.clone());
        tree.hide(self.private_workspace_files().map(|(folder, files)| (folder, move || files)));
        Project::on(Arc::new(tree), self.root.clone(), self.options.clone(), self.view, true)
    }

    /// The folder of the workspaces, and what git ignores in it. If the golden files stay out of git too, that is
    /// nothing.
    fn private_workspace_files(&self) -> Option<(String, FxHashSet<String>)> {
        let homes = Reader::trace(&self.db, workspaces::workspace_folders).value;
        let folder = path::parent(homes.first().filter(|_| self.view.is_empty())?);
        let sought: &[&str] = if folder.is_empty() { &workspaces::OWN_FILES } else { &[folder] };
        let repository = Repository::around(&self.root).ok()?;
        let ignored = repository.ignored(sought).ok().filter(|ignored| !ignored.is_empty())?;
        let is_shared = !repository.would_ignore(&path::join(&self.golden_folder().ok()?, "workspaces/any.md"));
        let inside = ignored.iter().filter_map(|file| Some(path::below(file, folder)?.to_owned()));
        is_shared.then(|| (folder.to_owned(), inside.collect()))
    }

    pub(crate) fn has_file(&self, file: &str) -> bool {
        matches!(self.tree.entry(file), Ok((Entry::File, _)))
    }

    pub(crate) fn has_env_values(&self) -> bool {
        self.options.env.values().any(Option::is_some)
    }

    /// Like `open`, but where there is no root the current folder becomes one.
    pub(crate) fn open_or_start(mut options: Options) -> Result<Project> {
        let current = std::env::current_dir().unwrap_or_default();
        let root = options.root.get_or_insert_with(|| nearest_root(&current).unwrap_or(&current).to_owned());
        std::fs::create_dir_all(&root).map_err(|error| Diagnostic::io("create", root, error))?;
        Project::open(options)
    }

    /// The options that open this same root again.
    pub(crate) fn reopening(&self) -> Options {
        Options { root: Some(self.root.clone()), ..self.options.clone() }
    }

    pub(crate) fn on(
        tree: Arc<dyn Source>,
        root: PathBuf,
        mut options: Options,
        view: &'static str,
        portable: bool,
    ) -> Result<Project> {
        options.env.iter_mut().filter(|_| portable).for_each(|(name, value)| *value = Some(format!("{{env:{name}}}")));
        let real = |path: &Path| path::from_native(&real_path(&std::path::absolute(path).unwrap_or_default()));
        let location = Location {
            root: path::from_native(&root),
            user_folder: options.home.as_ref().map(|home| real(&home.user_folder())),
            packages: options.home.as_ref().map(|home| real(&home.packages())),
            allowed: options
                .allow_paths
                .iter()
                .filter(|path| !path.as_os_str().is_empty())
                .map(|path| real(path))
                .collect(),
        };
        let sources = Arc::new(Hiding::new(tree.clone()));
        let absolute_paths = !portable && (options.absolute_paths || location.is_user_folder());
        let world = Arc::new(World {
            source: sources.clone(),
            location,
            global: options.global,
            absolute_paths,
            env: options.env.clone(),
        });
        let db = Database::new(world.clone(), options.log_queries.then(QueryLog::default));
        let config = sound_config(&db)?;
        let manifests = Manifests::default();
        let project = Project { root, options, config, tree, db, world, view, sources, manifests, kept: None };
        project.hide_outputs();
        Ok(project)
    }

    fn hide_outputs(&self) {
        self.sources.hide(self.output_folders().into_iter().map(|(folder, manifest)| {
            let on_disk = self.root.join(&folder);
            (folder, move || Folder::listed(&on_disk, manifest).collect())
        }));
    }

    /// From now on it trusts its traces, so [`Project::touch`] must be told of every change.
    pub(crate) fn watched(self) -> Project {
        Project { kept: Some(Mutex::default()), ..self }
    }

    /// The root's real path.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Reads again every file that was read. Only the queries that a change reaches will run again.
    ///
    /// Fails, like `open`, if `rolebox.yaml` now has errors.
    pub fn refresh(&mut self) -> Result<()> {
        self.touch(&[Touch::Everything])
    }

    /// Takes in changes to the tree.
    pub(crate) fn touch(&mut self, touches: &[Touch]) -> Result<()> {
        self.hide_outputs();
        let (world, out) = (self.world.clone(), self.out_folder().ok());
        let verifier = Verifier::new(&world, false);
        for touch in touches {
            self.db.refresh(touch);
            if let Some(kept) = &mut self.kept {
                kept.get_mut().unwrap_or_else(PoisonError::into_inner).doubt(touch, &verifier);
            }
        }
        self.config = sound_config(&self.db)?;
        // Other files are now outputs, and so no sources.
        if self.out_folder().ok() == out { Ok(()) } else { self.refresh() }
    }

    /// The names of the queries that ran since the last call, if [`Options::log_queries`] is set.
    pub fn queries_run(&self) -> Vec<String> {
        self.db.queries_run()
    }

    /// Runs a query that needs no cache.
    pub(crate) fn query<'db, T>(&'db self, query: impl FnOnce(&mut Reader<'db>) -> T) -> Outcome<T> {
        let Traced { value, diagnostics, .. } = Reader::trace(&self.db, query);
        Outcome { value, diagnostics: self.settle(diagnostics) }
    }

    /// Like `query`, and fails on any error.
    pub(crate) fn try_query<'db, T>(
        &'db self,
        query: impl FnOnce(&mut Reader<'db>) -> Result<T, Diagnostic>,
    ) -> Result<Outcome<T>> {
        let Outcome { value, mut diagnostics } = self.query(query);
        match value {
            Ok(value) if !has_errors(&diagnostics) => return Ok(Outcome { value, diagnostics }),
            Ok(_) => {}
            Err(problem) => diagnostics.push(problem),
        }
        Err(Error(diagnostics))
    }

    /// Diagnostics as they are reported: with those of the settings, by the rules, and with no environment value.
    pub(crate) fn settle(&self, mut diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
        diagnostics.extend_from_slice(&resolve::config(&self.db).diagnostics);
        diagnostics.iter_mut().for_each(|diagnostic| env::redact(diagnostic, &self.options.env));
        self.config.apply_rules(&mut diagnostics);
        diagnostics
    }

    /// Whether these settled diagnostics fail a command.
    pub(crate) fn fails(&self, diagnostics: &[Diagnostic]) -> bool {
        crate::diagnostic::fails(diagnostics, self.options.strict)
    }

    pub(crate) fn nothing_to_build(&self) -> Diagnostic {
        let message = match self.world.location.is_user_folder() && self.options.root.is_none() {
            true => "there is no role or workspace here, above here or in the user's folder",
            false => "this root has no role and no workspace",
        };
        let help = match resolve::ROLES_FOLDERS.map(|folder| self.root.join(folder).is_dir()) {
            [true, true] => "`rolebox/` takes the place of `roles/`; keep only one of the two",
            _ => "a role is `roles/ID/role.yaml`; start one with `rolebox init`, or name a root with `-C`",
        };
        Diagnostic::new(Code::NothingToBuild, message).help(help)
    }
}

fn sound_config(db: &Database) -> Result<Config> {
    let Traced { value, diagnostics, .. } = resolve::config(db).clone();
    if has_errors(&diagnostics) { Err(Error(diagnostics)) } else { Ok(value) }
}
