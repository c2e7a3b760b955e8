//! Installing roles from git registries, in the original rolebox's folders and formats. It calls the compiler, never
//! the reverse.
//!
//! A registry is someone else's content: nothing in it is used as a path or given to git until it has been checked.

mod files;
mod install;
mod package;
mod remote;
mod sync;

use std::cell::RefCell;
use std::fs::{self, File};
use std::path::PathBuf;

use serde::Serialize;

use crate::diagnostic::{Code, Diagnostic, Result};
use crate::output::private;
use crate::project::{Home, Options};
pub use files::{Installed, Registry};
use files::{Lock, Settings};
pub use remote::Offer;

/// Is told when a slow step starts. What it returns is dropped when the step ends.
pub type Progress = fn(&str) -> Box<dyn std::any::Any>;

/// The user's registries and installed roles. Only one process has it open at a time.
pub struct Library {
    home: Home,
    options: Options,
    progress: Progress,
    /// Warnings and notes so far.
    pub diagnostics: RefCell<Vec<Diagnostic>>,
    _lock: File,
}

#[derive(Debug, Serialize)]
pub struct Verified {
    #[serde(flatten)]
    pub installed: Installed,
    pub path: PathBuf,
    pub status: Status,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Intact,
    Edited,
    Missing,
}

impl Library {
    /// Waits for other processes, and finishes an install that was cut short.
    pub fn open(options: Options, progress: Progress) -> Result<Library> {
        let home = options
            .home
            .clone()
            .ok_or_else(|| Diagnostic::new(Code::Io, "there is no home folder").help("set HOME"))?;
        let folder = home.data.join("rolebox");
        fs::create_dir_all(&folder).map_err(|error| Diagnostic::io("create", &folder, error))?;
        let _lock = private::lock_at(&folder.join("library.lock"))?;
        let library = Library { home, options, progress, diagnostics: RefCell::default(), _lock };
        library.recover()?;
        Ok(library)
    }

    fn config_file(&self, name: &str) -> PathBuf {
        self.home.config.join("rolebox").join(name)
    }

    fn settings(&self) -> Result<Settings> {
        Settings::load(self.config_file("config.yaml"))
    }

    fn lock_file(&self) -> Result<Lock> {
        Lock::load(self.config_file("rolebox.lock"))
    }

    fn folder_of(&self, role: &Installed) -> PathBuf {
        self.home.packages().join(&role.registry).join(format!("{}@{}", role.role, role.version))
    }

    fn note(&self, message: String) {
        self.diagnostics.borrow_mut().push(Diagnostic::new(Code::Notice, message));
    }

    /// The default one first.
    pub fn registries(&self) -> Result<Vec<Registry>> {
        let mut registries = self.settings()?.registries;
        registries.sort_by_key(|registry| !registry.default);
        Ok(registries)
    }

    /// Adds a registry, once it has been fetched and found to be one.
    pub fn add_registry(&self, url: &str, name: Option<&str>, default: bool) -> Result<Registry> {
        let local = std::path::absolute(url).ok().filter(|path| !url.starts_with('-') && path.is_dir());
        let url = local.map_or(url.to_owned(), |path| crate::source::path::from_native(&private::real_path(&path)));
        let from_url = url
            .trim_end_matches('/')
            .trim_end_matches(".git")
            .trim_end_matches('/')
            .rsplit(['/', ':'])
            .next()
            .unwrap_or("");
        let mut settings = self.settings()?;
        let registry = Registry {
            name: name.unwrap_or(from_url).to_owned(),
            default: default || settings.registries.is_empty(),
            url: url.clone(),
        };
        files::check_name("a registry's name", &registry.name)?;
        if settings.registries.iter().any(|known| known.name.eq_ignore_ascii_case(&registry.name)) {
            return Err(Diagnostic::new(Code::InvalidId, format!("there is already a registry `{}`", registry.name))
                .help("choose another with `--name`")
                .into());
        }
        self.forget(&registry.name);
        self.remote(&registry).listing().inspect_err(|_| self.forget(&registry.name))?;
        settings.registries.iter_mut().for_each(|known| known.default &= !registry.default);
        settings.registries.push(registry.clone());
        settings.save().map(|()| registry)
    }

    /// Roles that came from it stay installed.
    pub fn remove_registry(&self, name: &str) -> Result<()> {
        let mut settings = self.settings()?;
        self.registry(name)?;
        settings.registries.retain(|registry| registry.name != name);
        settings.save().map(|()| self.forget(name))
    }

    fn forget(&self, registry: &str) {
        let _ = fs::remove_dir_all(self.cache_of(registry));
    }

    fn cache_of(&self, registry: &str) -> PathBuf {
        self.home.data.join("rolebox/cache").join(registry)
    }

    fn registry(&self, name: &str) -> Result<Registry> {
        let all = self.registries()?;
        let unknown = Diagnostic::new(Code::UnknownId, format!("there is no registry `{name}`"))
            .help("add it with `rolebox registry add URL`");
        all.iter()
            .find(|it| it.name == name)
            .cloned()
            .ok_or_else(|| unknown.suggest(name, all.iter().map(|it| &it.name)).into())
    }

    /// The roles whose id, description or tags hold every word. A registry that cannot be read is passed over with a
    /// warning, unless none can.
    pub fn search(&self, query: &str) -> Result<Vec<Offer>> {
        let (read, unread): (Vec<_>, Vec<_>) =
            self.registries()?.iter().map(|registry| self.remote(registry).listing()).partition(Result::is_ok);
        let problems = unread.into_iter().filter_map(Result::err).flat_map(|error| error.0);
        if read.is_empty() {
            return Err(crate::Error(
                problems
                    .chain([Diagnostic::new(Code::UnknownId, "no registry could be read")
                        .help("add one with `rolebox registry add URL`")])
                    .collect(),
            ));
        }
        self.diagnostics.borrow_mut().extend(problems.map(Diagnostic::into_warning));
        let matches = |offer: &Offer| {
            let text = format!("{} {} {}", offer.id, offer.description, offer.tags.join(" ")).to_lowercase();
            query.to_lowercase().split_whitespace().all(|word| text.contains(word))
        };
        Ok(read.into_iter().flatten().flatten().filter(matches).collect())
    }

    pub fn installed(&self) -> Result<Vec<Installed>> {
        Ok(self.lock_file()?.roles)
    }

    /// The installed roles that `ROLE` or `REGISTRY:ROLE` names, or all of them.
    fn named(&self, name: Option<&str>) -> Result<Vec<Installed>> {
        let all = self.installed()?;
        let Some(name) = name else { return Ok(all) };
        let found: Vec<_> = all
            .iter()
            .filter(|it| it.role == name || format!("{}:{}", it.registry, it.role) == name)
            .cloned()
            .collect();
        let unknown = Diagnostic::new(Code::UnknownId, format!("`{name}` is not installed"))
            .help("`rolebox list --installed` shows what is");
        if found.is_empty() { Err(unknown.suggest(name, all.iter().map(|it| &it.role)).into()) } else { Ok(found) }
    }

    /// Compares installed folders with the lock file. Each difference is an error.
    pub fn verify(&self, name: Option<&str>) -> Result<Vec<Verified>> {
        let verify = |installed: Installed| {
            let path = self.folder_of(&installed);
            let status = match self.is_intact(&installed) {
                true => Status::Intact,
                false if path.is_dir() => Status::Edited,
                false => Status::Missing,
            };
            if status != Status::Intact {
                let status = if status == Status::Edited { "edited" } else { "missing" };
                let problem = Diagnostic::new(
                    Code::Integrity,
                    format!("`{}` does not match the lock file: it is {status}", installed.role),
                );
                let help = format!("`rolebox install {installed} --force` restores it");
                self.diagnostics.borrow_mut().push(problem.in_file(path.display().to_string()).help(help));
            }
            Verified { installed, path, status }
        };
        Ok(self.named(name)?.into_iter().map(verify).collect())
    }

    fn is_intact(&self, role: &Installed) -> bool {
        package::integrity(&self.folder_of(role)).is_ok_and(|found| found == role.integrity)
    }
}
