//! The git pre-commit hook: installing it, and what it runs.

use std::fs;
use std::path::{Path, PathBuf};

use crate::diagnostic::{Diagnostic, Result};
use crate::output::durable;
use crate::output::private::real_path;
use crate::project::Project;
use crate::source::git::{self, Repository};
use crate::source::{Entry, path};
use crate::syntax::shell::quote;

const HOOK: &str = include_str!("../../templates/pre-commit.sh");
const SHEBANG: &str = "#!/bin/sh\n";
/// The name that an existing hook moves to if our lines cannot go into it.
const DISPLACED: &str = "pre-commit.before-rolebox";

impl Project {
    /// Adds our lines to the hook, after its first. Whatever else it does, it still does.
    pub(crate) fn install_hook(&self) -> Result<PathBuf> {
        let repository = Repository::around(&self.root)?;
        let git_path = |arguments: &[&str]| {
            let printed = git::run(repository.git().arg("rev-parse").args(arguments))?;
            Ok::<_, Diagnostic>(real_path(
                &repository.top.join(String::from_utf8_lossy(&printed).trim_end_matches('\n')),
            ))
        };
        let folder = git_path(&["--git-path", "hooks"])?;
        // A hooks folder outside the repository serves other repositories too.
        let is_shared = !folder.starts_with(&repository.top) && !folder.starts_with(git_path(&["--git-common-dir"])?);
        let root = if is_shared { path::from_native(&self.root) } else { path::join(".", &repository.prefix) };
        let guard = if is_shared {
            format!("[ \"$(pwd -P)\" = {} ]", quote(&path::from_native(&repository.top)))
        } else {
            format!("[ -d {} ]", quote(&root))
        };
        let program = std::env::current_exe().map(|it| path::from_native(&it)).unwrap_or_default();
        let values =
            [("guard", guard), ("root", quote(&root)), ("program", quote(&program)), ("name", format!("{root:?}"))];
        let lines = crate::syntax::activation::substitute(HOOK, |key| {
            values.iter().find(|(known, _)| *known == key).map(|(_, value)| value.as_str())
        });

        let hook = folder.join("pre-commit");
        let script = match fs::read_to_string(&hook) {
            _ if hook.symlink_metadata().is_err() => SHEBANG.to_owned(),
            Ok(script) if is_open_to_lines(&hook, &script) => script,
            _ => displace(&hook)?,
        };
        let (first, last) = (lines.lines().next().unwrap_or(""), lines.split_inclusive('\n').next_back().unwrap_or(""));
        let installed =
            script.find(first).and_then(|start| Some(start..start + script[start..].find(last)? + last.len()));
        let after_shebang = script.find('\n').filter(|_| script.starts_with("#!")).map_or(0, |at| at + 1);
        let place = installed.unwrap_or(after_shebang..after_shebang);
        durable::write(&hook, [&script[..place.start], &lines, &script[place.end..]].concat().as_bytes())?;
        #[cfg(unix)]
        fs::set_permissions(&hook, std::os::unix::fs::PermissionsExt::from_mode(0o755))
            .map_err(|error| Diagnostic::io("set the mode of", &hook, error))?;
        Ok(hook)
    }

    /// Whether this tree holds golden files, and whether it holds outputs.
    pub(crate) fn holds_golden_and_outputs(&self) -> (bool, bool) {
        let golden = self.golden_folder().is_ok_and(|folder| {
            ["prompts", "workspaces", "scenarios"]
                .iter()
                .any(|part| matches!(self.tree.entry(&path::join(&folder, part)), Ok((Entry::Folder, _))))
        });
        (golden, self.output_folders().iter().any(|(folder, manifest)| self.has_file(&path::join(folder, manifest))))
    }
}

/// Whether it is a shell script of its own that git runs.
fn is_open_to_lines(hook: &Path, script: &str) -> bool {
    let shebang = script.split_once('\n').map(|(first, _)| first).filter(|first| first.starts_with("#!"));
    let is_shell =
        shebang.is_none_or(|line| line.split([' ', '/']).any(|word| ["sh", "bash", "dash", "zsh"].contains(&word)));
    #[cfg(unix)]
    let is_shell = is_shell
        && hook.metadata().is_ok_and(|it| std::os::unix::fs::PermissionsExt::mode(&it.permissions()) & 0o100 != 0);
    is_shell && !hook.is_symlink()
}

/// Moves a hook aside, and returns a script that runs it.
fn displace(hook: &Path) -> Result<String, Diagnostic> {
    let displaced = hook.with_file_name(DISPLACED);
    if displaced.symlink_metadata().is_ok() {
        return Err(Diagnostic::io("move the hook to", &displaced, "that file exists")
            .help("add `rolebox hook run` to the hook yourself"));
    }
    fs::rename(hook, &displaced).map_err(|error| Diagnostic::io("move", hook, error))?;
    Ok(format!(
        "{SHEBANG}before=\"$(dirname \"$0\")/{DISPLACED}\"\nif [ -x \"$before\" ]; then exec \"$before\" \"$@\"; fi\n"
    ))
}
