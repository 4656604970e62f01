//! Publishes a paper that comes with no code: as an Issue, or as text where none may be opened.

use outrider_proto::Status;
use outrider_proto::record::Outcome;
use outrider_proto::text::first_line;

use super::body::{self, Facts};
use super::outbox::Outbox;
use super::outcome::explain_issues_disabled;
use super::subject::Subject;
use super::{Base, Run};
use crate::halt::Halt;
use crate::route::{Cause, Opens, route_without_code};
use crate::text::naming;

const ARTIFACT: &str = "issue.md";

/// `write_up` is the implementing agent's, if it was the one to decline.
pub async fn publish(
    run: &Run<'_>,
    base: &Base,
    subject: &Subject,
    cause: Cause,
    write_up: &str,
) -> Result<Outcome, Halt> {
    let assignment = subject
        .assignment()
        .ok_or_else(|| anyhow::anyhow!("a brief has no Issue"))?;
    let (plan, outbox) = (&assignment.plan, Outbox::new(run));
    let (heading, analysis, reason) = match cause {
        Cause::Declined => {
            let (heading, rest) = split_heading(write_up);
            (
                heading,
                rest,
                "The agent wrote about the paper in place of code.",
            )
        }
        Cause::Preflight => (
            &*plan.issue_title,
            plan.issue_body.clone(),
            "No part of the paper can be a PR here, so no code was written.",
        ),
        _ => (
            &*plan.issue_title,
            plan.issue_body.clone(),
            "The best paper needs a person to find it a place, so no code was written.",
        ),
    };
    let title = naming::title(heading, "", subject.paper());
    let facts = Facts {
        analysis: &analysis,
        ..Facts::of(run, base, subject, &outbox.marker, cause)
    };
    let body = body::fitted("lead.md", facts);
    outbox.keep(ARTIFACT, &title, &body).await?;

    let route = route_without_code(cause, run.channel());
    let next_step = format!(
        "Read it with `outrider runs artifact {} {ARTIFACT}`.",
        run.claim.run
    );
    let mut outcome = Outcome::new(
        route.status,
        format!("{reason} {}", &*plan.tldr).trim(),
        next_step,
    );
    explain_issues_disabled(run, &mut outcome);
    if let (Some(repo), Opens::Issue) = (run.remote.hosted(), route.opens) {
        outbox
            .open_issue(repo, &base.bot_login, &title, &body)
            .await?;
        outcome.next_step = "Read the Issue.".into();
    }
    if route.status != Status::SkippedIssuesDisabled {
        outbox.note_in_ledger(subject).await?;
    }
    Ok(outcome)
}

/// The first `# ` heading, and the text without it.
fn split_heading(write_up: &str) -> (&str, String) {
    match write_up.lines().find(|line| line.starts_with("# ")) {
        Some(line) => (first_line(line), write_up.replacen(line, "", 1)),
        None => ("", write_up.into()),
    }
}
