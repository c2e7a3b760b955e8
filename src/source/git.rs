//! A git revision or the index, read through the user's `git` with no checkout.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Contents, Disk, Entry, Listing, Source, Stamp, path};
use crate::diagnostic::{Code, Diagnostic};

/// A repository, and the folder in it that is the root.
#[derive(Clone, Debug)]
pub struct Repository {
    pub top: PathBuf,
    /// The root, from `top`.
    pub prefix: String,
    /// Whether `top` is git's own folder, of a repository that has nothing to do with the caller's.
    pub is_bare: bool,
}

impl Repository {
    pub fn around(root: &Path) -> Result<Repository, Diagnostic> {
        let top = root.ancestors().find(|folder| folder.join(".git").exists());
        let top = top.ok_or_else(|| {
            Diagnostic::new(Code::Git, "the root is not in a git repository").help("run `git init` first")
        })?;
        Ok(Repository {
            is_bare: false,
            top: top.to_owned(),
            prefix: path::from_native(root.strip_prefix(top).unwrap_or(root)),
        })
    }

    /// The untracked files and folders at or below some paths that git ignores. All paths are from the root.
    pub fn ignored(&self, paths: &[&str]) -> Result<Vec<String>, Diagnostic> {
        let mut git = self.git();
        git.args(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", "--"]);
        let listed = run(git.args(paths.iter().map(|file| path::join(&self.prefix, file))))?;
        let from_root = |file: &str| Some(path::below(file.trim_end_matches('/'), &self.prefix)?.to_owned());
        Ok(String::from_utf8_lossy(&listed).split_terminator('\0').filter_map(from_root).collect())
    }

    /// Whether git would ignore a new file at this path from the root.
    pub fn would_ignore(&self, file: &str) -> bool {
        let mut git = Command::new("git");
        run(git.current_dir(&self.top).args([
            "check-ignore",
            "-q",
            "--",
            &format!("./{}", path::join(&self.prefix, file)),
        ]))
        .is_ok()
    }

    /// Runs at the top, where the relative paths that git gives a hook in its environment hold.
    pub fn git(&self) -> Command {
        let mut git = Command::new("git");
        git.current_dir(&self.top).arg("--literal-pathspecs");
        if self.is_bare {
            git.env("GIT_DIR", &self.top);
            ["GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"]
                .iter()
                .for_each(|name| _ = git.env_remove(name));
        }
        git
    }
}

/// Runs git and returns what it printed.
pub fn run(git: &mut Command) -> Result<Vec<u8>, Diagnostic> {
    let output = git
        .stdin(Stdio::null())
        .output()
        .map_err(|error| Diagnostic::new(Code::Git, format!("cannot run git: {error}")))?;
    let complaint =
        || Diagnostic::new(Code::Git, format!("git failed: {}", String::from_utf8_lossy(&output.stderr).trim()));
    if output.status.success() { Ok(output.stdout) } else { Err(complaint()) }
}

#[derive(Hash)]
enum Node {
    File {
        object: String,
        executable: bool,
    },
    Link {
        object: String,
    },
    Folder,
    /// Git holds only its commit's id, so its files are read from the disk.
    Submodule,
}

pub struct Git {
    repository: Repository,
    /// Each folder's entries, by the folder's path from the root.
    folders: FxHashMap<String, BTreeMap<String, Node>>,
    disk: Disk,
    /// Idle `git cat-file` processes. A thread that finds none starts one.
    readers: Mutex<Vec<BlobReader>>,
}

impl Git {
    /// The root as it is in `revision`, or else in the index.
    pub fn open(repository: Repository, revision: Option<&str>) -> Result<Git, Diagnostic> {
        let mut git = repository.git();
        match revision {
            Some(revision) => git.args(["ls-tree", "-r", "-z", "--end-of-options", revision]),
            None => git.args(["ls-files", "--stage", "-z", "--"]),
        };
        let listed = run(git.args(Some(&repository.prefix).filter(|prefix| !prefix.is_empty())));
        let listed = listed.map_err(|problem| match revision {
            Some(revision) => {
                problem.help(format!("`{revision}` must be a commit that this clone has; a new repository has none"))
            }
            None => problem,
        })?;
        let disk = Disk::new(repository.top.join(&repository.prefix));
        let mut it = Git {
            repository,
            folders: [(String::new(), BTreeMap::new())].into_iter().collect(),
            disk,
            readers: Mutex::default(),
        };
        for (about, file) in String::from_utf8_lossy(&listed).split('\0').filter_map(|line| line.split_once('\t')) {
            let words: Vec<&str> = about.split(' ').collect();
            let object = words.get(if revision.is_some() { 2 } else { 1 }).unwrap_or(&"").to_string();
            let node = match words[0] {
                "120000" => Node::Link { object },
                "160000" if it.repository.is_bare => continue,
                "160000" => Node::Submodule,
                mode => Node::File { object, executable: mode == "100755" },
            };
            path::below(file, &it.repository.prefix)
                .filter(|file| path::descends(file) || file.contains('\\'))
                .into_iter()
                .zip([node])
                .for_each(|(file, node)| it.insert(file, node));
        }
        Ok(it)
    }

    fn insert(&mut self, file: &str, node: Node) {
        let folder = path::parent(file);
        match self.folders.get_mut(folder) {
            Some(entries) => drop(entries.insert(path::name(file).to_owned(), node)),
            None => {
                self.folders.insert(folder.to_owned(), [(path::name(file).to_owned(), node)].into());
                self.insert(folder, Node::Folder);
            }
        }
    }

    fn node(&self, file: &str) -> Option<&Node> {
        if file.is_empty() { Some(&Node::Folder) } else { self.folders.get(path::parent(file))?.get(path::name(file)) }
    }

    fn is_on_disk(&self, file: &str) -> bool {
        let mut upwards = std::iter::successors(Some(file), |file| Some(path::parent(file)));
        path::is_absolute(file) || matches!(upwards.find_map(|file| self.node(file)), Some(Node::Submodule))
    }

    fn entry_of(&self, node: &Node) -> io::Result<Entry> {
        Ok(match node {
            Node::File { .. } => Entry::File,
            Node::Link { object } => Entry::Link(String::from_utf8_lossy(&self.blob(object, 4096)?.0).into_owned()),
            Node::Folder | Node::Submodule => Entry::Folder,
        })
    }

    /// Object ids change whenever contents do, so they make perfect stamps.
    fn stamp(&self, file: &str, node: &Node) -> Option<Stamp> {
        Stamp::new(FxBuildHasher.hash_one((node, self.folders.get(file))))
    }

    fn blob(&self, object: &str, limit: usize) -> io::Result<(Vec<u8>, bool)> {
        let idle = self.readers.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let mut reader = idle.map_or_else(|| BlobReader::start(&self.repository), Ok)?;
        let blob = reader.read(object, limit)?;
        self.readers.lock().unwrap_or_else(PoisonError::into_inner).push(reader);
        Ok(blob)
    }
}

impl Source for Git {
    fn entry(&self, path: &str) -> io::Result<(Entry, Option<Stamp>)> {
        match self.node(path) {
            _ if self.is_on_disk(path) => self.disk.entry(path),
            Some(node) => Ok((self.entry_of(node)?, self.stamp(path, node))),
            None => Ok((Entry::Absent, None)),
        }
    }

    fn list(&self, path: &str) -> io::Result<(Listing, Option<Stamp>)> {
        let Some(entries) = self.folders.get(path) else {
            return if self.is_on_disk(path) { self.disk.list(path) } else { Err(io::ErrorKind::NotFound.into()) };
        };
        let listing =
            entries.iter().map(|(name, node)| Ok((name.clone(), self.entry_of(node)?))).collect::<io::Result<_>>()?;
        Ok((listing, self.stamp(path, &Node::Folder)))
    }

    fn read(&self, path: &str, limit: usize) -> io::Result<Contents> {
        match self.node(path) {
            Some(node @ Node::File { object, executable }) => {
                let (bytes, whole) = self.blob(object, limit)?;
                Ok(Contents { bytes, whole, executable: *executable, stamp: self.stamp(path, node) })
            }
            _ if self.is_on_disk(path) => self.disk.read(path, limit),
            _ => Err(io::ErrorKind::NotFound.into()),
        }
    }
}

struct BlobReader {
    process: Child,
    output: BufReader<ChildStdout>,
}

impl BlobReader {
    fn start(repository: &Repository) -> io::Result<BlobReader> {
        let mut process = repository
            .git()
            .args(["cat-file", "--batch"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let output = process.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(BlobReader { process, output: BufReader::with_capacity(1 << 16, output) })
    }

    /// Up to `limit` bytes, and whether that is all.
    fn read(&mut self, object: &str, limit: usize) -> io::Result<(Vec<u8>, bool)> {
        self.process.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(format!("{object}\n").as_bytes())?;
        let mut header = String::new();
        self.output.read_line(&mut header)?;
        let size = header.split_whitespace().nth(2).and_then(|size| size.parse::<u64>().ok());
        let size = size.ok_or_else(|| io::Error::other(format!("git does not have the object {object}")))?;
        let mut bytes = vec![0; size.min(limit as u64) as usize];
        self.output.read_exact(&mut bytes)?;
        let rest = size - bytes.len() as u64;
        io::copy(&mut (&mut self.output).take(rest + 1), &mut io::sink())?;
        Ok((bytes, rest == 0))
    }
}

impl Drop for BlobReader {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
