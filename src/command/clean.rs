//! `clean`: remove what builds made, and nothing else.

use std::collections::BTreeMap;
use std::fs;

use crate::diagnostic::{Diagnostic, Error, Result};
use crate::model::config::Client;
use crate::output::private::{self, PRIVATE};
use crate::output::{Mode, Ownership, Plan};
use crate::project::{CACHE, Project};
use crate::source::path;
use crate::target::{self, Needs};

impl Project {
    /// Removes the cache and every output that a manifest lists, and returns their paths.
    ///
    /// An edited output stops it, unless `force` is set. Memory and live state are never touched.
    pub fn clean(&self, force: bool) -> Result<Vec<String>> {
        let opener = self.folder_opener(if force { Mode::Force } else { Mode::Write });
        let open = |(folder, manifest)| opener(folder, Ownership::Manifest(manifest));
        let _lock = self.root.join(PRIVATE).exists().then(|| private::lock(&self.root, "build.lock")).transpose()?;
        let folders = self.output_folders().into_iter().map(open).collect::<Result<Vec<_>, _>>()?;
        let ours = folders.iter().filter(|folder| folder.has_manifest());
        let plans: Vec<_> =
            ours.map(|folder| Plan::new(folder, [].into_iter(), BTreeMap::new(), Vec::new(), None)).collect();
        let problems: Vec<_> = plans.iter().flat_map(|plan| plan.problems.clone()).collect();
        if !problems.is_empty() {
            return Err(Error(problems));
        }
        // A client refuses to start with a default agent that is gone.
        for (_, client) in Client::ALL {
            for folder in
                folders.iter().filter(|it| it.has_manifest() && self.client_folder(client).as_ref() == Ok(&it.shown))
            {
                let edits = self.settings_edits(
                    folder,
                    target::of(client).settings(&Needs::default()),
                    &|_| false,
                    &mut Vec::new(),
                );
                edits.iter().try_for_each(|edit| self.save_settings(edit))?;
            }
        }
        let mut removed = Vec::new();
        for plan in &plans {
            removed.extend(plan.dissolve()?);
        }
        let cache = private::confine(&self.root, &path::join(PRIVATE, CACHE))?;
        if self.root.join(&cache).exists() {
            fs::remove_file(self.root.join(&cache)).map_err(|error| Diagnostic::io("remove", cache.as_ref(), error))?;
            removed.push(cache);
        }
        Ok(removed)
    }
}
