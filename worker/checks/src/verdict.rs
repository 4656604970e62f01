//! What a verification found. Every text and list in it is bounded.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verification {
    pub checks: Vec<Check>,
    pub proof: Proof,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub kind: Kind,
    /// As a person would type it at the repository's root. Empty if there was nothing to run.
    pub command: String,
    pub outcome: Outcome,
    /// The counts, or the reason.
    pub summary: String,
    /// The first of the change's own failures.
    pub failures: Vec<String>,
    pub shared_with_base: usize,
    /// Empty for a check that passed.
    pub output_tail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Build,
    Lint,
    Tests,
}

/// Ordered from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    Unvalidated,
    Failed,
}

/// How the new and changed tests do with the rest of the change taken back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "result", rename_all = "snake_case")]
pub enum Proof {
    /// `count` tests or test files fail there, and `failing` names the first of them.
    Proven {
        count: usize,
        failing: Vec<String>,
    },
    /// All `count` tests in the changed `files` pass there too.
    PassesWithoutChange {
        count: usize,
        files: Vec<String>,
    },
    NoNewTests,
    NotTried {
        reason: String,
    },
}

impl Verification {
    /// The worst outcome among the test checks. With none, nothing was validated.
    pub fn tests(&self) -> Outcome {
        let tests = self.checks.iter().filter(|check| check.kind == Kind::Tests);
        let worst = tests.map(|check| check.outcome).max();
        worst.unwrap_or(Outcome::Unvalidated)
    }

    pub fn failures(&self) -> impl Iterator<Item = &Check> {
        self.checks
            .iter()
            .filter(|check| check.outcome == Outcome::Failed)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Build => "build",
            Self::Lint => "lint",
            Self::Tests => "tests",
        })
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Passed => "passed",
            Self::Unvalidated => "unvalidated",
            Self::Failed => "failed",
        })
    }
}
