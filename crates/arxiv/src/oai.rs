//! `ListRecords` in the format `arXivRaw`, the only one that has versions and withdrawals.

use jiff::civil::Date;
use jiff::fmt::rfc2822::DateTimeParser;
use outrider_paper::{ArxivId, Paper};
use serde::{Deserialize, Serialize};

use crate::calendar::{days_before, listing_of};
use crate::{Category, Failure, tidy};

/// The records of a category, cross-lists included, that last changed on these days.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub category: Category,
    pub from: Date,
    pub until: Option<Date>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Page {
    pub papers: Vec<Paper>,
    /// How many records lacked an id, a title or a date.
    pub unreadable: usize,
    /// What to ask with for the next page, if there is one.
    pub token: Option<String>,
}

#[derive(Deserialize)]
struct Reply {
    #[serde(default)]
    error: Vec<Error>,
    #[serde(rename = "ListRecords")]
    list: Option<List>,
}

#[derive(Deserialize)]
struct Error {
    #[serde(rename = "@code")]
    code: String,
    #[serde(default, rename = "$text")]
    text: String,
}

#[derive(Deserialize)]
struct List {
    #[serde(default)]
    record: Vec<Record>,
    #[serde(default, rename = "resumptionToken")]
    token: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Record {
    header: Header,
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Header {
    datestamp: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    #[serde(rename = "arXivRaw")]
    raw: Raw,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Raw {
    id: String,
    version: Vec<Version>,
    title: String,
    authors: String,
    categories: String,
    comments: String,
    r#abstract: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Version {
    #[serde(rename = "@version")]
    name: String,
    date: String,
    source_type: String,
}

impl Listing {
    pub(crate) fn query(&self, token: Option<&str>) -> Vec<(&'static str, String)> {
        let mut query = vec![("verb", "ListRecords".into())];
        if let Some(token) = token {
            query.push(("resumptionToken", token.into()));
            return query;
        }
        query.extend([
            ("metadataPrefix", "arXivRaw".into()),
            ("set", self.category.oai_set()),
            ("from", self.from.to_string()),
        ]);
        query.extend(self.until.map(|until| ("until", until.to_string())));
        query
    }
}

pub(crate) fn read(xml: &str) -> Result<Page, Failure> {
    let reply: Reply = quick_xml::de::from_str(xml).map_err(Failure::broken)?;
    if let Some(Error { code, text }) = reply.error.first() {
        return match code.as_str() {
            "noRecordsMatch" => Ok(Page::default()),
            "badResumptionToken" => Err(Failure::TokenExpired),
            _ => Err(Failure::refused(format!("{code}: {text}"))),
        };
    }
    let list = reply.list.ok_or(Failure::broken("not an OAI-PMH list"))?;
    let records = list.record.len();
    let papers: Vec<_> = list.record.into_iter().filter_map(paper).collect();
    // An empty list is `noRecordsMatch`, so this is a fault or a new format.
    if papers.is_empty() {
        return Err(Failure::broken("a page with no readable record"));
    }
    Ok(Page {
        unreadable: records - papers.len(),
        papers,
        token: Some(list.token.trim().to_owned()).filter(|token| !token.is_empty()),
    })
}

fn paper(Record { header, metadata }: Record) -> Option<Paper> {
    let raw = metadata.raw;
    let number = |version: &&Version| version.name.trim_start_matches('v').parse::<u32>().ok();
    let first = raw.version.iter().min_by_key(number)?;
    let latest = raw.version.iter().max_by_key(number)?;
    let id: ArxivId = raw.id.parse().ok()?;
    let changed: Date = header.datestamp.trim().parse().ok()?;
    let submitted = DateTimeParser::new()
        .parse_timestamp(first.date.trim())
        .ok()?;
    // Moderators and holidays delay papers. The id says in which month one was announced.
    let is_announcement = raw.version.len() == 1 && is_of_month(&id, days_before(changed, 1));
    let published = match is_announcement {
        true => changed,
        false => listing_of(submitted).min(changed),
    };
    let paper = tidy(Paper {
        categories: raw.categories.split_whitespace().map(Into::into).collect(),
        published: Some(published),
        version: Some(number(&latest)?),
        withdrawn: latest.source_type.contains('I'),
        authors: raw.authors,
        comments: raw.comments,
        ..Paper::new(id, raw.title, raw.r#abstract)
    });
    (!paper.title.is_empty()).then_some(paper)
}

fn is_of_month(id: &ArxivId, day: Date) -> bool {
    let month = format!("{:02}{:02}.", day.year() % 100, day.month());
    id.as_str().starts_with(&month)
}
