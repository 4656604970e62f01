//! Papers, rankings and the store's totals, as text.

use console::style;
use outrider_paper::Tier;
use outrider_proto::text::one_line;
use outrider_proto::v1::{Paper, PaperStats};
use serde::Serialize;

use super::fields;

const SHORT_CHARS: usize = 100;

/// A ranked paper.
#[derive(Serialize)]
pub struct Pick {
    #[serde(flatten)]
    pub paper: Paper,
    pub score: f64,
    pub tier: Tier,
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interest: Option<String>,
}

/// An interest's part of a digest.
#[derive(Serialize)]
pub struct Section {
    pub id: String,
    pub name: String,
    pub from: Option<String>,
    pub to: String,
    pub papers: Vec<Pick>,
}

pub fn picks(picks: &[Pick], is_full: bool) -> String {
    let line = |text: &str| one_line(text, if is_full { usize::MAX } else { SHORT_CHARS });
    let entry = |pick: &Pick| {
        let interest = pick.interest.as_ref().map(|name| format!("[{name}] "));
        let reason = line(&(interest.unwrap_or_default() + &pick.reason));
        format!(
            "{:<10}  {:<8}  {:.2}  {}\n{:28}{}\n",
            pick.paper.id,
            pick.tier,
            pick.score,
            line(&pick.paper.title),
            "",
            style(reason).dim()
        )
    };
    picks.iter().map(entry).collect()
}

pub fn sections(sections: &[Section], is_full: bool) -> String {
    let section = |section: &Section| {
        let days = match &section.from {
            Some(from) if *from == section.to => from.clone(),
            Some(from) => format!("{from} to {}", section.to),
            None => format!("up to {}", section.to),
        };
        let name = style(one_line(&section.name, 200)).bold();
        format!("{name} ({days})\n{}\n", picks(&section.papers, is_full))
    };
    sections.iter().map(section).collect()
}

pub fn list(papers: &[Paper]) -> String {
    let entry = |paper: &Paper| {
        format!(
            "{:<10}  {:<10}  {:<7}  {}{}\n",
            paper.id,
            paper.published.as_deref().unwrap_or_default(),
            one_line(paper.categories.first().map_or("", String::as_str), 30),
            if paper.withdrawn { "[withdrawn] " } else { "" },
            one_line(&paper.title, SHORT_CHARS)
        )
    };
    papers.iter().map(entry).collect()
}

pub fn paper(paper: &Paper) -> String {
    let version = paper.version.map(|number| format!("v{number}"));
    let withdrawn = if paper.withdrawn { " (withdrawn)" } else { "" };
    fields(&[
        (
            "Paper",
            format!("{}{}{withdrawn}", paper.id, version.unwrap_or_default()),
        ),
        ("Title", paper.title.clone()),
        ("Authors", paper.authors.clone()),
        ("Listed", paper.published.clone().unwrap_or_default()),
        ("Categories", paper.categories.join(", ")),
        ("Comments", paper.comments.clone()),
        ("Link", paper.url.clone()),
        ("Abstract", paper.r#abstract.clone()),
    ])
}

pub fn stats(stats: &PaperStats) -> String {
    let mut largest: Vec<_> = stats.by_category.iter().collect();
    largest.sort_by_key(|(_, papers)| std::cmp::Reverse(**papers));
    let largest = largest
        .iter()
        .take(8)
        .map(|(name, papers)| format!("{name} {papers}"));
    let harvested = stats.harvested.iter().filter_map(|one| {
        let (from, checked_at) = (one.from.as_ref()?, one.checked_at.as_ref()?);
        Some(format!(
            "\n{} since {from}, checked at {checked_at}",
            one.category
        ))
    });
    let days = stats.oldest.as_ref().zip(stats.newest.as_ref());
    fields(&[
        (
            "Papers",
            format!("{} ({} withdrawn)", stats.papers, stats.withdrawn),
        ),
        (
            "Listed",
            days.map(|(oldest, newest)| format!("{oldest} to {newest}"))
                .unwrap_or_default(),
        ),
        ("Largest", largest.collect::<Vec<_>>().join(", ")),
        (
            "Harvest",
            format!("{}{}", stats.harvest, harvested.collect::<String>()),
        ),
    ])
}
