use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};

/// `YYMM.NNNNN`, or the older `archive.XX/YYMMNNN`, whose subject class is no part of the id.
const ID: &str = r"(?:(?<new>[0-9]{4}\.[0-9]{4,5})|(?<archive>[a-z]{2,8}(?:-[a-z]{2,4})?)(?:\.[a-z-]{2,8})?/(?<old>[0-9]{7}))(?:v(?<version>[0-9]{1,3}))?";
/// What marks a number as an arXiv id.
const MARK: &str =
    r"(?:arxiv\.org/(?:abs|pdf|html|src|e-print)/|(?:huggingface|hf)\.co/papers/|arxiv(?::\s?|\.))";

/// An arXiv id without its version, so that equal papers have equal ids.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ArxivId(String);

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("`{0}` is not an arXiv id. Give one such as 2401.12345, or the paper's arxiv.org link.")]
pub struct BadId(String);

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i-u){source}")).expect("a valid constant")
}

impl ArxivId {
    /// Reads an id as people paste it, and the version if it names one.
    pub fn with_version(typed: &str) -> Result<(Self, Option<u32>), BadId> {
        static WHOLE: LazyLock<Regex> = LazyLock::new(|| {
            // The subdomain comes last, or it would take the `math.` of `math.CA/0611800`.
            let site = r"(?:https?://)?(?:[a-z]+\.)??(?:doi\.org/)?(?:10\.48550/|oai:arxiv\.org:)?";
            let tail = r"(?:\.pdf)?/?(?:[?#][[:graph:]]*| ?\[[a-z.-]+\])?";
            pattern(&format!("^{site}{MARK}?{ID}{tail}$"))
        });
        let found = WHOLE.captures(typed.trim().trim_matches(['<', '>', '"', '\'']));
        found.as_ref().and_then(Self::captured).ok_or_else(|| {
            let shown = typed.trim().chars().filter(|c| !c.is_control());
            BadId(shown.take(80).collect())
        })
    }

    /// Each paper that `text` links or cites, in order. A bare number is no citation.
    pub fn cited_in(text: &str) -> impl Iterator<Item = Self> {
        static CITED: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"{MARK}{ID}(?:\b|_)")));
        let found = CITED.captures_iter(text);
        found.filter_map(|found| Some(Self::captured(&found)?.0))
    }

    fn captured(found: &Captures) -> Option<(Self, Option<u32>)> {
        let digits = found.name("new").or(found.name("old"))?.as_str();
        let id = match found.name("archive") {
            Some(archive) => format!("{}/{digits}", archive.as_str().to_lowercase()),
            // The number grew to five digits in January 2015.
            None if (digits.len() == 10) == (digits >= "1501") => digits.into(),
            None => return None,
        };
        let version = found.name("version").and_then(|v| v.as_str().parse().ok());
        let is_valid = ("01"..="12").contains(&&digits[2..4]) && version != Some(0);
        is_valid.then_some((Self(id), version))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The address for people, whichever server it was read from.
    pub fn url(&self) -> String {
        format!("https://arxiv.org/abs/{self}")
    }
}

impl FromStr for ArxivId {
    type Err = BadId;

    fn from_str(typed: &str) -> Result<Self, BadId> {
        Ok(Self::with_version(typed)?.0)
    }
}

impl TryFrom<String> for ArxivId {
    type Error = BadId;

    fn try_from(typed: String) -> Result<Self, BadId> {
        typed.parse()
    }
}

impl fmt::Display for ArxivId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn ids_are_read_as_people_paste_them() {
        for (typed, id, version) in [
            (" 2401.12345\n", "2401.12345", None),
            ("arXiv:2401.12345v3", "2401.12345", Some(3)),
            ("ARXIV: 2401.12345 [cs.LG]", "2401.12345", None),
            (
                "https://arxiv.org/abs/2401.12345?context=cs",
                "2401.12345",
                None,
            ),
            ("www.arxiv.org/pdf/2401.12345v2.pdf", "2401.12345", Some(2)),
            (
                "<https://arxiv.org/html/2401.12345v1/#S3>",
                "2401.12345",
                Some(1),
            ),
            (
                "https://doi.org/10.48550/arXiv.2401.12345",
                "2401.12345",
                None,
            ),
            ("https://huggingface.co/papers/1412.6980", "1412.6980", None),
            ("oai:arXiv.org:hep-th/9901001", "hep-th/9901001", None),
            ("math.CA/0611800v2", "math/0611800", Some(2)),
            (
                "http://arxiv.org/abs/astro-ph/0601001v1",
                "astro-ph/0601001",
                Some(1),
            ),
        ] {
            let (read, read_version) = ArxivId::with_version(typed).unwrap();
            assert_eq!((read.as_str(), read_version), (id, version), "{typed}");
        }
    }

    #[test]
    fn a_malformed_id_is_refused_by_name() {
        for typed in [
            "2401.1234",
            "1412.06980",
            "2413.12345",
            "2401.12345v0",
            "2401.12345 2401.12346",
            "https://example.com/abs/2401.12345",
            "../2401.12345",
        ] {
            let message = typed.parse::<ArxivId>().unwrap_err().to_string();
            assert!(
                message.starts_with(&format!("`{typed}` is not")),
                "{message}"
            );
        }
    }

    #[test]
    fn only_marked_numbers_are_citations() {
        let text = "v2401.00001, [a](https://arxiv.org/pdf/2401.00002v2.pdf), arXiv:2401.000031, \
                    `b <https://hf.co/papers/2401.00004>`_ and arXiv:cs/0112017.";
        let cited: Vec<_> = ArxivId::cited_in(text).map(|id| id.0).collect();
        assert_eq!(cited, ["2401.00002", "2401.00004", "cs/0112017"]);
    }

    proptest::proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]
        #[test]
        fn whatever_is_read_reads_back_from_its_link(typed in r"(arXiv:|é)?([0-9]{4}\.[0-9]{4,5}|[a-zA-Z.-]{2,6}/[0-9]{7})(v[0-9]|.)?") {
            if let Ok(id) = typed.parse::<ArxivId>() {
                assert_eq!(id.url().parse().as_ref(), Ok(&id));
                assert_eq!(ArxivId::cited_in(&id.url()).collect::<Vec<_>>(), [id]);
            }
        }
    }
}
