//! Short texts that name what a repository holds: its classes, modules and headings.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::{pattern, prose};

const MAX_PHRASE_BYTES: usize = 120;
const MAX_BYTES: usize = 30_000;

/// Each phrase once, until they fill [`MAX_BYTES`] of JSON.
#[derive(Default)]
pub(crate) struct Phrases {
    seen: HashSet<String>,
    in_order: Vec<String>,
    bytes: usize,
}

impl Phrases {
    pub(crate) fn add_names(&mut self, path: &str, code: &str) {
        static CLASS: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?-u)(?:class|struct) [A-Z]\w{2,60}"));
        let module = path.rsplit_once('.').map_or(path, |(module, _)| module);
        let classes = CLASS.find_iter(code);
        let classes = classes.filter_map(|found| found.as_str().split(' ').nth(1));
        self.extend(module.split('/').chain(classes).map(words));
    }

    /// Markdown headings, and the titles of BibTeX entries.
    pub(crate) fn add_headings(&mut self, document: &str) {
        let mut is_code = false;
        let headings = document.lines().filter_map(|line| {
            is_code ^= line.trim_start().starts_with("```");
            let heading = line.strip_prefix('#').filter(|_| !is_code);
            heading.or_else(|| prose::bibtex_title(line))
        });
        self.extend(headings.map(|heading| prose::of(prose::cut(heading, 400))));
    }

    pub(crate) fn extend(&mut self, phrases: impl IntoIterator<Item = String>) {
        let mut phrases = phrases.into_iter();
        while self.bytes < MAX_BYTES
            && let Some(phrase) = phrases.next()
        {
            let phrase = prose::cut(&phrase, MAX_PHRASE_BYTES);
            if phrase.len() > 1 && self.seen.insert(phrase.into()) {
                self.bytes += phrase.len() + r#""","#.len();
                self.in_order.push(phrase.into());
            }
        }
    }

    pub(crate) fn list(self) -> Vec<String> {
        self.in_order
    }
}

/// `KVCacheQuantizer` and `kv_cache_quantizer` both give `kv cache quantizer`. `LoRA` stays whole.
fn words(name: &str) -> String {
    let bytes = name.as_bytes();
    let is_lower = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_lowercase);
    let two_lower = |at: usize| is_lower(at) && is_lower(at + 1);
    let mut words = String::new();
    for (at, byte) in bytes.iter().enumerate() {
        let starts_word =
            byte.is_ascii_uppercase() && (two_lower(at + 1) || at >= 2 && two_lower(at - 2));
        if (starts_word || !byte.is_ascii_alphanumeric()) && !words.ends_with(' ') {
            words.push(' ');
        }
        if byte.is_ascii_alphanumeric() {
            words.push(byte.to_ascii_lowercase().into());
        }
    }
    words.trim().into()
}
