//! An opened root: its settings, its salsa database, and the cached running of work on it.

mod discover;
mod job;
mod run;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use jiff::civil::Date;

use crate::cache::{Kept, Verifier};
use crate::db::{Database, Location, QueryLog, Reader, Traced, World};
use crate::diagnostic::{Code, Diagnostic, Error, Result, has_errors};
use crate::model::config::{Client, Config};
use crate::output::private::{self, real_path};
use crate::output::{Folder, Manifests, Mode, Ownership};
use crate::resolve::{self, Id};
use crate::source::git::{Git, Repository};
use crate::source::{Disk, Entry, Source, Touch, WithoutGenerated, path};
use crate::syntax::env;
use crate::syntax::fields::Name;
pub use discover::{Home, nearest_root};
pub use job::{Done, Job, Product};
pub use run::CACHE;

pub const MANIFEST: &str = "manifest.json";
const DEFAULT_OUT: &str = ".rolebox/build";

/// How to open a root. The default reads nothing outside it.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The root. Without one, it is sought from the current folder up, and is else the user's folder.
    pub root: Option<PathBuf>,
    /// The user's folders, if they may be used.
    pub home: Option<Home>,
    /// Adds the user's skills, functions and references below the root's own.
    pub global: bool,
    /// Folders outside the root that sources may name.
    pub allow_paths: Vec<PathBuf>,
    /// The names that `{env:NAME}` may use, each with its value if it is set.
    pub env: env::Allowed,
    /// Puts absolute paths in prompts.
    pub absolute_paths: bool,
    /// The day whose notes workspaces hold. Without one, today in the local zone.
    pub date: Option<Date>,
    /// Neither reads nor writes the cache on disk.
    pub no_cache: bool,
    /// Takes warnings for errors.
    pub strict: bool,
    /// Keeps the name of each query that runs, for [`Project::queries_run`].
    pub log_queries: bool,
}

impl Options {
    pub(crate) fn today(&self) -> Date {
        self.date.unwrap_or_else(|| jiff::ZonedDateTime::now().date())
    }

    /// The root's path from the top of its git repository, or nothing.
    pub(crate) fn root_in_repository(&self) -> String {
        find_root(self).and_then(|root| Repository::around(&root)).map(|it| it.prefix).unwrap_or_default()
    }
}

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
    sources: Arc<WithoutGenerated>,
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

    /// This root as golden files and diffs show it: with relative paths, and each `{env:NAME}` as typed.
    pub(crate) fn portable(&self) -> Result<Project> {
        Project::on(self.tree.clone(), self.root.clone(), self.options.clone(), self.view, true)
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
        let sources = Arc::new(WithoutGenerated::new(tree.clone()));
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
        self.touch(&[Touch::Everything]).map(drop)
    }

    /// Takes in changes to the tree, and tells whether they reach anything that was read or written.
    pub(crate) fn touch(&mut self, touches: &[Touch]) -> Result<bool> {
        self.hide_outputs();
        let (world, mut is_reached) = (self.world.clone(), false);
        let verifier = Verifier::new(&world, false);
        for touch in touches {
            is_reached |= self.db.refresh(touch);
            if let Some(kept) = &mut self.kept {
                is_reached |= kept.get_mut().unwrap_or_else(PoisonError::into_inner).doubt(touch, &verifier);
            }
        }
        let config = sound_config(&self.db)?;
        let has_moved = std::mem::replace(&mut self.config, config).out.map(|out| out.value)
            != self.config.out.clone().map(|out| out.value);
        if has_moved && touches != [Touch::Everything] { self.touch(&[Touch::Everything]) } else { Ok(is_reached) }
    }

    pub(crate) fn open_folder(&self, shown: String, ownership: Ownership, mode: Mode) -> Result<Folder, Diagnostic> {
        Folder::open(self.tree.clone(), &self.root, shown, ownership, mode, &self.manifests)
    }

    /// The names of the queries that ran since the last call, if [`Options::log_queries`] is set.
    pub fn queries_run(&self) -> Vec<String> {
        self.db.queries_run()
    }

    /// Each folder that builds write to, from the root, with the name of its manifest.
    pub(crate) fn output_folders(&self) -> Vec<(String, &'static str)> {
        let exports = Client::ALL
            .iter()
            .filter_map(|(_, client)| Some((self.client_folder(*client).ok()?, crate::target::MANIFEST)));
        self.out_folder().into_iter().map(|folder| (folder, MANIFEST)).chain(exports).collect()
    }

    pub(crate) fn out_folder(&self) -> Result<String, Diagnostic> {
        self.setting_folder(&self.config.out, DEFAULT_OUT)
    }

    /// The real place, from the root, of a folder that a setting names.
    pub(crate) fn setting_folder(&self, setting: &Option<Name>, default: &str) -> Result<String, Diagnostic> {
        let Name { value, loc } = setting.clone().unwrap_or(Name { value: default.to_owned(), ..Name::default() });
        private::confine(&self.root, &value).map_err(|problem| problem.at(&loc))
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
        Diagnostic::new(Code::NothingToBuild, message).help("start one with `rolebox init`, or name a root with `-C`")
    }

    /// The agent that a command means, with its family's diagnostics reported. Without an id, the default role.
    pub(crate) fn agent_id<'db>(&self, r: &mut Reader<'db>, id: Option<&str>) -> Result<Id<'db>, Diagnostic> {
        let id = match id {
            Some(id) => id.to_owned(),
            None => self.default_role(r)?,
        };
        let family = r.take(resolve::family(r.db, Id::of(r.db, resolve::role_of(&id))));
        if family.0.contains_key(&id) {
            return Ok(Id::of(r.db, &id));
        }
        let (all, _) = r.apart(all_agent_ids);
        let problem = Diagnostic::new(Code::UnknownId, format!("there is no agent `{id}`"));
        Err(match all.iter().find(|known| known.ends_with(&format!("--{id}"))) {
            _ if all.is_empty() => self.nothing_to_build(),
            Some(known) => problem.help(format!("did you mean `{known}`?")),
            None => problem.help("`rolebox list` shows every id").suggest(&id, all),
        })
    }

    fn default_role(&self, r: &mut Reader) -> Result<String, Diagnostic> {
        if let Some(id) =
            self.local_setting("defaultRole")?.or(self.config.default_role.as_ref().map(|name| name.value.clone()))
        {
            return Ok(id);
        }
        let roles: Vec<String> = r.apart(all_agent_ids).0.into_iter().filter(|id| resolve::role_of(id) == id).collect();
        match <[String; 1]>::try_from(roles) {
            Ok([only]) => Ok(only),
            Err(roles) if roles.is_empty() => Err(self.nothing_to_build()),
            Err(_) => Err(Diagnostic::new(Code::UnknownId, "this root has several roles, and none is the default")
                .help("name one from `rolebox list`, or set `default_role` in `rolebox.yaml`")),
        }
    }

    /// `.rolebox/config.json`, the settings of this machine alone.
    pub(crate) fn local_settings(&self) -> Result<serde_json::Map<String, serde_json::Value>, Diagnostic> {
        let file = private::confine(&self.root, ".rolebox/config.json")?;
        let Ok(bytes) = std::fs::read(self.root.join(&file)) else { return Ok(serde_json::Map::new()) };
        serde_json::from_str(&crate::source::text::decode(&bytes).0).map_err(|error| {
            Diagnostic::new(Code::InvalidField, format!("this is not a JSON object: {error}"))
                .in_file(file)
                .help("mend or delete it")
        })
    }

    pub(crate) fn local_setting(&self, key: &str) -> Result<Option<String>, Diagnostic> {
        Ok(self.local_settings()?.get(key).and_then(|value| value.as_str()).map(str::to_owned))
    }
}

/// Every agent of the root, each parent before its children.
pub fn all_agent_ids(r: &mut Reader) -> Vec<String> {
    let roles = r.take(resolve::role_ids(r.db));
    roles.iter().flat_map(|role| r.take(resolve::family(r.db, Id::of(r.db, role))).0.keys().cloned()).collect()
}

fn sound_config(db: &Database) -> Result<Config> {
    let Traced { value, diagnostics, .. } = resolve::config(db).clone();
    if has_errors(&diagnostics) { Err(Error(diagnostics)) } else { Ok(value) }
}

pub fn find_root(options: &Options) -> Result<PathBuf, Diagnostic> {
    if let Some(root) = &options.root {
        let real = root.read_dir().and_then(|_| std::path::absolute(root));
        return real.map(|path| real_path(&path)).map_err(|error| Diagnostic::io("open the root", root, error));
    }
    let current =
        std::env::current_dir().map_err(|error| Diagnostic::io("find the current folder", Path::new("."), error))?;
    let users = || options.home.as_ref().map(|home| real_path(&home.user_folder()));
    Ok(nearest_root(&current).map(Path::to_owned).or_else(users).unwrap_or(current))
}
