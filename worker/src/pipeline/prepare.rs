//! Pins the base commit and makes the checkout.

use outrider_proto::bad_input;
use serde::{Deserialize, Serialize};

use super::Run;
use super::change::Held;
use crate::halt::Halt;
use crate::repo::{Author, Mirror, Remote};
use crate::route::Channel;

pub const STAGE: &str = "prepare";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Base {
    /// The branch that a PR targets. A local target has none.
    pub branch: Option<String>,
    pub commit: String,
    /// Where the agent starts: `commit`, or that of `start-from-ref`.
    pub start: String,
    pub start_tree: String,
    /// Whether `start` has commits that the base lacks, so that adding nothing still makes a PR.
    pub start_has_work: bool,
    pub bot_login: String,
    pub author: Author,
}

pub async fn prepare(run: &Run<'_>) -> Result<Base, Halt> {
    let pinned = async {
        check_target(run)?;
        let mirror = Mirror::lock(&run.worker.config.home, &run.remote).await?;
        if mirror.is_new() {
            run.claim
                .note("Fetching the repository's history. Later runs fetch only what is new.");
        }
        let start_ref = run
            .inputs
            .start_from_ref
            .as_ref()
            .map(|name| name.0.as_str());
        let (commit, start) = mirror.update(&run.remote.base_ref(), start_ref).await?;
        clone(run, mirror, &start).await?;
        let checkout = run.workspace.checkout();
        let may_push = async {
            match run.remote.hosted() {
                Some(_) => checkout.check_may_push(&run.remote).await,
                None => Ok(()),
            }
        };
        tokio::try_join!(checkout.populate(&start, None), may_push)?;
        let tree = checkout.tree().await?;
        *run.held.lock().await = Held::Tree(tree.clone());
        Ok((commit, start, tree))
    };
    let ((commit, start, start_tree), (bot_login, author)) =
        tokio::try_join!(pinned, identity(&run.remote)).map_err(Halt::into_bad_input)?;
    let start_has_work = start != commit
        && !run
            .workspace
            .checkout()
            .is_ancestor(&start, &commit)
            .await?;
    let uncommitted = if run.remote.hosted().is_none() {
        ", without uncommitted changes"
    } else {
        ""
    };
    run.claim
        .note(&format!("Building on commit {start:.10}{uncommitted}."));
    let branch = run
        .remote
        .hosted()
        .map(|repo| repo.info.default_branch.clone());
    Ok(Base {
        branch,
        commit,
        start,
        start_tree,
        start_has_work,
        bot_login,
        author,
    })
}

/// Gives the run a fresh repository, with nothing checked out.
pub async fn clone(run: &Run<'_>, mirror: Mirror<'_>, commit: &str) -> Result<(), Halt> {
    let checkout = run.workspace.checkout();
    run.workspace.remove_checkout().await?;
    mirror.clone_to(&checkout).await?;
    Ok(checkout.configure(commit)?)
}

/// Refuses now what would otherwise fail only after the agent has been paid.
fn check_target(run: &Run<'_>) -> Result<(), Halt> {
    match (run.remote.hosted(), run.channel()) {
        (Some(repo), Channel::Pulls { .. }) => Ok(repo.require_pull_requests()?),
        (Some(repo), _) if repo.info.archived => Err(outrider_github::Error::Archived.into()),
        (Some(repo), _) if repo.info.can_push == Some(false) => {
            Err(bad_input!("The GitHub token's user may not push to this repository. Use a token with write access.").into())
        }
        _ => Ok(()),
    }
}

async fn identity(remote: &Remote) -> Result<(String, Author), Halt> {
    let Some(repo) = remote.hosted() else {
        return Ok((
            "outrider".into(),
            Author {
                name: "Outrider".into(),
                email: "outrider@noreply.invalid".into(),
            },
        ));
    };
    let bot = repo.bot().await?;
    Ok((
        bot.login,
        Author {
            name: bot.name,
            email: bot.email,
        },
    ))
}
