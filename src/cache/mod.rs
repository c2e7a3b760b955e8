//! Build traces in SQLite, so that a new process redoes only what changed. Knows nothing of what they mean.

mod store;
mod trace;

pub use store::Store;
pub use trace::{Dependency, Trace, Verifier};
