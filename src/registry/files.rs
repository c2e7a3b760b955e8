//! `config.yaml`, `rolebox.lock` and the log. Keys that we do not know are kept, and comments move to the top.

use std::fmt;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::diagnostic::{Code, Diagnostic, Error, Result, has_errors};
use crate::output::durable;
use crate::output::private::real_path;
use crate::source::text::read_named;
use crate::syntax::fields::{Decoder, Field, as_boolean};
use crate::syntax::yaml::{self, Node};

const DEFAULT_REGISTRY: (&str, &str) = ("oh-my-role", "https://github.com/EricMoin/oh-my-role");
const LOCK_VERSION: &str = "1";
const LOG_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, Serialize)]
pub struct Registry {
    pub name: String,
    pub url: String,
    pub default: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Installed {
    pub role: String,
    pub registry: String,
    pub version: String,
    pub installed_at: String,
    pub integrity: String,
}

impl fmt::Display for Installed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}@{}", self.registry, self.role, self.version)
    }
}

/// Ids, versions and registry names become folder names, so they may hold nothing that means something in a path or to
/// git.
pub fn check_name(what: &str, name: &str) -> Result<(), Diagnostic> {
    let is_safe = name.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        && name.len() <= 100
        && name.chars().all(|c| c.is_alphanumeric() || "._+-".contains(c));
    let refuse = || {
        Diagnostic::new(Code::InvalidId, format!("{name:?} cannot be {what}"))
            .help("use letters, digits, `.`, `_`, `+` and `-`, starting with a letter or digit")
    };
    if is_safe { Ok(()) } else { Err(refuse()) }
}

/// A YAML file with one list that we edit.
struct ListFile {
    path: PathBuf,
    key: &'static str,
    comments: String,
    document: Map<String, Value>,
}

impl ListFile {
    /// `item` is given a function from a key to its text.
    fn load<T>(
        path: PathBuf,
        key: &'static str,
        item: impl Fn(&Node, &dyn Fn(&str) -> String) -> Result<T, Diagnostic>,
    ) -> Result<(ListFile, Vec<T>)> {
        let mut it = ListFile { path, key, comments: String::new(), document: Map::new() };
        if !it.path.exists() {
            return Ok((it, Vec::new()));
        }
        let (file, mut diagnostics) = (read_named(&it.path)?, Vec::new());
        let root = yaml::parse_file(&file)?;
        let mut decoder = Decoder { file: &file, diagnostics: &mut diagnostics };
        let list = decoder.fields(Field::root("this file", &root)).find(|field| field.name == key);
        let read = |entry: Field| {
            let text = |key: &str| {
                entry.node.get(key).and_then(Node::text).map_or(String::new(), |text| text.trim().to_owned())
            };
            item(entry.node, &text).map_err(|problem| decoder.report(problem.at(&decoder.loc(entry)))).ok()
        };
        let items = list.into_iter().flat_map(Field::items).filter_map(read).collect();
        it.comments = yaml::comments(&file.text);
        it.document = root.to_json().as_object().cloned().unwrap_or_default();
        if has_errors(&diagnostics) { Err(Error(diagnostics)) } else { Ok((it, items)) }
    }

    /// An item keeps the other keys of the old one that has the same `identity`.
    fn save(&self, items: &[impl Serialize], identity: &str) -> Result<()> {
        let old = self.document.get(self.key).and_then(Value::as_array);
        let merged = items.iter().map(|item| {
            let new = json!(item);
            let mut fields = old
                .into_iter()
                .flatten()
                .find(|old| old[identity] == new[identity])
                .and_then(Value::as_object)
                .cloned()
                .unwrap_or_default();
            fields.extend(new.as_object().cloned().unwrap_or_default());
            fields
        });
        let mut document = self.document.clone();
        document.insert(self.key.to_owned(), merged.collect::<Vec<_>>().into());
        // The original's YAML parser would take a bare time for a date object.
        let quote_time = |line: &str| match line.split_once("installedAt: ") {
            Some((before, time)) if time.starts_with(|c: char| c.is_ascii_digit()) => {
                format!("{before}installedAt: '{time}'\n")
            }
            _ => format!("{line}\n"),
        };
        let text = self.comments.clone() + &yaml::to_string(&document).lines().map(quote_time).collect::<String>();
        Ok(durable::write(&real_path(&self.path), text.as_bytes())?)
    }
}

pub struct Settings {
    file: ListFile,
    pub registries: Vec<Registry>,
}

impl Settings {
    /// Makes the file, with the default registry, if there is none.
    pub fn load(path: PathBuf) -> Result<Settings> {
        let is_new = !path.exists();
        let (file, registries) = ListFile::load(path, "registries", |node, text| {
            check_name("a registry's name", &text("name"))?;
            Ok(Registry {
                name: text("name"),
                url: text("url"),
                default: node.get("default").and_then(as_boolean).unwrap_or(false),
            })
        })?;
        let mut settings = Settings { file, registries };
        if is_new {
            settings.registries.push(Registry {
                name: DEFAULT_REGISTRY.0.to_owned(),
                url: DEFAULT_REGISTRY.1.to_owned(),
                default: true,
            });
            settings.save()?;
        }
        Ok(settings)
    }

    pub fn save(&self) -> Result<()> {
        self.file.save(&self.registries, "name")
    }
}

pub struct Lock {
    file: ListFile,
    pub roles: Vec<Installed>,
}

impl Lock {
    pub fn load(path: PathBuf) -> Result<Lock> {
        let (mut file, roles) = ListFile::load(path, "roles", |_, text| {
            ["role", "registry", "version"]
                .iter()
                .try_for_each(|key| check_name(&format!("a lock entry's `{key}`"), &text(key)))?;
            Ok(Installed {
                role: text("role"),
                registry: text("registry"),
                version: text("version"),
                installed_at: text("installedAt"),
                integrity: text("integrity"),
            })
        })?;
        let version = file.document.entry("version").or_insert(json!(1)).to_string();
        if version.trim_matches('"') != LOCK_VERSION {
            let problem = Diagnostic::new(
                Code::InvalidField,
                format!("this lock file has version {version}, and this rolebox knows only {LOCK_VERSION}"),
            );
            return Err(problem.in_file(file.path.display().to_string()).into());
        }
        Ok(Lock { file, roles })
    }

    pub fn save(&self) -> Result<()> {
        self.file.save(&self.roles, "role")
    }
}

/// The log is a courtesy, so failing to write it fails nothing.
pub fn log(path: &Path, message: &str) {
    if path.metadata().is_ok_and(|it| it.len() > LOG_BYTES) {
        let _ = fs::rename(path, path.with_extension("log.1"));
    }
    let file = fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| fs::File::options().create(true).append(true).open(path));
    let _ = file.and_then(|mut file| writeln!(file, "{:.3} {message}", jiff::Timestamp::now()));
}
