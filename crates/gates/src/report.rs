//! What the gates answer.

use serde::{Deserialize, Serialize};

use crate::SecretScanner;

const MAX_NAME_CHARACTERS: usize = 100;

/// The answer of every gate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub paths: Gate,
    pub risky_surface: Gate,
    pub integration: Gate,
    pub stub_density: Gate,
    pub test_integration: Gate,
    pub existing_tests: Gate,
    pub secrets: Gate,
    pub diff_risk: DiffRisk,
}

impl Report {
    /// Each gate's name, verdict and findings.
    pub fn gates(&self) -> Vec<(&'static str, Verdict, &[Finding])> {
        let plain = [
            ("paths", &self.paths),
            ("risky_surface", &self.risky_surface),
            ("integration", &self.integration),
            ("stub_density", &self.stub_density),
            ("test_integration", &self.test_integration),
            ("existing_tests", &self.existing_tests),
            ("secrets", &self.secrets),
        ];
        let risk = &self.diff_risk;
        plain
            .into_iter()
            .map(|(name, gate)| (name, gate.verdict, gate.findings.as_slice()))
            .chain([("diff_risk", risk.verdict, risk.findings.as_slice())])
            .collect()
    }
}

/// How likely the change is to need a person's care. It trips in the [`Band::High`] band.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DiffRisk {
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
    /// From 0 to 1. Under [`Verdict::Unknown`], a lower bound.
    pub score: f64,
    pub band: Band,
    /// The features that are present.
    pub contributions: Vec<Contribution>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Band {
    Low,
    Elevated,
    High,
}

/// What one feature adds to the score's logit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Contribution {
    /// `files`, `lines`, `new_callables`, `critical_file`, `untested` or `only_tests`.
    pub feature: String,
    pub count: u64,
    pub value: f64,
}

/// One gate's verdict and its evidence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gate {
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Trip,
    /// Nothing tripped the gate, but it could not judge all of the change.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub rule: String,
    /// For display only: lossy, and cut short where the path holds a secret.
    pub path: String,
    pub line: Option<u32>,
    pub message: String,
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.path, self.message),
            None => write!(f, "{}: {}", self.path, self.message),
        }
    }
}

/// Collects a gate's findings. They are all made here, so that none shows a secret in a path.
pub(crate) struct Evidence<'a> {
    scanner: &'a SecretScanner,
    gate: Gate,
}

impl<'a> Evidence<'a> {
    pub fn new(scanner: &'a SecretScanner) -> Self {
        let gate = Gate {
            verdict: Verdict::Pass,
            findings: Vec::new(),
        };
        Self { scanner, gate }
    }

    pub fn trip(&mut self, rule: &str, path: &[u8], line: Option<u32>, message: String) {
        self.gate.verdict = Verdict::Trip;
        self.note(rule, path, line, message);
    }

    /// Notes a file that is past [`crate::MAX_BLOB_BYTES`], so the gate cannot pass.
    pub fn too_large(&mut self, path: &[u8]) {
        let message = format!(
            "This file is over {} MiB and was not read; leave it out of the change.",
            crate::MAX_BLOB_BYTES >> 20
        );
        self.doubt("too_large", path, None, message);
    }

    /// Notes something that the gate could not judge, so it cannot pass.
    pub fn doubt(&mut self, rule: &str, path: &[u8], line: Option<u32>, message: String) {
        if self.gate.verdict == Verdict::Pass {
            self.gate.verdict = Verdict::Unknown;
        }
        self.note(rule, path, line, message);
    }

    /// A name from the repository as a message may show it: short, on one line, with no secret.
    pub fn quote(&self, name: &str) -> String {
        let name = self.scanner.display_path(name.as_bytes());
        let shown = name.chars().take(MAX_NAME_CHARACTERS);
        shown
            .map(|c| if c.is_control() || c == '`' { ' ' } else { c })
            .collect()
    }

    pub fn into_gate(self) -> Gate {
        self.gate
    }

    /// Records a finding that leaves the verdict as it is.
    pub fn note(&mut self, rule: &str, path: &[u8], line: Option<u32>, message: String) {
        let path = self.scanner.display_path(path);
        self.gate.findings.push(Finding {
            rule: rule.to_owned(),
            path,
            line,
            message,
        });
    }
}
