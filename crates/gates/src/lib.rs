//! Two git trees in, verdicts out.
//!
//! [`Change::read`] lists what differs between the trees and [`judge`] runs every gate on it.
//! The gates read git objects only: they need no work tree and run no repository code.

mod blocklist;
mod change;
mod code;
mod error;
pub mod paths;
mod report;
mod risk;
pub mod risky;
mod scanner;
pub mod secrets;

pub use blocklist::{Blocklist, BlocklistError};
pub use change::{Change, ChangedFile, Entry, MAX_BLOB_BYTES, Mode};
pub use code::store::imports_around;
pub use error::Error;
pub use outrider_code::is_test_file;
pub use report::{Band, Contribution, DiffRisk, Finding, Gate, Report, Verdict};
pub use scanner::{SecretMatch, SecretScanner};

/// The repository owner's settings for the gates.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub blocklist: Blocklist,
    /// Whether a call from a test is enough for the integration gate.
    pub tests_count_as_use: bool,
}

/// Runs every gate on `change`.
#[tracing::instrument(skip_all, fields(files = change.files().len()))]
pub fn judge(
    change: &mut Change,
    policy: &Policy,
    scanner: &SecretScanner,
) -> Result<Report, Error> {
    let all = change.files();
    let (files, moves) = risk::without_moves(&all);
    let study = code::study(change, &files, policy)?;
    Ok(Report {
        integration: code::integration(&study, policy, scanner),
        stub_density: code::stub_density(&study, scanner),
        test_integration: code::test_integration(&study, scanner),
        existing_tests: code::existing_tests(&study, scanner),
        diff_risk: risk::check(change, &files, moves, &study, scanner)?,
        paths: paths::check(change, &policy.blocklist, scanner)?,
        risky_surface: risky::check(change, scanner)?,
        secrets: secrets::check(change, scanner)?,
    })
}
