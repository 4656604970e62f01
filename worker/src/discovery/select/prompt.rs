//! What the selecting agent is told.

use outrider_proto::text::cut;
use serde_json::{Value, json};

use super::tools::Desk;
use crate::discovery::candidate::Candidate;
use crate::discovery::outside::Outside;
use crate::halt::Halt;
use crate::pipeline::{Base, Run, environment_notes};
use crate::text::render;

const MAX_README_CHARS: usize = 2000;
const MAX_PAPERS_IN_ISSUES: usize = 50;
const MAX_PAPERS_OF_AN_ISSUE: usize = 3;
const RECENT_ISSUES: usize = 8;

pub async fn facts(run: &Run<'_>, base: &Base, desk: &Desk<'_>) -> Result<Value, Halt> {
    let overview = &Outside::of(run, base).await?.overview;
    let prior = &desk.past.prior;
    let in_issues = prior.issues().flat_map(|issue| {
        let by = match (issue.is_ours, issue.is_by_team) {
            (true, _) => "Outrider",
            (_, true) => "a maintainer",
            _ => "a user",
        };
        let papers = issue.papers.iter().take(MAX_PAPERS_OF_AN_ISSUE);
        papers.map(move |paper| format!("{paper}: Issue {} by {by}, {}", issue.number, issue.title))
    });
    let ours = prior.issues().filter(|issue| issue.is_ours);
    let (candidates, _) = desk.findings();
    Ok(json!({
        "has_a_choice": desk.has_a_choice(),
        "candidates": listed(&candidates, 0, !desk.has_a_choice()),
        "interest": desk.pool.interest,
        "readme": cut(&overview.readme, MAX_README_CHARS),
        "layout": overview.layout,
        "notes": environment_notes(run, overview.environment_notes.clone()),
        "in_issues": in_issues.take(MAX_PAPERS_IN_ISSUES).collect::<Vec<_>>(),
        "recent_issues": ours.take(RECENT_ISSUES).map(|issue| &issue.title).collect::<Vec<_>>(),
        "blocklist": run.inputs.guardrails_blocklist.patterns(),
        "lead": run.inputs.lead_content,
        "start_from_ref": run.inputs.start_from_ref.as_ref().map(|name| &name.0),
    }))
}

/// The candidates as the agent reads them, numbered from `first`.
pub fn listed(candidates: &[Candidate], first: usize, is_whole: bool) -> String {
    let each = (first..).zip(candidates).map(|(index, candidate)| {
        let summary = cut(
            &candidate.paper.r#abstract,
            if is_whole { usize::MAX } else { 400 },
        );
        let links: Vec<_> = candidate.links.iter().map(|link| link.url()).collect();
        let facts = json!({"index": index, "it": candidate, "abstract": summary, "links": links});
        render("candidate.md", &facts)
    });
    each.collect::<Vec<_>>().join("\n\n")
}
