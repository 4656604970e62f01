//! What has been proposed to the target before, by Outrider or by anyone.

use jiff::Timestamp;
use outrider_github::Thread;
use outrider_licence::{Kind as LinkKind, Link, links_in};
use outrider_paper::{ArxivId, Paper};
use outrider_proto::store::Proposal;
use outrider_proto::text::one_line;
use serde::{Deserialize, Serialize};

use crate::text::{marker, naming};

const LEGACY_SIGN: &str = "Remyx Recommendation";
const MAX_LINKS: usize = 200;

/// What the filters need to know of an Issue or a PR.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub number: u64,
    pub url: String,
    pub title: String,
    pub created_at: Timestamp,
    pub is_open: bool,
    pub kind: Kind,
    pub is_ours: bool,
    /// A stranger's Issue informs the selection, and drops nothing.
    pub is_by_team: bool,
    /// For one of ours, only the paper that it is about.
    pub papers: Vec<ArxivId>,
    pub links: Vec<Link>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Issue,
    Pull {
        is_merged: bool,
        branch: Option<String>,
    },
}

#[derive(Debug, Default)]
pub struct Prior {
    /// Newest first.
    pub items: Vec<Item>,
    /// What this installation has published to the target, branches too.
    pub proposals: Vec<Proposal>,
}

impl Item {
    /// Anyone can copy a marker, so a stranger's text never makes a thread ours.
    pub fn of(thread: Thread, bot_login: &str) -> Self {
        let branch = thread.pull.as_ref().and_then(|pull| pull.branch.as_deref());
        let has_sign = marker::is_in(&thread.body)
            || thread.body.contains(LEGACY_SIGN)
            || thread.title.starts_with(&format!("[{LEGACY_SIGN}]"));
        let is_ours = (has_sign && thread.is_by_insider(bot_login))
            || branch.is_some_and(|name| name.starts_with(&format!("{}/", naming::BRANCH_FOLDER)));
        let is_by_team = thread.is_by_insider(bot_login) || thread.is_by_contributor();
        let papers = match marker::paper_in(&thread.body) {
            _ if !is_ours => ArxivId::cited_in(&thread.body).take(MAX_LINKS).collect(),
            Some(paper) => vec![paper],
            // Ours, and from a brief.
            None if marker::is_in(&thread.body) => Vec::new(),
            None => ArxivId::cited_in(&thread.body).take(1).collect(),
        };
        // Our collapsed sections hold diffs and rejected papers, whose links are not the subject.
        let subject = thread.body.split_once("<details>").filter(|_| is_ours);
        let mut links = match thread.pull {
            None if is_by_team => links_in(subject.map_or(&thread.body, |(subject, _)| subject)),
            _ => Vec::new(),
        };
        links.truncate(MAX_LINKS);
        Self {
            number: thread.number,
            url: thread.url,
            title: one_line(&thread.title, 256),
            created_at: thread.created_at,
            is_open: thread.is_open,
            kind: thread.pull.map_or(Kind::Issue, |pull| Kind::Pull {
                is_merged: pull.is_merged,
                branch: pull.branch,
            }),
            is_ours,
            is_by_team,
            papers,
            links,
        }
    }

    /// The ledger knows what we opened, however its text has been edited since.
    pub fn recognise(&mut self, proposals: &[Proposal]) {
        let mut proposals = proposals.iter();
        if let Some(ours) = proposals.find(|proposal| proposal.number == Some(self.number)) {
            self.is_ours = true;
            self.papers = ours.paper.iter().cloned().collect();
        }
    }

    /// Whether it could ever matter to a filter.
    pub fn is_telling(&self) -> bool {
        let has_branch = matches!(
            self.kind,
            Kind::Pull {
                branch: Some(_),
                ..
            }
        );
        self.is_ours || has_branch || !self.papers.is_empty() || !self.links.is_empty()
    }

    pub fn is_merged(&self) -> bool {
        matches!(
            self.kind,
            Kind::Pull {
                is_merged: true,
                ..
            }
        )
    }
}

impl Prior {
    pub fn issues(&self) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(|item| item.kind == Kind::Issue)
    }

    /// Ours for the paper, or any on its branch. A person's PR may cite a paper in passing.
    pub fn pull_for(&self, paper: &Paper) -> Option<&Item> {
        let stem = naming::paper_branch_stem(paper, false);
        self.items.iter().find(|item| match &item.kind {
            Kind::Issue => false,
            Kind::Pull { branch, .. } => {
                (item.is_ours && item.papers.contains(&paper.id))
                    || branch
                        .as_ref()
                        .is_some_and(|name| naming::is_branch_of(name, &stem))
            }
        })
    }

    /// An Issue of the team that links the paper, its code or its model, or one of ours that bears its title.
    pub fn issue_for(&self, paper: &Paper, links: &[Link]) -> Option<&Item> {
        // Later links are to what the paper builds on, which Issues link for many reasons.
        let first = |kind| links.iter().find(|link| link.kind() == kind);
        let family = [first(LinkKind::Code), first(LinkKind::Model)];
        let title = paper.title.to_lowercase();
        let mut issues = self
            .issues()
            .filter(|issue| issue.is_ours || issue.is_by_team);
        issues.find(|issue| {
            let is_named = || issue.title.to_lowercase().ends_with(&title);
            issue.papers.contains(&paper.id)
                || issue.links.iter().any(|link| family.contains(&Some(link)))
                || (issue.is_ours && issue.papers.is_empty() && is_named())
        })
    }

    /// The papers of our PRs that were merged, and of those closed without a merge.
    pub fn direction(&self) -> (Vec<ArxivId>, Vec<ArxivId>) {
        let papers = |is_merged| {
            let ended = self
                .items
                .iter()
                .filter(|item| item.is_ours && !item.is_open && item.kind != Kind::Issue);
            let matching = ended.filter(|item| item.is_merged() == is_merged);
            matching
                .flat_map(|item| item.papers.clone())
                .collect::<Vec<_>>()
        };
        let (merged, mut closed) = (papers(true), papers(false));
        closed.retain(|paper| !merged.contains(paper));
        (merged, closed)
    }

    /// What an earlier run made of the paper.
    pub fn draft_of(&self, paper: &ArxivId) -> Option<String> {
        let mut proposals = self.proposals.iter();
        let last =
            proposals.rfind(|entry| entry.is_published && entry.paper.as_ref() == Some(paper))?;
        Some(
            last.branch
                .as_ref()
                .map_or("a write-up with no code".into(), |name| {
                    format!("the branch {name}")
                }),
        )
    }
}
