//! Finding URLs in text, and building them.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use url::Url;

const MAX_URL_BYTES: usize = 2000;

/// `base` with `path` added to its own path. No part of `path` can start a query or climb.
pub fn under(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    if let Ok(mut segments) = url.path_segments_mut() {
        segments.pop_if_empty().extend(path.split('/'));
    }
    url
}

/// `text` without the marks that LaTeX and Markdown put inside URLs.
pub fn unescape_urls(text: &str) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        let source =
            r"\{\\(_)\}|\\([_#%&~/])(?:\{\})?|\\-|\\allowbreak(?:\{\}| )?|[\u{ad}\u{200b}]";
        Regex::new(source).expect("a valid constant")
    });
    ESCAPE.replace_all(text, "$1$2").into()
}

/// Each distinct web address in prose, Markdown, LaTeX or HTML, in order and without its fragment.
pub fn urls_in(text: &str, at_most: usize) -> Vec<Url> {
    static URL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u:https?)://[A-Za-z0-9._~:/?@!&*+,;=%-]+").expect("a valid constant")
    });
    let (text, mut seen) = (unescape_urls(text), HashSet::new());
    let found = URL
        .find_iter(&text)
        .filter(|found| found.len() <= MAX_URL_BYTES);
    let trimmed = found.map(|found| {
        found
            .as_str()
            .trim_end_matches(['.', ',', ';', ':', '!', '?', '*'])
    });
    let urls = trimmed.filter_map(|found| Url::parse(found).ok());
    urls.filter(|url| seen.insert(url.clone()))
        .take(at_most)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_lose_what_surrounds_them() {
        let text = r#"See https://a.test/x. (https://b.test/y#z), \url{https://c.test/a\_b}
            <a href="https://a.test/x">**http://d.test/?q=1**</a> https://"#;
        let urls: Vec<String> = urls_in(text, 9).into_iter().map(String::from).collect();
        let expected = [
            "https://a.test/x",
            "https://b.test/y",
            "https://c.test/a_b",
            "http://d.test/?q=1",
        ];
        assert_eq!(urls, expected);
    }

    #[test]
    fn a_path_stays_under_its_base() {
        for base in ["https://a.test/api", "https://a.test/api/"] {
            let url = under(&base.parse().unwrap(), "x/../y?z#w");
            assert_eq!(url.as_str(), "https://a.test/api/x/y%3Fz%23w");
        }
    }
}
