//! One registry: a bare copy of its history, and its listing, which is fresh for a while.

use std::cell::Cell;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::files::check_name;
use super::{Library, Registry};
use crate::diagnostic::{Code, Diagnostic, File, Result, quoted};
use crate::output::durable;
use crate::source::git::{self, Git, Repository};
use crate::source::text::{decode, read_named};
use crate::syntax::fields::{Decoder, Field};
use crate::syntax::yaml::Node;

const LISTING: &str = "registry.yaml";
const FRESH_FOR: SignedDuration = SignedDuration::from_mins(30);
const TIP: &str = "refs/heads/fetched";

/// One role of a listing.
#[derive(Clone, Debug, Serialize)]
pub struct Offer {
    pub registry: String,
    pub id: String,
    pub version: String,
    pub description: String,
    pub tags: Vec<String>,
    pub integrity: Option<String>,
}

pub struct Remote<'a> {
    library: &'a Library,
    registry: Registry,
    cache: PathBuf,
    has_fetched: Cell<bool>,
}

impl Library {
    pub(super) fn remote(&self, registry: &Registry) -> Remote<'_> {
        let cache = self.cache_of(&registry.name);
        Remote { library: self, registry: registry.clone(), cache, has_fetched: Cell::new(false) }
    }
}

impl Remote<'_> {
    fn repository(&self, prefix: String) -> Repository {
        Repository { top: self.cache.join("history.git"), prefix, is_bare: true }
    }

    fn git(&self) -> Command {
        self.repository(String::new()).git()
    }

    /// From the cache while that is fresh, or if the registry cannot be reached.
    pub fn listing(&self) -> Result<Vec<Offer>> {
        let stored = |name: &str| fs::read_to_string(self.cache.join(name)).ok();
        let is_same_url = stored(".url").is_none_or(|hash| hash == self.url_hash());
        let fetched_at = stored(".timestamp").and_then(|time| time.trim().parse::<Timestamp>().ok());
        let is_fresh = fetched_at
            .is_some_and(|time| (SignedDuration::ZERO..FRESH_FOR).contains(&Timestamp::now().duration_since(time)));
        let cached = || Ok::<_, crate::Error>(self.offers(&read_named(&self.cache.join(LISTING))?)?);
        if let Some(Ok(offers)) = (is_fresh && is_same_url && !self.library.options.no_cache).then(cached) {
            return Ok(offers);
        }
        let Err(error) = self.fetch() else { return cached() };
        let offers = cached().ok().filter(|_| is_same_url && error.code == Code::Git).ok_or(error)?;
        let when = fetched_at.map_or(String::new(), |time| format!(" from {}", time.strftime("%F %R UTC")));
        self.library.note(format!("`{}` cannot be reached, so this uses its cached listing{when}", self.registry.name));
        Ok(offers)
    }

    /// A URL may hold a password, so it is not stored again.
    fn url_hash(&self) -> String {
        blake3::hash(self.registry.url.as_bytes()).to_string()
    }

    fn fetch(&self) -> Result<(), Diagnostic> {
        let Registry { name, url, .. } = &self.registry;
        if url.starts_with('-') || url.is_empty() {
            return Err(Diagnostic::new(Code::InvalidField, format!("the registry `{name}` has no usable URL")));
        }
        self.has_fetched.set(true);
        let _progress = (self.library.progress)(&format!("fetching {name}"));
        let history = self.repository(String::new()).top;
        // We hold the library's lock, so any lock of git's here was left by a fetch that was killed.
        for stale in [TIP, "config", "HEAD", "packed-refs", "shallow"] {
            let _ = fs::remove_file(history.join(format!("{stale}.lock")));
        }
        fs::create_dir_all(&history).map_err(|error| Diagnostic::io("create", &history, error))?;
        git::run(self.git().args(["init", "--quiet", "--bare", "--template="]))?;
        let mut fetch = self.git();
        fetch.args([
            "-c",
            "protocol.ext.allow=never",
            "-c",
            "maintenance.auto=false",
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-write-fetch-head",
            "--",
        ]);
        git::run(fetch.args([url, &format!("+HEAD:{TIP}")]))
            .map_err(|it| Diagnostic { message: format!("cannot fetch `{name}`: {}", it.message), ..it })?;
        let listing = self.listing_at(TIP).ok_or_else(|| {
            Diagnostic::new(Code::MissingFile, format!("`{name}` has no `{LISTING}`, so it is not a registry"))
        })?;
        self.offers(&listing)?;
        let files = [
            (LISTING, listing.text.to_string()),
            (".url", self.url_hash()),
            (".timestamp", format!("{:.3}", Timestamp::now())),
        ];
        files.iter().try_for_each(|(name, text)| durable::write_unsynced(&self.cache.join(name), text.as_bytes()))
    }

    fn listing_at(&self, commit: &str) -> Option<Arc<File>> {
        let bytes = git::run(self.git().args(["cat-file", "blob", &format!("{commit}:{LISTING}")])).ok()?;
        Some(File::new(format!("{}:{LISTING}", self.registry.name), &*decode(&bytes).0))
    }

    fn offers(&self, file: &Arc<File>) -> Result<Vec<Offer>, Diagnostic> {
        let mut diagnostics = Vec::new();
        let mut decoder = Decoder { file, diagnostics: &mut diagnostics };
        let Some(root) = decoder.document(0..file.text.len(), &["roles"]) else {
            return Err(diagnostics.swap_remove(0));
        };
        let offer = |pair: &crate::syntax::yaml::Pair| {
            let text = |key: &str| pair.node.get(key).and_then(Node::text).map(|text| text.trim().to_owned());
            let tags = pair.node.get("tags").map(|tags| decoder.names(Field::root("tags", tags))).unwrap_or_default();
            Offer {
                registry: self.registry.name.clone(),
                id: pair.key.to_string(),
                version: text("version").unwrap_or_default(),
                description: text("description").unwrap_or_default(),
                tags: tags.into_iter().map(|tag| tag.value).collect(),
                integrity: text("integrity"),
            }
        };
        Ok(root.get("roles").map_or(&[][..], Node::pairs).iter().map(offer).collect())
    }

    /// The files of one version of a role, with what the listing said of it then.
    pub fn release(&self, id: &str, version: &str) -> Result<(Offer, Git)> {
        check_name("a role's id", id)?;
        check_name("a version", version)?;
        let mut history = self.history(id, version);
        if history.last().is_none_or(|(_, offer)| offer.version != version) && !self.has_fetched.get() {
            self.fetch()?;
            history = self.history(id, version);
        }
        let known: indexmap::IndexSet<String> = history.iter().map(|(_, offer)| offer.version.clone()).collect();
        let Some((commit, offer)) = history.pop().filter(|(_, offer)| offer.version == version) else {
            let problem = Diagnostic::new(
                Code::UnknownId,
                format!("`{}` never had `{id}` in version {version}", self.registry.name),
            );
            return Err(if known.is_empty() {
                problem
            } else {
                problem.help(format!("its versions are {}", quoted(known)))
            }
            .into());
        };
        Ok((offer, Git::open(self.repository(format!("roles/{id}")), Some(&commit))?))
    }

    /// The role's listings from the newest back, ending with the one to install `version` from if there is one.
    ///
    /// For the current version that is the tip. For an older one it is the commit that published it, since later
    /// commits may already hold work on the next, or the one that last set its integrity.
    fn history(&self, id: &str, version: &str) -> Vec<(String, Offer)> {
        let at = |commit: &str| {
            Some((
                commit.to_owned(),
                self.offers(&self.listing_at(commit)?).ok()?.into_iter().find(|offer| offer.id == id)?,
            ))
        };
        if let Some(tip) = at(TIP).filter(|(_, offer)| offer.version == version) {
            return vec![tip];
        }
        let commits = git::run(self.git().args(["rev-list", "--first-parent", TIP, "--", LISTING])).unwrap_or_default();
        let mut history: Vec<(String, Offer)> = Vec::new();
        for (commit, offer) in String::from_utf8_lossy(&commits).lines().filter_map(at) {
            if history.last().is_some_and(|(_, newer)| {
                newer.version == version && (offer.version != version || offer.integrity != newer.integrity)
            }) {
                break;
            }
            history.push((commit, offer));
        }
        history
    }
}
