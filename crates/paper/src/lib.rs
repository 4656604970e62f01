//! Papers, their ids, and how relevant they are.

mod id;
mod relevance;

pub use id::{ArxivId, BadId};
use jiff::civil::Date;
pub use relevance::{Ranked, Taste, Tier, Window};
use serde::{Deserialize, Serialize};

/// A paper's metadata, as of its latest known version.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Paper {
    pub id: ArxivId,
    pub title: String,
    pub r#abstract: String,
    /// The primary one first, then cross-lists.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub categories: Vec<String>,
    /// The day that it first appeared. A paper with none enters no window.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub published: Option<Date>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<u32>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub authors: String,
    /// The authors' remarks, which often link to the code.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub comments: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub withdrawn: bool,
}

impl Paper {
    pub fn new(id: ArxivId, title: impl Into<String>, r#abstract: impl Into<String>) -> Self {
        Self {
            id,
            title: title.into(),
            r#abstract: r#abstract.into(),
            categories: Vec::new(),
            published: None,
            version: None,
            authors: String::new(),
            comments: String::new(),
            withdrawn: false,
        }
    }
}
