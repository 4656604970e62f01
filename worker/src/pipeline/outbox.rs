//! What every publication shares: the last secret scan, creating a thing once, and the ledger.

use anyhow::anyhow;
use outrider_gates::SecretScanner;
use outrider_github::{NewIssue, Opened, Repo};
use outrider_proto::Status;
use outrider_proto::record::{Link, Outcome};
use outrider_proto::store::{Content, Proposal};

use super::intents::{self, ISSUE, OpenIntent, intend, intent};
use super::outcome::secret_found;
use super::subject::Subject;
use super::{Run, body};
use crate::claim::is_cancelled;
use crate::halt::Halt;
use crate::text::marker;

pub struct Outbox<'a> {
    run: &'a Run<'a>,
    pub marker: String,
    /// Also knows the tokens minted for this attempt.
    pub scanner: SecretScanner,
}

impl<'a> Outbox<'a> {
    pub fn new(run: &'a Run<'a>) -> Self {
        let held = run.claim.keys.iter().flat_map(|keys| keys.secrets());
        let minted = run.remote.hosted().into_iter().flat_map(Repo::held_secrets);
        Self {
            run,
            marker: marker::of_run(&run.claim.run),
            scanner: SecretScanner::new(held.chain(minted)),
        }
    }

    fn refuse_secrets(&self, title: &str, body: &str) -> Result<(), Halt> {
        let found = [("the title", title), ("the body", body)]
            .map(|(field, text)| body::secrets_in(&self.scanner, field, text))
            .concat();
        if found.is_empty() {
            return Ok(());
        }
        let (reason, next_step) = secret_found(&found);
        Err(Outcome::new(Status::AbortedSecretInPayload, reason, next_step).into())
    }

    /// Keeps the text as an artifact, and returns it.
    pub async fn keep(&self, artifact: &str, title: &str, body: &str) -> Result<String, Halt> {
        self.refuse_secrets(title, body)?;
        let text = format!("# {title}\n\n{body}\n");
        self.run
            .claim
            .keep(artifact, Content::Bytes(text.as_bytes()))
            .await?;
        Ok(text)
    }

    pub async fn open_issue(
        &self,
        repo: &Repo,
        bot_login: &str,
        title: &str,
        body: &str,
    ) -> Result<(), Halt> {
        self.refuse_secrets(title, body)?;
        let issue = NewIssue {
            title,
            body,
            marker: &self.marker,
            since: self.run.claim.record().created_at,
        };
        let opened = self.open_once(ISSUE, |may_exist| {
            repo.open_issue_once(issue, bot_login, may_exist, || self.fence(ISSUE))
        });
        Ok(opened.await?.map(drop)?)
    }

    /// Calls `open` unless the record says that it has succeeded, telling it whether it may have.
    pub async fn open_once<F: Future<Output = Result<Opened, outrider_github::Error>>>(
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
    pub async fn fence(&self, key: &str) -> anyhow::Result<()> {
        let recorded = intend(self.run.claim, key, &OpenIntent { opened: None }).await;
        recorded.map_err(|_| anyhow!("the intent could not be recorded"))
    }

    /// Enters what the run has published, so that later runs know it.
    pub async fn note_in_ledger(&self, subject: &Subject) -> Result<(), Halt> {
        let (pull, issue, branch) = intents::what_exists(&self.run.claim.record());
        let proposal = Proposal {
            run: self.run.claim.run.clone(),
            paper: subject.paper().map(|paper| paper.id.clone()),
            is_published: true,
            number: pull.or(issue).map(|opened| opened.number),
            branch: branch.map(|branch| branch.name),
        };
        let ledger = &self.run.worker.store.ledger;
        let noted = ledger.note(&self.run.remote.identity(), &proposal).await;
        noted.map(drop).map_err(Halt::unavailable)
    }
}
