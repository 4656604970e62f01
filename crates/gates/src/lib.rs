//! Two git trees in, verdicts out.
//!
//! [`Change::read`] lists what differs between the trees and [`judge`] runs every gate on it.
//! The gates read git objects only: they need no work tree and run no repository code.

mod blocklist;
mod change;
mod error;
pub mod paths;
mod report;
pub mod risky;
mod scanner;
pub mod secrets;

pub use blocklist::{Blocklist, BlocklistError};
pub use change::{Change, ChangedFile, Entry, MAX_BLOB_BYTES, Mode};
pub use error::Error;
pub use report::{Finding, Gate, Report, Verdict};
pub use scanner::{SecretMatch, SecretScanner};

/// The repository owner's settings for the gates.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub blocklist: Blocklist,
}

/// Runs every gate on `change`.
#[tracing::instrument(skip_all, fields(files = change.files().len()))]
pub fn judge(
    change: &mut Change,
    policy: &Policy,
    scanner: &SecretScanner,
) -> Result<Report, Error> {
    Ok(Report {
        paths: paths::check(change, &policy.blocklist, scanner)?,
        risky_surface: risky::check(change, scanner)?,
        secrets: secrets::check(change, scanner)?,
    })
}
