//! The local stack: a NATS server, a scheduler and a worker, as processes that one user's commands share.

mod home;
mod process;
mod stack;

pub use home::Home;
pub use process::Ready;
pub use stack::{Needs, Stack};
