//! Checks the places that an agent cites against the commit.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::repo::Checkout;

const MAX_SITES: usize = 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Site {
    pub path: String,
    pub symbol: Option<String>,
    pub is_found: bool,
}

/// Each `path`, `path:symbol` or `path::Class.method` in `text`. A line number is no symbol.
fn cited(text: &str) -> Vec<(&str, Option<&str>)> {
    static SITE: LazyLock<Regex> = LazyLock::new(|| {
        let folder = r"(?:[\w@+.-]+|\[+[\w.]+\]+|\(\w+\))";
        let path = format!(
            r"(?:/workspace/|\./)?(?<path>(?:{folder}/)*[\w@+-][\w@+.-]*\.[A-Za-z][A-Za-z0-9]{{0,5}})\b"
        );
        let symbol =
            r"(?:[:#]L?[0-9][L0-9-]*)?(?:(?:::?|#)(?:\w+(?:\.|::))*(?<symbol>[A-Za-z_]\w*))?";
        Regex::new(&format!("(?-u){path}{symbol}")).expect("a valid constant")
    });
    let mut sites = Vec::new();
    for found in SITE.captures_iter(text) {
        let part = |name| found.name(name).map(|part| part.as_str());
        let site = (part("path").unwrap_or_default(), part("symbol"));
        if sites.len() < MAX_SITES && !sites.contains(&site) {
            sites.push(site);
        }
    }
    sites
}

pub async fn check(checkout: &Checkout, commit: &str, text: &str) -> Vec<Site> {
    let mut sites = Vec::new();
    for (path, symbol) in cited(text) {
        let is_found = checkout.holds(commit, path, symbol).await;
        // Prose has many dotted words that name no file, such as `torch.nn`.
        if is_found || path.contains('/') || symbol.is_some() {
            sites.push(Site {
                path: path.into(),
                symbol: symbol.map(String::from),
                is_found,
            });
        }
    }
    sites
}

#[cfg(test)]
mod tests {
    use super::cited;

    #[test]
    fn places_are_read_as_agents_write_them() {
        let text = "`/workspace/src/a.py:Trainer.step()`, ./b.rs::Pool::take and lib/c.ts:12-20. \
                    See d.go:40:Run, then lib/c.ts#L1-L9 again, and app/(a)/[id]/e.tsx:Page.";
        let expected = [
            ("src/a.py", Some("step")),
            ("b.rs", Some("take")),
            ("lib/c.ts", None),
            ("d.go", Some("Run")),
            ("app/(a)/[id]/e.tsx", Some("Page")),
        ];
        assert_eq!(cited(text), expected);
    }
}
