//! Finding the root and the user's folders.

use std::env;
use std::path::{Path, PathBuf};

use crate::resolve::{CONFIG_FILES, ROLE_FILES, ROLES_FOLDERS};

/// The per-user folders, by the XDG convention on every system.
#[derive(Clone, Debug)]
pub struct Home {
    /// `$XDG_CONFIG_HOME`, or `~/.config`.
    pub config: PathBuf,
    /// `$XDG_DATA_HOME`, or `~/.local/share`.
    pub data: PathBuf,
    /// Claude Code's own folder: `$CLAUDE_CONFIG_DIR`, or `~/.claude`.
    pub claude: PathBuf,
}

impl Home {
    /// Reads the environment. `None` if it names no home folder.
    pub fn from_env() -> Option<Home> {
        let folder = |variable, default| {
            env::var_os(variable)
                .map(PathBuf::from)
                .filter(|path| path.is_absolute())
                .or_else(|| Some(env::home_dir()?.join(default)))
        };
        Some(Home {
            config: folder("XDG_CONFIG_HOME", ".config")?,
            data: folder("XDG_DATA_HOME", ".local/share")?,
            claude: folder("CLAUDE_CONFIG_DIR", ".claude")?,
        })
    }

    pub(crate) fn user_folder(&self) -> PathBuf {
        self.config.join("opencode")
    }

    pub(crate) fn packages(&self) -> PathBuf {
        self.data.join("rolebox/roles")
    }
}

/// The nearest root from `start` up to git's top level.
pub fn nearest_root(start: &Path) -> Option<&Path> {
    for folder in start.ancestors() {
        if is_root(folder) {
            return Some(folder);
        }
        if folder.join(".git").exists() {
            break;
        }
    }
    None
}

fn is_root(folder: &Path) -> bool {
    let names = |folder: &Path| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
    let some_child_has = |parent: &str, files: [&str; 2]| {
        let parent = folder.join(parent);
        let has_one = |child: PathBuf| {
            child.join(files[0]).exists()
                || names(&child).any(|name| files.iter().any(|file| name.eq_ignore_ascii_case(file)))
        };
        names(&parent).any(|child| has_one(parent.join(child)))
    };
    CONFIG_FILES.iter().any(|name| folder.join(name).exists())
        || ROLES_FOLDERS.iter().any(|roles| some_child_has(roles, ROLE_FILES))
        || some_child_has("workspaces", ["SOUL.md", "MEMORY.md"])
}
