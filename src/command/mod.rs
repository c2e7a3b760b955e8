//! What each command does, as methods of `Project` that return plain data.

pub mod build;
pub mod check;
pub mod clean;
pub mod context;
pub mod graph;
pub mod info;
pub mod jobs;
pub mod show;
pub mod simulate;
pub mod workspace;
