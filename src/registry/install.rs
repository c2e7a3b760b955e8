//! Installing, updating and removing roles.
//!
//! A change is written down before any of it is made, and making it is safe to repeat. So after a kill, the next
//! command finishes it. Until then, every entry of the lock file still has its folder.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::remote::Remote;
use super::{Installed, Library, files, package};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::output::durable;
use crate::output::private::{from_root, real_path};
use crate::project::Project;
use crate::{resolve, source::path};

// What the staging folder holds.
const CHANGE: &str = "change.json";
const NEW_ROLE: &str = "new role";
const REPLACED: &str = "replaced";

#[derive(Debug, Serialize, Deserialize)]
struct Change {
    /// Its files are in the staging folder.
    add: Option<Installed>,
    /// Each with whether its folder stays, because someone edited it.
    remove: Vec<(Installed, bool)>,
}

impl Library {
    /// Among the packages, so that a rename moves it into place and the compiler confines it like one.
    fn staging(&self, name: &str) -> PathBuf {
        real_path(&self.home.packages()).join(".staging").join(name)
    }

    pub(super) fn recover(&self) -> Result<()> {
        if let Some(change) = fs::read(self.staging(CHANGE)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok())
        {
            self.make(&change)?;
        }
        let _ = fs::remove_dir_all(self.staging(""));
        Ok(())
    }

    /// `[REGISTRY:]ROLE[@VERSION]` to its registry, id and version.
    fn choose<'s>(&self, wanted: &'s str) -> Result<(Remote<'_>, &'s str, String)> {
        let (registry, rest) = wanted.split_once(':').map_or((None, wanted), |(registry, rest)| (Some(registry), rest));
        let (id, version) =
            rest.split_once('@').map_or((rest, None), |(id, version)| (id, Some(version).filter(|it| *it != "latest")));
        files::check_name("a role's id", id)?;
        let registries = registry.map_or_else(|| self.registries(), |name| Ok(vec![self.registry(name)?]))?;
        let (mut problems, mut known) = (Vec::new(), Vec::new());
        for registry in &registries {
            let remote = self.remote(registry);
            let offers = remote.listing().unwrap_or_else(|error| {
                problems.extend(error.0);
                Vec::new()
            });
            let listed = offers.iter().find(|offer| offer.id == id).map(|offer| offer.version.as_str());
            // A role that was withdrawn is still in the history of a registry that is named.
            if let Some(version) =
                version.filter(|_| listed.is_some() || (registries.len() == 1 && problems.is_empty())).or(listed)
            {
                self.diagnostics.borrow_mut().extend(problems.into_iter().map(Diagnostic::into_warning));
                return Ok((remote, id, version.to_owned()));
            }
            known.extend(offers.into_iter().map(|offer| offer.id));
        }
        problems.push(
            Diagnostic::new(Code::UnknownId, format!("no registry offers `{id}`"))
                .help("try `rolebox search --no-cache`")
                .suggest(id, known),
        );
        Err(crate::Error(problems))
    }

    /// Unpacks a release into the staging folder, and accepts it only if it is what the listing says and it compiles in
    /// `root`.
    fn stage(&self, remote: &Remote, id: &str, version: &str, root: &Path) -> Result<Installed> {
        let (offer, tree) = remote.release(id, version)?;
        let (folder, label) = (self.staging(NEW_ROLE), format!("{}:{id}@{version}", offer.registry));
        let checked = (|| {
            package::unpack(&tree, &folder)?;
            let integrity = package::integrity(&folder)?;
            if let Some(listed) = offer.integrity.filter(|listed| *listed != integrity) {
                return Err(Diagnostic::new(
                    Code::Integrity,
                    format!("`{label}` is listed as {listed}, but its files are {integrity}"),
                )
                .help("tell the registry's owner")
                .into());
            }
            package::compile(&folder, id, &label, root, &self.options).map(|()| integrity)
        })();
        let integrity = checked.inspect_err(|_| drop(fs::remove_dir_all(self.staging(""))))?;
        Ok(Installed {
            role: id.to_owned(),
            registry: offer.registry,
            version: version.to_owned(),
            installed_at: format!("{:.3}", jiff::Timestamp::now()),
            integrity,
        })
    }

    /// Returns the role, and whether anything changed. `force` replaces a folder of the same version that was edited.
    pub fn install(&self, wanted: &str, force: bool) -> Result<(Installed, bool)> {
        let (remote, id, version) = self.choose(wanted)?;
        self.replace(&remote, id, &version, force)
    }

    fn replace(&self, remote: &Remote, id: &str, version: &str, force: bool) -> Result<(Installed, bool)> {
        let new = self.stage(remote, id, version, &real_path(&self.home.user_folder()))?;
        let (folder, mut old) = (self.folder_of(&new), self.installed()?);
        old.retain(|it| it.role == id);
        let current = old.iter().find(|it| self.folder_of(it) == folder && self.is_intact(it));
        if let Some(current) = current.filter(|it| !force || it.integrity == new.integrity) {
            return self.recover().map(|()| (current.clone(), false));
        }
        if folder.exists() && !force && !self.is_intact(&new) {
            self.recover()?;
            let problem =
                Diagnostic::new(Code::OutputConflict, "this folder was edited").in_file(folder.display().to_string());
            return Err(problem.help("copy what you want to keep, then pass `--force`").into());
        }
        self.commit(Some(new.clone()), old).map(|()| (new, true))
    }

    /// Brings one role, or all, to its registry's version. A role that fails is reported, and the others go on.
    pub fn update(&self, name: Option<&str>) -> Result<Vec<(Installed, Installed)>> {
        let mut listings = std::collections::BTreeMap::new();
        let mut update = |old: &Installed| -> Result<Option<Installed>> {
            if !listings.contains_key(&old.registry) {
                let remote = self.remote(&self.registry(&old.registry)?);
                listings.insert(old.registry.clone(), (remote.listing()?, remote));
            }
            let (offers, remote) = &listings[&old.registry];
            let gone =
                || Diagnostic::new(Code::UnknownId, format!("`{}` no longer offers `{}`", old.registry, old.role));
            let offer = offers.iter().find(|offer| offer.id == old.role).ok_or_else(gone)?;
            let is_wanted = (offer.version != old.version && !is_older(&offer.version, &old.version))
                || !self.folder_of(old).exists();
            is_wanted.then(|| Ok(self.replace(remote, &old.role, &offer.version, false)?.0)).transpose()
        };
        let mut updated = Vec::new();
        for old in self.named(name)? {
            match update(&old) {
                Ok(new) => updated.extend(new.map(|new| (old, new))),
                Err(error) => self.diagnostics.borrow_mut().extend(error.0),
            }
        }
        Ok(updated)
    }

    pub fn uninstall(&self, name: &str) -> Result<Vec<Installed>> {
        let old = self.named(Some(name))?;
        self.commit(None, old.clone()).map(|()| old)
    }

    /// Copies a role into a project instead, and returns its folder there. The lock file is not involved.
    pub fn vendor(&self, wanted: &str, project: &Project) -> Result<String> {
        let (remote, id, version) = self.choose(wanted)?;
        let roles = project.query(|r| r.take(resolve::roles_folder(r.db)).as_ref().map(|it| it.shown.clone())).value;
        let folder = project.writable(&path::join(roles.as_deref().unwrap_or("roles"), id))?;
        if folder.symlink_metadata().is_ok() {
            let problem = Diagnostic::new(Code::OutputConflict, "this role is already in the project")
                .in_file(from_root(project.root(), &folder));
            return Err(problem.help("remove it first to take another version").into());
        }
        self.stage(&remote, id, &version, project.root())?;
        // The project may be on another file system, so the folder is copied beside its place and then renamed.
        let beside = folder.with_file_name(format!(".{id}.rolebox-tmp"));
        let _ = fs::remove_dir_all(&beside);
        package::unpack(&crate::source::Disk::new(self.staging(NEW_ROLE)), &beside)?;
        rename(&beside, &folder)?;
        self.recover().map(|()| from_root(project.root(), &folder))
    }

    fn commit(&self, add: Option<Installed>, old: Vec<Installed>) -> Result<()> {
        let with_edits = |old: Installed| {
            let is_replaced = add.as_ref().is_some_and(|new| self.folder_of(new) == self.folder_of(&old));
            let stays = !is_replaced && self.folder_of(&old).exists() && !self.is_intact(&old);
            stays.then(|| {
                self.note(format!("`{old}` was edited, so its folder stays: {}", self.folder_of(&old).display()))
            });
            (old, stays)
        };
        let change = Change { remove: old.into_iter().map(with_edits).collect(), add };
        durable::write(&self.staging(CHANGE), &serde_json::to_vec(&change).unwrap_or_default())?;
        if let Err(error) = self.make(&change) {
            // A failure, unlike a kill, is undone if the lock file has not changed yet.
            if let Some(new) = change.add.filter(|new| self.installed().is_ok_and(|all| !all.contains(new))) {
                let _ = fs::remove_dir_all(self.folder_of(&new))
                    .and_then(|()| fs::rename(self.staging(REPLACED), self.folder_of(&new)));
            }
            let _ = fs::remove_dir_all(self.staging(""));
            return Err(error);
        }
        let done = change
            .remove
            .iter()
            .map(|(old, _)| format!("removed {old}"))
            .chain(change.add.iter().map(|new| format!("installed {new}")));
        done.for_each(|line| files::log(&self.config_file("logs/rolebox.log"), &line));
        fs::remove_file(self.staging(CHANGE))
            .map_err(|error| Diagnostic::io("remove", &self.staging(CHANGE), error))?;
        self.recover()
    }

    fn make(&self, change: &Change) -> Result<()> {
        let new_folder = change.add.as_ref().map(|new| self.folder_of(new));
        if let Some(folder) = new_folder.as_ref().filter(|_| self.staging(NEW_ROLE).exists()) {
            folder.exists().then(|| rename(folder, &self.staging(REPLACED))).transpose()?;
            rename(&self.staging(NEW_ROLE), folder)?;
        }
        let mut lock = self.lock_file()?;
        lock.roles.retain(|it| change.add.as_ref() != Some(it) && !change.remove.iter().any(|(old, _)| old == it));
        lock.roles.extend(change.add.clone());
        lock.save()?;
        for (nth, (old, stays)) in change.remove.iter().enumerate() {
            self.relink(&old.role, new_folder.as_deref(), false)?;
            let folder = self.folder_of(old);
            (!stays && folder.exists() && Some(&folder) != new_folder.as_ref())
                .then(|| rename(&folder, &self.staging(&format!("removed {nth}"))))
                .transpose()?;
        }
        Ok(())
    }
}

fn rename(from: &Path, to: &Path) -> Result<(), Diagnostic> {
    fs::create_dir_all(to.parent().unwrap_or(to))
        .and_then(|()| fs::rename(from, to))
        .map_err(|error| Diagnostic::io("move a folder to", to, error))
}

/// A pre-release comes before its release. Versions that are not numbers have no order, and the registry's word is taken.
fn is_older(version: &str, other: &str) -> bool {
    let rank = |version: &str| {
        let (core, suffix) = version.split_at(version.find(['-', '+']).unwrap_or(version.len()));
        let numbers = core.trim_start_matches('v').split('.').map(|part| part.parse::<u64>().ok());
        Some((numbers.collect::<Option<Vec<_>>>()?, !suffix.starts_with('-')))
    };
    rank(version).zip(rank(other)).is_some_and(|(version, other)| version < other)
}
