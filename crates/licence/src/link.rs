//! Links to code, models and datasets, and finding them in text.

use std::collections::HashSet;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};

const MAX_NAME_BYTES: usize = 100;
/// First path segments that are pages of the site, and not accounts.
const GITHUB_PAGES: &str = "about account advisories apps codespaces collections contact \
    enterprise events explore features issues login marketplace notifications organizations orgs \
    pricing pulls readme resources search security settings site solutions sponsors topics \
    trending user-attachments users";
const HUGGING_FACE_PAGES: &str = "api assets avatars blog buckets chat collections course docs \
    front join learn login metrics models oauth organizations papers posts pricing settings \
    spaces tasks";
/// Prefixes of the repositories that arXiv's own pages link to.
const ARXIV_TOOLING: [&str; 4] = [
    "arxiv/",
    "brucemiller/latexml",
    "dginev/ar5iv",
    "dginev/latexml",
];

/// In the order in which their licences win.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Model,
    Dataset,
    /// A GitHub repository.
    Code,
}

/// A repository on GitHub or Hugging Face. Letter case is kept, and ignored in comparisons.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Link {
    kind: Kind,
    slug: String,
}

/// Each distinct repository, model and dataset that prose, Markdown, LaTeX or HTML links, in order.
pub fn links_in(text: &str) -> Vec<Link> {
    static LINK: LazyLock<Regex> = LazyLock::new(|| {
        // Not a subdomain, nor a part of another site's path.
        let start = r"(?:^|//|git@|[^A-Za-z0-9./@-])";
        let site = r"(?i-u:(?:www\.)?(?:(?<github>github\.com)|huggingface\.co|hf\.co))";
        let name = r"([A-Za-z0-9_.-]+)";
        let source = format!("{start}{site}[/:]{name}/{name}(?:/{name})?");
        Regex::new(&source).expect("a valid constant")
    });
    let (text, mut seen) = (outrider_fetch::unescape_urls(text), HashSet::new());
    let links = LINK
        .captures_iter(&text)
        .filter_map(|found| Link::captured(&found));
    links.filter(|link| seen.insert(link.clone())).collect()
}

impl Link {
    fn captured(found: &Captures) -> Option<Self> {
        let names = found.iter().skip(2).flatten().map(|name| name.as_str());
        let names: Vec<_> = names.map(|name| name.trim_end_matches('.')).collect();
        let is_among = |pages: &str| {
            pages
                .split(' ')
                .any(|page| page.eq_ignore_ascii_case(names[0]))
        };
        let (kind, names) = match found.name("github") {
            Some(_) if is_among(GITHUB_PAGES) => return None,
            Some(_) => (Kind::Code, &names[..2]),
            None if is_among(HUGGING_FACE_PAGES) => return None,
            // The oldest datasets have no owner.
            None if is_among("datasets") => (Kind::Dataset, &names[1..]),
            None => (Kind::Model, &names[..2]),
        };
        let joined = names.join("/");
        let mut slug = joined.as_str();
        while let Some(shorter) = slug.strip_suffix(".git").or(slug.strip_suffix('.')) {
            slug = shorter;
        }
        let is_named = slug
            .split('/')
            .all(|name| (1..=MAX_NAME_BYTES).contains(&name.len()));
        let is_tooling = ARXIV_TOOLING
            .iter()
            .any(|tool| slug.to_lowercase().starts_with(tool));
        (is_named && !(kind == Kind::Code && is_tooling)).then(|| Self {
            kind,
            slug: slug.into(),
        })
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// `OWNER/NAME`, of letters, digits and `._-`.
    pub fn slug(&self) -> &str {
        &self.slug
    }

    /// The address for people, whichever server it was read from.
    pub fn url(&self) -> String {
        let site = match self.kind {
            Kind::Code => "github.com",
            Kind::Model => "huggingface.co",
            Kind::Dataset => "huggingface.co/datasets",
        };
        format!("https://{site}/{}", self.slug)
    }
}

impl PartialEq for Link {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind && self.slug.eq_ignore_ascii_case(&other.slug)
    }
}

impl Eq for Link {}

impl Hash for Link {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.kind, self.slug.to_ascii_lowercase()).hash(state);
    }
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.url())
    }
}

impl From<Link> for String {
    fn from(link: Link) -> Self {
        link.url()
    }
}

impl TryFrom<String> for Link {
    type Error = &'static str;

    fn try_from(url: String) -> Result<Self, Self::Error> {
        links_in(&url)
            .into_iter()
            .next()
            .ok_or("not a link to a repository, model or dataset")
    }
}

#[cfg(test)]
mod tests {
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn links_are_read_as_papers_write_them() {
        for text in [
            "Code: https://github.com/Lab/my_repo.",
            "(see www.GitHub.com/lab/MY_REPO), or github.com/Lab/my_repo/tree/main",
            r"\url{https://github.com/Lab/my\_repo}",
            r"\href{http://github.com/Lab/my{\_}re\-po.git}{here}",
            "git@github.com:Lab/my_repo.git",
            "[code](https://github.com/Lab/my_repo#readme)",
            "代码：https://github.com/Lab/my_repo。",
            r#"{"code":"https:\/\/github.com\/Lab\/my_repo?tab=a"}"#,
        ] {
            let urls: Vec<_> = links_in(text)
                .iter()
                .map(|link| link.url().to_lowercase())
                .collect();
            assert_eq!(urls, ["https://github.com/lab/my_repo"], "{text}");
        }
    }

    #[test]
    fn models_and_datasets_are_told_apart() {
        let text =
            "hf.co/a/b-1.5B/tree/main https://huggingface.co/datasets/a/b, hf.co/datasets/squad.";
        let links = links_in(text);
        let read: Vec<_> = links
            .iter()
            .map(|link| (link.kind(), link.slug()))
            .collect();
        assert_eq!(
            read,
            [
                (Kind::Model, "a/b-1.5B"),
                (Kind::Dataset, "a/b"),
                (Kind::Dataset, "squad")
            ]
        );
    }

    #[test]
    fn other_pages_are_no_links() {
        let text = "github.com/lab github.com/orgs/lab github.com/topics/nlp gist.github.com/a/b \
            notgithub.com/a/b https://a.test/github.com/a/b https://github.com.a.test/a/b \
            github.com/a/.. github.com/../a github.com/a/.git github.com/arXiv/html_feedback \
            github.com/brucemiller/LaTeXML/wiki hf.co/spaces/a/b hf.co/papers/2401.00001 hf.co/lab";
        assert_eq!(links_in(text), []);
    }

    proptest::proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]
        #[test]
        fn a_link_survives_being_stored(text in r"(é| )?(github\.com|hf\.co|hf\.co/datasets)(/(a|B|\.|\.git|\\_|é){1,4}){1,3}") {
            for link in links_in(&text) {
                let stored = serde_json::to_string(&link).unwrap();
                assert_eq!(serde_json::from_str::<Link>(&stored).unwrap(), link);
            }
        }
    }
}
