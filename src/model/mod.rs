//! What people write, as plain typed data. Nothing here looks a name up.

pub mod access;
pub mod collaboration;
pub mod config;
pub mod document;
pub mod function;
pub mod role;
pub mod summary;
pub mod workspace;
