//! The only code that writes to a target. Each write is recorded as an intent before it is made.

use anyhow::{Context, anyhow};
use outrider_gates::SecretScanner;
use outrider_github::{NewIssue, NewPull, Opened, Repo};
use outrider_proto::Status;
use outrider_proto::record::{Link, Outcome, PushedBranch};
use outrider_proto::store::Content;
use outrider_proto::text::one_line;

use super::body::{self, Excerpt, Facts};
use super::draft::Ending;
use super::evidence::Evidence;
use super::gate::Gated;
use super::intents::{BRANCH, BranchIntent, ISSUE, OpenIntent, PULL, intend, intent};
use super::outcome::secret_found;
use super::{Run, change};
use crate::claim::is_cancelled;
use crate::halt::Halt;
use crate::route::{Opens, Route};
use crate::text::{cited_issues, naming};

pub const STAGE: &str = "publish";
const PR_TEXT: &str = "pull-request.md";

struct Publisher<'a> {
    run: &'a Run<'a>,
    evidence: &'a Evidence<'a>,
    gated: &'a Gated,
    route: Route,
    marker: String,
    /// Also knows the tokens minted for this attempt.
    scanner: SecretScanner,
}

pub async fn publish(
    run: &Run<'_>,
    evidence: &Evidence<'_>,
    route: Route,
) -> Result<Outcome, Halt> {
    let minted = run
        .remote
        .hosted()
        .map(Repo::held_secrets)
        .unwrap_or_default();
    let publisher = Publisher {
        run,
        evidence,
        gated: evidence
            .gated
            .as_ref()
            .context("a change that was not gated cannot be published")?,
        route,
        marker: format!("<!-- outrider:run={} -->", run.claim.run),
        scanner: SecretScanner::new(
            run.claim
                .keys
                .iter()
                .flat_map(|keys| keys.secrets())
                .chain(minted),
        ),
    };
    let title = &evidence.draft.title;
    let pull_body = body::fitted("pull.md", publisher.facts());
    publisher.refuse_secrets(&[("the title", title), ("the body", &pull_body)])?;
    let text = format!("# {title}\n\n{pull_body}\n");
    let content = Content::Bytes(text.as_bytes());
    run.claim.keep(PR_TEXT, content).await?;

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
        let (brief, author) = (&run.inputs.lead_content, &evidence.base.author);
        let name = one_line(&author.name.replace(['<', '>', '@', '#', '`'], ""), 100);
        Facts {
            run: run.claim.run.as_str(),
            marker: &self.marker,
            model: &run.model.model,
            co_author: format!("{name} <{}>", author.email),
            brief: Excerpt {
                text: brief,
                is_cut: false,
            },
            cited: cited_issues(brief),
            start_from_ref: run
                .inputs
                .start_from_ref
                .as_ref()
                .map(|name| name.0.as_str()),
            review: evidence.self_review(),
            cause: self.route.cause,
            rows: evidence.rows(),
            repairs: &evidence.repairs,
            is_tidied: gated.is_tidied,
            last_words: match &evidence.draft.ending {
                Ending::Finished { last_words } => last_words,
                _ => "",
            },
            branch: None,
            diff: None,
        }
    }

    fn refuse_secrets(&self, fields: &[(&str, &str)]) -> Result<(), Halt> {
        let found: Vec<_> = fields
            .iter()
            .flat_map(|(field, text)| body::secrets_in(&self.scanner, field, text))
            .collect();
        if found.is_empty() {
            return Ok(());
        }
        let (reason, next_step) = secret_found(&found);
        Err(Outcome::new(Status::AbortedSecretInPayload, reason, next_step).into())
    }

    /// Pushes one commit with the gated tree to a new branch. No existing branch is ever moved.
    async fn push(&self) -> Result<PushedBranch, Halt> {
        let Self {
            run,
            evidence: Evidence { base, draft, .. },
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
        let message = format!(
            "{}\n\nOutrider-Run: {}\n{}",
            draft.title,
            claim.run,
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

        let folder = naming::BRANCH_FOLDER;
        let existing = checkout.remote_branches(&run.remote, folder).await?;
        let mut stem = naming::branch_stem(&draft.title);
        // Git has no room for a folder of branches beside a branch of the same name.
        if existing.contains_key(folder) {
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
            marker: &self.marker,
            draft: is_draft,
        };
        let opened = self.open_once(PULL, |may_exist| {
            repo.open_pull_once(pull, &base.bot_login, may_exist, || self.fence(PULL))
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
            diff: body::embeddable(&patch, &self.scanner),
            ..self.facts()
        };
        let body = body::fitted("issue.md", facts);
        self.refuse_secrets(&[("the body", &body)])?;
        let issue = NewIssue {
            title: &draft.title,
            body: &body,
            marker: &self.marker,
            since: self.run.claim.record().created_at,
        };
        let opened = self.open_once(ISSUE, |may_exist| {
            repo.open_issue_once(issue, &base.bot_login, may_exist, || self.fence(ISSUE))
        });
        Ok(opened.await?.map(drop)?)
    }

    /// Calls `open` unless the record says that it has succeeded, telling it whether it may have.
    async fn open_once<F: Future<Output = Result<Opened, outrider_github::Error>>>(
        &self,
        key: &str,
        open: impl FnOnce(bool) -> F,
    ) -> Result<Result<Link, outrider_github::Error>, Halt> {
        let claim = self.run.claim;
        let earlier: Option<OpenIntent> = intent(&claim.record(), key);
        if let Some(OpenIntent { opened: Some(link) }) = earlier {
            return Ok(Ok(link));
        }
        let opened = open(earlier.is_some()).await.map(|opened| Link {
            number: opened.number,
            url: opened.url,
        });
        match &opened {
            Ok(link) => {
                intend(
                    claim,
                    key,
                    &OpenIntent {
                        opened: Some(link.clone()),
                    },
                )
                .await?
            }
            Err(_) if is_cancelled(&claim.record()) => return Err(Halt::cancelled()),
            Err(_) => {}
        }
        Ok(opened)
    }

    /// The last step before a create: records the intent, which only the run's holder can.
    async fn fence(&self, key: &str) -> anyhow::Result<()> {
        let recorded = intend(self.run.claim, key, &OpenIntent { opened: None }).await;
        recorded.map_err(|_| anyhow!("the intent could not be recorded"))
    }
}
