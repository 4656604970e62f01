//! Publishes a change. Each write is recorded as an intent before it is made.

use anyhow::{Context, anyhow};
use outrider_github::{NewPull, Repo};
use outrider_proto::Status;
use outrider_proto::record::{Outcome, PushedBranch};

use super::body::{self, Facts};
use super::draft::Ending;
use super::evidence::Evidence;
use super::gate::Gated;
use super::intents::{BRANCH, BranchIntent, PULL, intend, intent};
use super::outbox::Outbox;
use super::{Run, change};
use crate::halt::Halt;
use crate::repo::PAPER_TRAILER;
use crate::route::{Opens, Route};
use crate::text::naming;

pub const STAGE: &str = "publish";
const PR_TEXT: &str = "pull-request.md";

struct Publisher<'a> {
    run: &'a Run<'a>,
    evidence: &'a Evidence<'a>,
    gated: &'a Gated,
    route: Route,
    outbox: Outbox<'a>,
}

pub async fn publish(
    run: &Run<'_>,
    evidence: &Evidence<'_>,
    route: Route,
) -> Result<Outcome, Halt> {
    let publisher = Publisher {
        run,
        evidence,
        gated: evidence
            .gated
            .as_ref()
            .context("a change that was not gated cannot be published")?,
        route,
        outbox: Outbox::new(run),
    };
    let title = &evidence.draft.title;
    let pull_body = body::fitted("pull.md", publisher.facts());
    let text = publisher.outbox.keep(PR_TEXT, title, &pull_body).await?;

    let mut outcome = evidence.outcome(route, run);
    let branch = if route.pushes {
        Some(publisher.push().await?)
    } else {
        None
    };
    match (run.remote.hosted(), route.opens, &branch) {
        (Some(repo), Opens::Pull { is_draft }, Some(branch)) => {
            if publisher
                .open_pull(repo, branch, &pull_body, is_draft)
                .await?
            {
                outcome.next_step = "Review the PR.".into();
            } else {
                outcome.status = Status::BranchPushedNoPr;
                outcome.reason +=
                    "\nThe repository's plan has no draft PRs, and this one may not open as ready.";
                outcome.next_step = by_hand(run, repo, branch);
            }
        }
        (Some(repo), Opens::Issue, _) => publisher.open_issue(repo, branch.as_ref()).await?,
        (Some(repo), _, Some(branch)) => {
            outcome.next_step += &format!(" {}", by_hand(run, repo, branch))
        }
        (None, _, Some(branch)) => {
            let kept = run
                .worker
                .config
                .home
                .join(format!("results/{}.md", run.claim.run));
            std::fs::create_dir_all(run.worker.config.home.join("results"))?;
            std::fs::write(&kept, text)?;
            outcome.pr_text_file = Some(kept.display().to_string());
            outcome.next_step +=
                &format!(" In the repository, `git show {}` prints it.", branch.name);
        }
        (.., None) => {}
    }
    publisher.outbox.note_in_ledger(evidence.subject).await?;
    Ok(outcome)
}

fn by_hand(run: &Run<'_>, repo: &Repo, branch: &PushedBranch) -> String {
    format!(
        "To open a PR, go to {}/compare/{}?expand=1 and paste `outrider runs artifact {} {PR_TEXT}`.",
        repo.info.html_url, branch.name, run.claim.run
    )
}

impl Publisher<'_> {
    fn facts(&self) -> Facts<'_> {
        let Self {
            run,
            evidence,
            gated,
            ..
        } = self;
        Facts {
            review: evidence.self_review(),
            rows: evidence.rows(),
            repairs: &evidence.repairs,
            is_tidied: gated.is_tidied,
            last_words: match &evidence.draft.ending {
                Ending::Finished { last_words } => last_words,
                _ => "",
            },
            ..Facts::of(
                run,
                evidence.base,
                evidence.subject,
                &self.outbox.marker,
                self.route.cause,
            )
        }
    }

    /// Pushes one commit with the gated tree to a new branch. No existing branch is ever moved.
    async fn push(&self) -> Result<PushedBranch, Halt> {
        let Self {
            run,
            evidence:
                Evidence {
                    base,
                    draft,
                    subject,
                    ..
                },
            ..
        } = self;
        let (claim, checkout, record) = (run.claim, run.workspace.checkout(), run.claim.record());
        let earlier: Option<BranchIntent> = intent(&record, BRANCH);
        if let Some(BranchIntent {
            branch,
            is_pushed: true,
        }) = earlier
        {
            return Ok(branch);
        }
        change::check_out(run, base, Some(&self.gated.change)).await?;
        let canary = draft
            .canary
            .as_ref()
            .map(|canary| format!("Outrider-Canary: {canary}\n"));
        let paper = subject
            .paper()
            .map(|paper| format!("{PAPER_TRAILER}: arXiv:{}\n", paper.id));
        let message = format!(
            "{}\n\nOutrider-Run: {}\n{}{}",
            draft.title,
            claim.run,
            paper.unwrap_or_default(),
            canary.unwrap_or_default()
        );
        let commit = checkout
            .commit(
                &self.gated.change.tree,
                &base.start,
                &message,
                &base.author,
                record.created_at,
            )
            .await?;
        let note = async |name: &str, is_pushed| {
            let branch = PushedBranch {
                name: name.into(),
                commit: commit.clone(),
            };
            intend(
                claim,
                BRANCH,
                &BranchIntent {
                    branch: branch.clone(),
                    is_pushed,
                },
            )
            .await
            .map(|()| branch)
        };

        let mut stem = match subject.paper() {
            Some(paper) => naming::paper_branch_stem(paper, run.inputs.start_from_ref.is_some()),
            None => naming::branch_stem(&draft.title),
        };
        let top = stem.split('/').next().unwrap_or_default();
        let existing = checkout.remote_branches(&run.remote, top).await?;
        // Git has no room for a folder of branches beside a branch of the same name.
        if existing.contains_key(top) {
            stem = stem.replace('/', "-");
        }
        if let Some(name) = earlier
            .map(|earlier| earlier.branch.name)
            .filter(|name| existing.contains_key(name))
            && checkout
                .is_on_remote_branch(&run.remote, &name, &commit)
                .await?
        {
            return note(&name, true).await;
        }
        for name in naming::branch_names(&stem, record.created_at, claim.run.as_str()) {
            let folder = format!("{name}/");
            if existing
                .keys()
                .any(|taken| *taken == name || taken.starts_with(&folder))
            {
                continue;
            }
            note(&name, false).await?;
            if checkout
                .push_new_branch(&run.remote, &name, &commit)
                .await?
            {
                return note(&name, true).await;
            }
        }
        Err(anyhow!("every name for the branch {stem} is taken").into())
    }

    /// Returns false if the repository cannot have drafts.
    async fn open_pull(
        &self,
        repo: &Repo,
        branch: &PushedBranch,
        body: &str,
        is_draft: bool,
    ) -> Result<bool, Halt> {
        let Evidence { base, draft, .. } = self.evidence;
        let pull = NewPull {
            title: &draft.title,
            body,
            head: &branch.name,
            head_commit: &branch.commit,
            base: base.branch.as_deref().unwrap_or(&repo.info.default_branch),
            marker: &self.outbox.marker,
            draft: is_draft,
        };
        let opened = self.outbox.open_once(PULL, |may_exist| {
            repo.open_pull_once(pull, &base.bot_login, may_exist, || self.outbox.fence(PULL))
        });
        let number = match opened.await? {
            Err(outrider_github::Error::DraftsUnsupported) => return Ok(false),
            opened => opened?.number,
        };
        let labels: &[_] = match (is_draft, self.gated.risky.is_empty()) {
            (false, _) => return Ok(true),
            (true, true) => &["outrider:draft"],
            (true, false) => &["outrider:draft", "risky-surface"],
        };
        match repo.add_labels(number, labels).await {
            Err(error) if error.retry_after().is_none() => self
                .run
                .claim
                .note(&format!("The PR could not be labelled: {error}.")),
            labelled => labelled?,
        }
        Ok(true)
    }

    async fn open_issue(&self, repo: &Repo, branch: Option<&PushedBranch>) -> Result<(), Halt> {
        let Evidence { base, draft, .. } = self.evidence;
        let patch = self
            .gated
            .change
            .read_patch(self.run, body::MAX_DIFF_CHARS)
            .await?;
        let facts = Facts {
            branch: branch.map(|branch| branch.name.as_str()),
            diff: body::embeddable(&patch, &self.outbox.scanner),
            ..self.facts()
        };
        let body = body::fitted("issue.md", facts);
        self.outbox
            .open_issue(repo, &base.bot_login, &draft.title, &body)
            .await
    }
}
