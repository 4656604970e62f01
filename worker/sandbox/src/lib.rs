//! Runs untrusted commands in locked-down containers.
//!
//! A container has no network, no capabilities and a read-only root, and is limited in
//! memory, processes, CPU, disk, output and time. [`Engine::run`] is the only way to
//! start one, and it has no switch that weakens any of this.

mod config;
mod container;
mod disk;
mod engine;
mod error;
mod mounts;
mod output;
mod processes;
mod run;
mod spec;
pub mod tree;

pub use engine::{Description, Enforced, Engine};
pub use error::{Error, Unsupported};
pub use output::MAX_LINE_BYTES;
pub use spec::{Ending, Exit, Limits, Mount, Owner, Spec, User};

/// The home folder inside a container: in memory, and owned by its user.
pub const HOME: &str = "/home/agent";
