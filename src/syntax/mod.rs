//! Parsers. Each takes text and returns a value with its diagnostics. None knows salsa or does I/O.

pub mod activation;
pub mod condition;
pub mod env;
pub mod fields;
pub mod front_matter;
pub mod memory_block;
pub mod message;
mod pasted;
pub mod shell;
mod slips;
pub mod yaml;

/// How deep YAML and conditions may nest.
pub const MAX_DEPTH: usize = 64;
