//! The query API's Atom feeds.

use outrider_paper::{ArxivId, Paper};
use serde::Deserialize;

use crate::calendar::listing_of;
use crate::{Failure, tidy};

#[derive(Debug, PartialEq)]
pub struct Found {
    pub papers: Vec<Paper>,
    /// If not, the page was short, and the ids that are missing must be asked for again.
    pub is_whole: bool,
}

#[derive(Deserialize)]
struct Feed {
    #[serde(rename = "totalResults")]
    total: usize,
    #[serde(default)]
    entry: Vec<Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    id: String,
    title: String,
    summary: String,
    published: String,
    comment: String,
    primary_category: Option<Term>,
    category: Vec<Term>,
    author: Vec<Author>,
}

#[derive(Deserialize)]
struct Term {
    #[serde(rename = "@term")]
    term: String,
}

#[derive(Deserialize)]
struct Author {
    name: String,
}

pub(crate) fn read(xml: &str, asked: &[ArxivId]) -> Result<Found, Failure> {
    let feed: Feed = quick_xml::de::from_str(xml).map_err(Failure::broken)?;
    if let Some(error) = feed.entry.iter().find(|e| e.id.contains("/api/errors")) {
        let mut words = error.summary.split_whitespace();
        let named = words.find_map(|word| asked.iter().find(|id| id.as_str() == word));
        return Err(match named {
            Some(id) => Failure::BadId(id.clone()),
            None => Failure::broken(&error.summary),
        });
    }
    let is_whole = feed.entry.len() >= feed.total;
    let papers = feed.entry.into_iter().filter_map(paper);
    let papers: Vec<_> = papers.filter(|paper| asked.contains(&paper.id)).collect();
    if papers.is_empty() && feed.total > 0 {
        return Err(Failure::broken("an empty page, though there are results"));
    }
    Ok(Found { papers, is_whole })
}

fn paper(entry: Entry) -> Option<Paper> {
    let (id, version) = ArxivId::with_version(&entry.id).ok()?;
    let terms = entry.primary_category.into_iter().chain(entry.category);
    // ACM and MSC codes stand among the categories, and begin with a capital or a digit.
    let is_category = |term: &String| term.starts_with(|c: char| c.is_ascii_lowercase());
    let authors: Vec<_> = entry.author.iter().map(|one| one.name.trim()).collect();
    Some(tidy(Paper {
        categories: terms.map(|term| term.term).filter(is_category).collect(),
        published: entry.published.trim().parse().ok().map(listing_of),
        version,
        authors: authors.join(", "),
        comments: entry.comment,
        ..Paper::new(id, entry.title, entry.summary)
    }))
}
