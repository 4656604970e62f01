//! Git on the host. No command here uses a `.git`, hook, filter or setting that a container could write.

mod branches;
mod checkout;
mod git;
mod history;
mod mirror;
mod remote;
mod snapshot;

pub use checkout::{Author, Checkout, DiffStat};
pub use history::PAPER_TRAILER;
pub use mirror::Mirror;
pub use remote::Remote;
