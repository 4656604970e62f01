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
    /// False while the run has only chosen the paper.
    pub is_published: bool,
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

    /// Safe to repeat. Returns the proposals that were entered before this run's first.
    pub async fn note(&self, target: &str, proposal: &Proposal) -> Result<Vec<Proposal>> {
        let add = |stored: &mut Option<Vec<Proposal>>| {
            let proposals = stored.get_or_insert_default();
            proposals.drain(..proposals.len().saturating_sub(MAX_PROPOSALS));
            let own = proposals.iter().position(|entry| entry.run == proposal.run);
            let earlier = proposals[..own.unwrap_or(proposals.len())].to_vec();
            match own {
                Some(own) if proposal.is_published => proposals[own] = proposal.clone(),
                Some(_) => {}
                None => proposals.push(proposal.clone()),
            }
            earlier
        };
        self.0.update(target, add).await
    }
}
