//! A paper that a run considers.

use outrider_licence::{Kind, Link, Scan, links_in};
use outrider_paper::{ArxivId, Paper, Ranked, Tier};
use outrider_proto::text::one_line;
use serde::{Deserialize, Serialize};

const MAX_TITLE_CHARS: usize = 250;
const MAX_ABSTRACT_CHARS: usize = 4000;
const MAX_REASON_CHARS: usize = 600;
const MAX_LINKS: usize = 5;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Candidate {
    pub paper: Paper,
    pub relevance: f32,
    pub tier: Tier,
    pub reason: String,
    /// To its code and models.
    pub links: Vec<Link>,
    pub licence: Option<Scan>,
    /// Less relevant papers with the same code.
    pub family: Vec<ArxivId>,
    /// A Remyx engine's suggestion.
    pub experiment: Option<String>,
    /// What an earlier run made of it.
    pub earlier_draft: Option<String>,
}

impl Candidate {
    /// `more_links` is text from beside the paper's record. `target` is the run's `OWNER/NAME`.
    pub fn new(ranked: Ranked, more_links: &str, target: &str, floors: [f32; 3]) -> Self {
        let Ranked {
            paper,
            relevance,
            reason,
        } = ranked;
        let links = links_in(&[more_links, &paper.comments, &paper.r#abstract].join("\n"));
        let mut candidate = Self {
            paper: Paper {
                title: one_line(&paper.title, MAX_TITLE_CHARS),
                r#abstract: one_line(&paper.r#abstract, MAX_ABSTRACT_CHARS),
                comments: one_line(&paper.comments, MAX_REASON_CHARS),
                authors: one_line(&paper.authors, MAX_REASON_CHARS),
                ..paper
            },
            relevance,
            tier: Tier::of(relevance, floors),
            reason: one_line(&reason, MAX_REASON_CHARS),
            links: Vec::new(),
            licence: None,
            family: Vec::new(),
            experiment: None,
            earlier_draft: None,
        };
        candidate.add_links(links, target);
        candidate
    }

    /// A paper may link the library that it builds on, as every Issue of that library does.
    pub fn add_links(&mut self, links: impl IntoIterator<Item = Link>, target: &str) {
        for link in links {
            let is_new = !self.links.contains(&link) && !link.slug().eq_ignore_ascii_case(target);
            if is_new && self.links.len() < MAX_LINKS {
                self.links.push(link);
            }
        }
    }

    /// The GitHub repository that holds its code.
    pub fn code(&self) -> Option<&Link> {
        self.links.iter().find(|link| link.kind() == Kind::Code)
    }
}
