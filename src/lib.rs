//! rolebox compiles AI agent definitions into system prompts and function state graphs.
//!
//! ```text
//! source → db → syntax → model → resolve → graph → render → target → output
//! ```
//!
//! `project` opens a root and runs that pipeline, in parallel and from the `cache`. Each `command` is a method of
//! [`Project`], and `cli` prints what it returns.
//!
//! ```
//! use rolebox::{BuildOptions, Options, Project};
//!
//! let root = tempfile::tempdir()?;
//! std::fs::create_dir_all(root.path().join("roles/baker"))?;
//! std::fs::write(root.path().join("roles/baker/role.yaml"), "{name: Baker, description: Bakes, prompt: You bake.}")?;
//!
//! let project = Project::open(Options { root: Some(root.path().into()), ..Options::default() })?;
//! let built = project.build(&BuildOptions::default())?;
//! assert!(built.diagnostics.is_empty());
//! assert_eq!(std::fs::read_to_string(root.path().join(".rolebox/build/prompts/baker.md"))?, "You bake.\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod cache;
pub mod cli;
mod command;
mod db;
mod diagnostic;
mod graph;
mod lint;
mod memory;
mod model;
mod output;
mod project;
mod registry;
mod render;
mod resolve;
mod session;
mod source;
mod syntax;
mod target;

pub use command::build::{BuildOptions, Built, Rebuilt};
pub use command::show::Subject;
pub use command::test::Tested;
pub use command::watch::Watch;
pub use diagnostic::{Code, Diagnostic, Error, Excerpt, Result, Severity};
pub use memory::{Entry, Memory};
pub use model::config::Client;
pub use model::workspace::Without;
pub use output::{Change, Drift};
pub use project::{Home, Options, Outcome, Project};
