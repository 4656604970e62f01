//! What every stage of one attempt works with.

use std::path::Path;
use std::time::Duration;

use outrider_environment::Environment;
use outrider_gateway::{Budget, Limits, Usage, rates};
use outrider_proto::inputs::{Inputs, Mode, Publish};
use outrider_proto::record::{CostBasis, Spend};
use outrider_proto::{BadInput, Target, bad_input};
use outrider_sandbox::{Mount, Owner, Spec, User};
use outrider_sandbox_images::{Base, ensure, ensure_on};
use tokio::sync::{Mutex, OnceCell};

use super::change::Held;
use crate::Worker;
use crate::access::ModelAccess;
use crate::agent::SessionFolder;
use crate::bundle::canary;
use crate::claim::Claim;
use crate::discovery::Outside;
use crate::halt::Halt;
use crate::repo::Remote;
use crate::route::{Channel, Rules, Source};
use crate::workspace::{WORKSPACE, Workspace};

pub struct Run<'a> {
    pub worker: &'a Worker,
    pub claim: &'a Claim,
    pub workspace: &'a Workspace,
    pub inputs: Inputs,
    pub remote: Remote,
    pub model: ModelAccess,
    pub budget: Budget,
    pub canary: String,
    pub(super) held: Mutex<Held>,
    pub(super) environment: OnceCell<Result<Environment, String>>,
    pub outside: OnceCell<Outside>,
    image: OnceCell<String>,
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
        // A worker with keys has had this run, so what it paid for waits for another such.
        let lacks_key = |missing: BadInput| match record.spend.calls {
            0 => Halt::from(missing),
            _ => Halt::unavailable(format!(
                "this worker lacks a key that an earlier one had. Restart it with its keys \
                 (locally: `outrider down`, then `outrider up`). {missing}"
            )),
        };
        let model = keys.model(&inputs).map_err(lacks_key)?;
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
            held: Mutex::new(Held::Nothing),
            environment: OnceCell::new(),
            outside: OnceCell::new(),
            image: OnceCell::new(),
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

    pub fn rules(&self) -> Rules {
        Rules {
            source: match self.inputs.mode {
                Mode::Brief => Source::Brief,
                _ => Source::Paper,
            },
            channel: self.channel(),
            draft_mode: self.inputs.draft_mode,
            test_integration: self.inputs.test_integration_policy,
        }
    }

    /// The sandbox image, built first if this machine does not have it.
    pub async fn image(&self) -> Result<&str, Halt> {
        let build = async {
            let docker = self.worker.engine().await?.docker();
            let cache = self.worker.config.home.join("cache");
            let progress = |step: &str| self.claim.note(step);
            Ok::<_, Halt>(match &self.inputs.sandbox_image {
                Some(image) => ensure_on(docker, &image.0, &cache, &progress).await?,
                None => ensure(docker, &Base::from_env(), &cache, &progress).await?,
            })
        };
        let build = self.claim.unless_interrupted(build);
        Ok(self.image.get_or_try_init(|| build).await?)
    }

    pub fn owner(&self) -> Owner {
        Owner {
            installation: self.worker.store.queue.installation().into(),
            worker: self.worker.name.clone(),
            run: self.claim.run.to_string(),
            attempt: self.claim.attempt,
        }
    }

    /// A container on a checkout, with no command yet. Nothing comes from the worker's environment.
    pub async fn container(&self, mounts: Vec<Mount>, time: Duration) -> Result<Spec, Halt> {
        let env = [
            ("CI", "true"),
            // The history belongs to the worker, and git refuses another user's by default.
            ("GIT_CONFIG_COUNT", "1"),
            ("GIT_CONFIG_KEY_0", "safe.directory"),
            ("GIT_CONFIG_VALUE_0", WORKSPACE),
        ];
        Ok(Spec {
            image: self.image().await?.into(),
            command: Vec::new(),
            env: env.map(|(name, value)| (name.into(), value.into())).into(),
            stdin: Vec::new(),
            working_dir: WORKSPACE.into(),
            user: User::for_this_process(),
            mounts,
            owner: self.owner(),
            limits: outrider_sandbox::Limits {
                time,
                ..self.worker.config.limits
            },
        })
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
