//! The engine's JSON, in which any field may be null, absent or of another type.

use std::collections::HashSet;

use outrider_paper::{ArxivId, Paper, Ranked};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const MAX_LINE_CHARS: usize = 1_000;
const MAX_PROSE_CHARS: usize = 10_000;
const MAX_CATEGORIES: usize = 20;
const CODE_KEYS: [&str; 5] = [
    "github_url",
    "code_url",
    "repo_url",
    "code",
    "paperswithcode_url",
];
const MODEL_KEYS: [&str; 4] = [
    "hf_url",
    "huggingface_url",
    "model_card_url",
    "huggingface_model_url",
];

/// A paper from the engine's pool or catalog. Its text and links are untrusted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    /// A paper that the engine did not score has [`Ranked::NOMINAL`].
    pub ranked: Ranked,
    pub code_url: Option<String>,
    pub model_url: Option<String>,
    pub suggested_experiment: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, Default)]
pub struct Interest {
    pub name: String,
    pub context: String,
    pub experiment_history: String,
}

fn text(value: &Value, max_chars: usize) -> Option<String> {
    let shown = value
        .as_str()?
        .trim()
        .chars()
        .filter(|c| !c.is_control() || matches!(c, '\n' | '\t'));
    Some(shown.take(max_chars).collect::<String>()).filter(|text| !text.is_empty())
}

fn line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A string, or a list of strings or of objects with a `name`.
fn names(value: &Value) -> String {
    let items = value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice);
    let names = items
        .iter()
        .filter_map(|item| item.as_str().or(item["name"].as_str()));
    let joined = Value::from(names.collect::<Vec<_>>().join(", "));
    line(&text(&joined, MAX_LINE_CHARS).unwrap_or_default())
}

pub(crate) fn interest(reply: &Value) -> Interest {
    let prose = |key| text(&reply[key], MAX_PROSE_CHARS).unwrap_or_default();
    Interest {
        name: names(&reply["name"]),
        context: prose("context"),
        experiment_history: prose("experiment_history"),
    }
}

/// Reads an envelope or an asset. One that names no arXiv paper gives nothing.
pub(crate) fn candidate(record: &Value) -> Option<Candidate> {
    let places = [&record["resource"], record];
    let first = |keys: &[&str], max_chars| {
        keys.iter()
            .find_map(|key| places.iter().find_map(|place| text(&place[key], max_chars)))
    };
    let link = |keys: &[&str]| {
        let mut links = keys.iter().filter_map(|key| first(&[key], MAX_LINE_CHARS));
        links.find(|link| link.contains('/') && !link.contains(char::is_whitespace))
    };
    let (id, version) = ["resource_id", "arxiv_id", "url"]
        .iter()
        .find_map(|key| ArxivId::with_version(&first(&[key], MAX_LINE_CHARS)?).ok())?;

    let title = first(&["title"], MAX_LINE_CHARS).unwrap_or_else(|| format!("arXiv:{id}"));
    let summary = first(
        &["abstract", "summary", "abstract_summary"],
        MAX_PROSE_CHARS,
    );
    let list = |key| {
        places
            .iter()
            .map(|place| names(&place[key]))
            .find(|names| !names.is_empty())
    };
    let categories = list("categories").unwrap_or_default().replace(',', " ");
    let paper = Paper {
        version,
        authors: list("authors").unwrap_or_default(),
        categories: categories
            .split_whitespace()
            .take(MAX_CATEGORIES)
            .map(String::from)
            .collect(),
        published: first(&["published_at"], "YYYY-MM-DD".len()).and_then(|day| day.parse().ok()),
        ..Paper::new(id, line(&title), summary.unwrap_or_default())
    };
    let score = &record["relevance_score"];
    let score = score
        .as_f64()
        .or_else(|| score.as_str()?.trim().parse().ok());
    let score = score.filter(|score| score.is_finite());
    Some(Candidate {
        ranked: Ranked {
            paper,
            relevance: score.map_or(Ranked::NOMINAL, |score| score.clamp(0.0, 1.0) as f32),
            reason: line(&first(&["reasoning"], MAX_PROSE_CHARS).unwrap_or_default()),
        },
        code_url: link(&CODE_KEYS),
        model_url: link(&MODEL_KEYS),
        suggested_experiment: first(&["suggested_experiment"], MAX_PROSE_CHARS),
    })
}

/// The first `limit` distinct papers among `records`.
pub(crate) fn candidates(records: &[Value], limit: usize) -> Vec<Candidate> {
    let mut seen = HashSet::new();
    let read = records.iter().enumerate().filter_map(|(index, record)| {
        let read = candidate(record);
        if read.is_none() {
            tracing::warn!(
                index,
                "left out a record of the Remyx engine with no arXiv id"
            );
        }
        read
    });
    read.filter(|read| seen.insert(read.ranked.paper.id.clone()))
        .take(limit)
        .collect()
}
