//! Build traces in SQLite, so that a new process redoes only what changed. Knows nothing of what they mean.

mod kept;
mod store;
mod trace;
mod verify;

pub use kept::{Kept, KeptTrace};
pub use store::{Store, Write};
pub use trace::{Dependency, Trace};
pub use verify::Verifier;
