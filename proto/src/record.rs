//! The run record, and the rules for who may change it. The record is the truth about a run.

use std::collections::BTreeMap;

use jiff::Timestamp;
use outrider_gates::SecretScanner;
use outrider_paper::{ArxivId, Tier};
use serde::{Deserialize, Serialize};

use crate::inputs::{BRIEF, GivenInputs};
use crate::{RunId, Status, Target};

/// The version of everything that Outrider stores in NATS.
pub const FORMAT: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunRecord {
    pub format: u32,
    pub id: RunId,
    pub target: Target,
    pub inputs: GivenInputs,
    pub sealed_credentials: Option<String>,
    pub created_at: Timestamp,
    pub state: State,
    /// Rises with each claim. Only the holder of the latest number may write.
    pub attempt: u32,
    /// Attempts whose worker went silent.
    pub crashes: u32,
    /// Attempts that were put off because a service was unavailable.
    pub deferrals: u32,
    pub cancel_requested: bool,
    pub stages: Vec<StageRecord>,
    /// Writes to the target that have been, or are about to be, made.
    pub intents: BTreeMap<String, serde_json::Value>,
    pub spend: Spend,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub discovery: Option<Discovery>,
    pub artifacts: BTreeMap<String, StoredArtifact>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(tag = "name", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    Queued {
        reason: Option<String>,
    },
    Running {
        worker: String,
    },
    Finished {
        at: Timestamp,
        outcome: Box<Outcome>,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StageRecord {
    pub name: String,
    pub attempt: u32,
    pub started_at: Timestamp,
    pub finished_at: Option<Timestamp>,
    /// Its shape is the worker's business.
    pub result: serde_json::Value,
}

/// How far the search for a paper has come.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Discovery {
    pub considered: u32,
    pub rejected: u32,
    pub picked: Option<Picked>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Picked {
    pub id: ArxivId,
    pub title: String,
    pub tier: Tier,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    pub model: Option<String>,
    pub key_source: Option<String>,
    pub calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    pub cost_usd: f64,
    pub basis: CostBasis,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CostBasis {
    #[default]
    Exact,
    Approximate,
    Unavailable,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredArtifact {
    pub object: String,
    pub bytes: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub status: Status,
    pub reason: String,
    pub next_step: String,
    pub bad_input: bool,
    pub branch: Option<PushedBranch>,
    pub pull: Option<Link>,
    pub issue: Option<Link>,
    pub pr_text_file: Option<String>,
    pub checks: Vec<Check>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PushedBranch {
    pub name: String,
    pub commit: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub number: u64,
    pub url: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub gate: String,
    pub verdict: String,
    pub summary: String,
    pub findings: Vec<String>,
}

impl Outcome {
    pub fn new(status: Status, reason: impl Into<String>, next_step: impl Into<String>) -> Self {
        Self {
            status,
            reason: reason.into(),
            next_step: next_step.into(),
            bad_input: false,
            branch: None,
            pull: None,
            issue: None,
            pr_text_file: None,
            checks: Vec::new(),
        }
    }

    pub fn exit_code(&self) -> u32 {
        if self.bad_input {
            2
        } else {
            self.status.is_red().into()
        }
    }
}

impl RunRecord {
    pub fn new(id: RunId, target: Target, inputs: GivenInputs, now: Timestamp) -> Self {
        Self {
            format: FORMAT,
            id,
            target,
            inputs,
            sealed_credentials: None,
            created_at: now,
            state: State::Queued { reason: None },
            attempt: 0,
            crashes: 0,
            deferrals: 0,
            cancel_requested: false,
            stages: Vec::new(),
            intents: BTreeMap::new(),
            spend: Spend::default(),
            discovery: None,
            artifacts: BTreeMap::new(),
        }
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.state, State::Finished { .. })
    }

    /// Whether the worker that holds `attempt` may still write.
    pub fn is_held_by(&self, attempt: u32) -> bool {
        self.attempt == attempt && matches!(self.state, State::Running { .. })
    }

    /// Hands the run to a worker under a new attempt number, unless it has finished.
    pub fn claim(&mut self, worker: &str) -> Option<u32> {
        match self.state {
            State::Finished { .. } => return None,
            State::Running { .. } => self.crashes += 1,
            State::Queued { .. } => {}
        }
        self.attempt += 1;
        self.state = State::Running {
            worker: worker.into(),
        };
        Some(self.attempt)
    }

    /// Ends the run. The first outcome stands.
    pub fn finish(&mut self, outcome: Outcome, now: Timestamp) {
        if !self.is_finished() {
            self.sealed_credentials = None;
            self.state = State::Finished {
                at: now,
                outcome: outcome.into(),
            };
        }
    }

    /// A run that no worker has touched ends here. Any other is ended by a worker, which keeps its diff.
    pub fn request_cancel(&mut self, now: Timestamp) {
        if self.is_finished() {
            return;
        }
        self.cancel_requested = true;
        if self.attempt == 0 {
            let reason = "The run was cancelled before a worker took it.";
            self.finish(
                Outcome::new(Status::Cancelled, reason, "Nothing was spent or published."),
                now,
            );
        }
    }

    pub fn stored_bytes(&self) -> usize {
        serde_json::to_vec(self).map_or(usize::MAX, |stored| stored.len())
    }

    /// Takes out every input that holds a credential. If there was one, says how the run must end.
    pub fn drop_input_with_secret(&mut self, scanner: &SecretScanner) -> Option<Outcome> {
        let mut found = Vec::new();
        self.inputs.retain(|name, value| {
            let first = scanner.scan(value.as_bytes()).into_iter().next();
            let name = if name == BRIEF { "the brief" } else { name };
            let place = first.map(|hit| {
                format!(
                    "{name}, line {} ({}, {} characters)",
                    hit.line, hit.kind, hit.length
                )
            });
            place.map(|place| found.push(place)).is_none()
        });
        (!found.is_empty()).then(|| {
            Outcome::new(
                Status::AbortedSecretInPayload,
                format!(
                    "What looks like a credential is in {}. No model was called.",
                    found.join("; ")
                ),
                "Take it out and run again. If it is real and was shared, rotate it.",
            )
        })
    }

    /// The stored result of a stage that has finished.
    pub fn stage_result(&self, name: &str) -> Option<&serde_json::Value> {
        let done = |stage: &&StageRecord| stage.name == name && stage.finished_at.is_some();
        self.stages.iter().find(done).map(|stage| &stage.result)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn one_worker_holds_a_run_and_its_end_is_final(steps in prop::collection::vec((0..4u8, 0..6u32), 0..24)) {
            let now = Timestamp::UNIX_EPOCH;
            let mut run = RunRecord::new(RunId::random(), "a/b".parse().unwrap(), GivenInputs::new(), now);
            run.sealed_credentials = Some("sealed".into());
            let mut claims = Vec::new();
            for (step, attempt) in steps {
                let before = run.clone();
                match step {
                    0 => claims.extend(run.claim("worker")),
                    1 => run.request_cancel(now),
                    2 if run.is_held_by(attempt) => run.state = State::Queued { reason: None },
                    3 if run.is_held_by(attempt) => run.finish(Outcome::new(Status::PrOpenedBrief, "", ""), now),
                    _ => {}
                }
                if before.is_finished() {
                    prop_assert_eq!(&run, &before);
                }
                prop_assert!(claims.iter().rev().skip(1).all(|&earlier| !run.is_held_by(earlier)));
                prop_assert_eq!(run.is_finished(), run.sealed_credentials.is_none());
            }
        }
    }
}
