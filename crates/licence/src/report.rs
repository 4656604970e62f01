//! What a scan found.

use serde::{Deserialize, Serialize};
use url::Url;

use crate::{Class, Link};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    #[strum(to_string = "Hugging Face")]
    HuggingFace,
    #[serde(rename = "github")]
    GitHub,
    /// GitHub did not recognise the licence file, so its text was matched.
    #[strum(to_string = "the licence file's text")]
    LicenceText,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    /// At most 64 letters, digits and `.-+`.
    pub spdx: Option<String>,
    pub class: Class,
    pub compatibility: f32,
    pub source: Option<Source>,
    /// A sentence or two for the reviewer.
    pub advice: String,
}

impl Verdict {
    pub(crate) fn bare(class: Class, target: Class) -> Self {
        Self {
            spdx: None,
            class,
            compatibility: class.compatibility(target),
            source: None,
            advice: class.advice().into(),
        }
    }

    pub(crate) fn failed(cause: &str) -> Self {
        Self {
            advice: format!("{} {cause}.", Class::LookupFailed.advice()),
            ..Self::bare(Class::LookupFailed, Class::Unknown)
        }
    }
}

/// One link and its licence.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub link: Link,
    pub verdict: Verdict,
}

/// One paper's code, models and datasets.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Scan {
    /// For the paper as a whole.
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
    /// Models that Hugging Face lists for the paper. Anyone can add one, so they decide nothing.
    pub checkpoints: Vec<Link>,
    /// As Hugging Face lists it. Untrusted.
    pub project_page: Option<Url>,
    /// Each place that may hold a link and could not be read, with the cause.
    pub failures: Vec<String>,
}

impl Scan {
    pub(crate) fn new() -> Self {
        Self {
            verdict: Verdict::bare(Class::NoCodeLink, Class::Unknown),
            findings: Vec::new(),
            checkpoints: Vec::new(),
            project_page: None,
            failures: Vec::new(),
        }
    }

    pub fn links(&self) -> impl Iterator<Item = &Link> {
        self.findings.iter().map(|finding| &finding.link)
    }

    /// Sets the verdict from the findings and failures, and says whether it is settled.
    pub(crate) fn conclude(&mut self) -> bool {
        let winner = self.findings.iter().min_by_key(|finding| {
            let class = finding.verdict.class;
            // A stated licence beats a failed lookup, which beats none.
            (
                class.max(Class::Nc),
                finding.link.kind(),
                !class.is_settled(),
            )
        });
        self.verdict = match (winner, self.failures.first()) {
            (Some(finding), _) => finding.verdict.clone(),
            (None, Some(failure)) => Verdict::failed(failure),
            (None, None) => Self::new().verdict,
        };
        self.verdict.class.is_settled()
    }
}
