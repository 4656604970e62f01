//! What every stage of one attempt works with.

use std::path::Path;

use outrider_gateway::{Budget, Limits, Usage, rates};
use outrider_proto::inputs::{Inputs, Publish};
use outrider_proto::record::{CostBasis, Spend};
use outrider_proto::{Target, bad_input};
use outrider_sandbox_images::Base;

use crate::Worker;
use crate::access::ModelAccess;
use crate::agent::SessionFolder;
use crate::bundle::{Bundle, canary};
use crate::claim::Claim;
use crate::halt::Halt;
use crate::repo::Remote;
use crate::route::Channel;
use crate::workspace::Workspace;

pub struct Run<'a> {
    pub worker: &'a Worker,
    pub claim: &'a Claim,
    pub workspace: &'a Workspace,
    pub inputs: Inputs,
    pub remote: Remote,
    pub model: ModelAccess,
    pub budget: Budget,
    pub canary: String,
    pub bundle: Bundle,
    price_is_exact: bool,
}

impl<'a> Run<'a> {
    /// Checks all that can be checked without spending: inputs, keys, Docker and the repository.
    pub async fn open(
        worker: &'a Worker,
        claim: &'a Claim,
        workspace: &'a Workspace,
    ) -> Result<Self, Halt> {
        let keys = claim.keys.clone()?;
        // The scheduler has looked for the shapes of keys. Only a worker knows their values.
        if let Some(outcome) = claim
            .write(|record| record.drop_input_with_secret(&claim.scanner))
            .await?
        {
            return Err(outcome.into());
        }
        let record = claim.record();
        let inputs = Inputs::parse(&record.inputs)?;
        let model = keys.model(&inputs)?;
        worker.engine().await?;
        let remote = match &record.target {
            Target::Local { path } => local(worker, path)?,
            Target::Hosted {
                server,
                owner,
                name,
            } => Remote::Hosted(
                keys.github(server.as_ref())?
                    .repo(owner, name)
                    .await?
                    .into(),
            ),
        };

        let price = rates::lookup(&model.base_url, &model.model);
        let limits = Limits {
            usd: inputs.max_budget_usd.0,
            unpriced_tokens: inputs.max_budget_tokens,
        };
        let canary = canary(&worker.key.secret_bytes(), &claim.run, &record.target);
        let run = Self {
            budget: Budget::new(limits, price, spent_so_far(&record.spend, workspace)),
            price_is_exact: price.is_some_and(|price| price.exact),
            bundle: Bundle::new(&inputs, &canary),
            worker,
            claim,
            workspace,
            inputs,
            remote,
            model,
            canary,
        };
        run.record_spend().await?;
        Ok(run)
    }

    pub fn channel(&self) -> Channel {
        match self.remote.hosted() {
            Some(repo) if self.inputs.publish == Publish::Pr => Channel::Pulls {
                has_issues: repo.info.has_issues,
            },
            _ => Channel::BranchOnly,
        }
    }

    /// The sandbox image, built first if this is the machine's first run.
    pub async fn image(&self) -> Result<String, Halt> {
        let docker = self.worker.engine().await?.docker();
        let cache = self.worker.config.home.join("cache");
        Ok(
            outrider_sandbox_images::ensure(docker, &Base::from_env(), &cache, &|step| {
                self.claim.note(step)
            })
            .await?,
        )
    }

    pub async fn record_spend(&self) -> Result<(), Halt> {
        let usage = self.budget.usage();
        let spend = Spend {
            model: Some(self.model.model.clone()),
            key_source: Some(self.model.source.name().into()),
            calls: usage.calls,
            input_tokens: usage.input_tokens,
            output_tokens: usage.output_tokens,
            cache_read_tokens: usage.cache_read_tokens,
            cache_write_tokens: usage.cache_write_tokens,
            cost_usd: usage.cost_usd,
            basis: match self.budget.cost_usd() {
                None => CostBasis::Unavailable,
                Some(_) if self.price_is_exact && !usage.estimated => CostBasis::Exact,
                Some(_) => CostBasis::Approximate,
            },
        };
        self.claim
            .write(|record| record.spend = spend.clone())
            .await
    }
}

fn local(worker: &Worker, path: &Path) -> Result<Remote, Halt> {
    if !worker.config.allow_local_repos {
        let refusal = bad_input!(
            "This worker takes no local paths. Give OWNER/NAME, or start it with --allow-local-repos."
        );
        return Err(refusal.into());
    }
    Ok(Remote::Local(path.into()))
}

/// What earlier attempts spent. A receipt on this disk can be one step ahead of the record.
fn spent_so_far(recorded: &Spend, workspace: &Workspace) -> Usage {
    let recorded = Usage {
        calls: recorded.calls,
        input_tokens: recorded.input_tokens,
        output_tokens: recorded.output_tokens,
        cache_read_tokens: recorded.cache_read_tokens,
        cache_write_tokens: recorded.cache_write_tokens,
        cost_usd: recorded.cost_usd,
        estimated: recorded.basis == CostBasis::Approximate,
    };
    let receipts = SessionFolder::all(workspace).filter_map(|session| session.receipt());
    receipts
        .map(|receipt| receipt.usage)
        .fold(recorded, |most, usage| {
            if usage.calls > most.calls {
                usage
            } else {
                most
            }
        })
}
