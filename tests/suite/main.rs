//! The one test binary. Everything goes through the `rolebox` program or the public API.

mod cache;
mod cases;
mod clients;
mod edits;
mod examples;
mod incremental;
mod machine;
mod memory;
mod mock_model;
mod outputs;
mod parsers;
mod registry;
mod sandbox;
mod watch;
