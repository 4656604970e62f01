//! What a run is to build: a brief, or a paper.

use outrider_licence::{Finding, links_in};
use outrider_paper::Paper;
use outrider_profile::Profile;
use serde::{Deserialize, Serialize};

use super::{Base, Run};
use crate::discovery::{self, Assignment, Interest, Source};
use crate::halt::Halt;

const STAGE: &str = "context";

pub enum Subject {
    Brief(Context),
    Paper(Box<Assignment>),
}

/// What is known around a brief.
#[derive(Default, Serialize, Deserialize)]
pub struct Context {
    pub interest: Option<Interest>,
    /// Of the code and models that it links.
    pub licences: Vec<Finding>,
}

impl Subject {
    pub async fn of_brief(run: &Run<'_>, base: &Base) -> Result<Self, Halt> {
        let has_links = !links_in(&run.inputs.lead_content).is_empty();
        if !has_links && run.inputs.interest_id.is_none() {
            return Ok(Self::Brief(Context::default()));
        }
        let gather = run.claim.unless_interrupted(async {
            let interest = match run.inputs.interest_id {
                Some(_) => Some(
                    Source::open(run)
                        .await?
                        .interest(&Profile::default())
                        .await?,
                ),
                None => None,
            };
            let licences = discovery::scan_brief(run, base).await?;
            Ok(Context { interest, licences })
        });
        Ok(Self::Brief(run.claim.stage(STAGE, gather).await?))
    }

    pub fn assignment(&self) -> Option<&Assignment> {
        match self {
            Self::Brief(_) => None,
            Self::Paper(assignment) => Some(assignment),
        }
    }

    pub fn paper(&self) -> Option<&Paper> {
        Some(&self.assignment()?.candidate.paper)
    }

    pub fn interest(&self) -> Option<&Interest> {
        match self {
            Self::Brief(context) => context.interest.as_ref(),
            Self::Paper(assignment) => Some(&assignment.interest),
        }
    }
}
