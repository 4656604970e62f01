//! Why an attempt stops before the end of the pipeline.

use std::fmt::Display;
use std::time::Duration;

use outrider_proto::record::Outcome;
use outrider_proto::{BadInput, Status};

#[derive(Debug)]
pub enum Halt {
    /// The run is over, with this outcome.
    Ended(Box<Outcome>),
    /// A service is down or asks us to wait, so the run is put off.
    Unavailable {
        reason: String,
        wait: Option<Duration>,
    },
    /// A later attempt holds the run.
    Superseded,
    ShuttingDown,
}

impl Halt {
    pub fn cancelled() -> Self {
        Outcome::new(
            Status::Cancelled,
            "The run was cancelled.",
            "Nothing was published.",
        )
        .into()
    }

    pub fn unavailable(reason: impl Display) -> Self {
        Self::Unavailable {
            reason: sentence(reason),
            wait: None,
        }
    }

    pub fn unavailable_for(wait: Duration, reason: impl Display) -> Self {
        Self::Unavailable {
            reason: sentence(reason),
            wait: Some(wait),
        }
    }

    /// The reason of a failure that a run can go on after, if the step was only a check.
    pub fn into_failure(self) -> Result<String, Self> {
        match self {
            Self::Ended(failed) if failed.status == Status::BriefFailed => Ok(failed.reason),
            other => Err(other),
        }
    }

    pub fn into_reason(self) -> String {
        match self {
            Self::Ended(outcome) => outcome.reason,
            Self::Unavailable { reason, .. } => reason,
            Self::Superseded | Self::ShuttingDown => "The run was interrupted.".into(),
        }
    }

    /// Marks a failure as one that the user can put right.
    pub fn into_bad_input(self) -> Self {
        self.into_failure()
            .map_or_else(|other| other, |reason| BadInput(reason).into())
    }
}

/// An error and its causes, with a capital and a full stop.
fn sentence(error: impl Display) -> String {
    let mut text = format!("{error:#}").trim().trim_end_matches('.').to_owned() + ".";
    if let Some(first) = text.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    text
}

impl From<Outcome> for Halt {
    fn from(outcome: Outcome) -> Self {
        Self::Ended(outcome.into())
    }
}

impl From<BadInput> for Halt {
    fn from(bad: BadInput) -> Self {
        let outcome = Outcome::new(
            Status::BriefFailed,
            sentence(bad),
            "Put that right and run again.",
        );
        Outcome {
            bad_input: true,
            ..outcome
        }
        .into()
    }
}

impl From<anyhow::Error> for Halt {
    fn from(error: anyhow::Error) -> Self {
        let next_step = "Remove the cause and run again. `outrider doctor` checks the set-up.";
        Outcome::new(Status::BriefFailed, sentence(error), next_step).into()
    }
}

impl From<std::io::Error> for Halt {
    fn from(error: std::io::Error) -> Self {
        anyhow::Error::from(error)
            .context("the worker cannot use its own files")
            .into()
    }
}

impl From<outrider_sandbox::Error> for Halt {
    fn from(error: outrider_sandbox::Error) -> Self {
        anyhow::Error::from(error).into()
    }
}

impl From<outrider_github::Error> for Halt {
    fn from(error: outrider_github::Error) -> Self {
        use outrider_github::Error::*;
        match error {
            RateLimited { wait } => Self::Unavailable {
                reason: "GitHub's rate limit is reached.".into(),
                wait: Some(wait),
            },
            // If the fence failed because the run was lost, putting it off fails in the same way.
            Unavailable(_) | Fenced(_) => Self::unavailable(error),
            _ => anyhow::Error::from(error).into(),
        }
    }
}
