//! What the unit tests share.

#[path = "../tests/checks/repo.rs"]
mod repo;

use proptest::test_runner::{Config, RngSeed};
pub use repo::{DELETED, Files, Repo};

use crate::git::Diff;

pub fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::with_cases(128)
    }
}

impl Repo {
    pub fn diff(&self, edits: Files) -> Diff {
        Diff::read(&self.git_dir, &self.base, &self.edited(&self.base, edits)).unwrap()
    }
}
