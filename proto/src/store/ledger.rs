//! What has been published to each target, so that it is known again whatever people do to its text.

use anyhow::Result;
use async_nats::jetstream;
use outrider_paper::ArxivId;
use serde::{Deserialize, Serialize};

use super::bucket::Bucket;
use crate::RunId;

/// Keeps a target's list within one NATS message.
const MAX_PROPOSALS: usize = 4000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    pub run: RunId,
    pub paper: Option<ArxivId>,
    /// Of its PR or Issue.
    pub number: Option<u64>,
    pub branch: Option<String>,
}

#[derive(Clone)]
pub struct Ledger(Bucket);

impl Ledger {
    pub(super) fn new(js: &jetstream::Context) -> Self {
        Self(Bucket::new(js, "outrider_ledger"))
    }

    /// Oldest first.
    pub async fn of(&self, target: &str) -> Result<Vec<Proposal>> {
        Ok(self.0.get(target).await?.unwrap_or_default())
    }

    /// Safe to repeat.
    pub async fn note(&self, target: &str, proposal: &Proposal) -> Result<()> {
        let add = |stored: &mut Option<Vec<Proposal>>| {
            let proposals = stored.get_or_insert_default();
            proposals.retain(|earlier| earlier.run != proposal.run);
            proposals.push(proposal.clone());
            proposals.drain(..proposals.len().saturating_sub(MAX_PROPOSALS));
        };
        self.0.update(target, add).await
    }
}
