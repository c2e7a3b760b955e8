//! What each command does, as methods of `Project` that return plain data.

pub mod affected;
pub mod budget;
pub mod build;
pub mod check;
pub mod clean;
mod client_settings;
pub mod context;
pub mod diff;
pub mod explain;
mod export;
pub mod graph;
pub mod hook;
pub mod info;
pub mod init;
pub mod jobs;
pub mod schema;
pub mod show;
pub mod simulate;
pub mod snapshot;
pub mod test;
pub mod watch;
pub mod workspace;
