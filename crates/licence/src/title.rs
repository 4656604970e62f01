//! Whether a README or a URL is about a given paper.

use outrider_paper::Paper;

use crate::text::words;

const MAX_TITLE_CHARS: usize = 300;
const MAX_README_CHARS: usize = 200_000;
/// Words that nearly any README of the field holds.
const COMMON: &str = "about across all and are based beyond can code data deep does efficient \
    for from github how into language large learning machine method methods model models more \
    need net network networks neural new not open org over paper that the their this through \
    toward towards training under use using via what when with without you your";

pub(crate) struct Title {
    id: String,
    whole: String,
    /// Distinct, uncommon, and of three letters or more.
    words: Vec<String>,
}

/// How surely a README belongs to a paper.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Evidence {
    Words(usize),
    Citation,
}

impl Title {
    pub fn of(paper: &Paper) -> Self {
        let whole = words(&paper.title, MAX_TITLE_CHARS);
        let is_telling =
            |word: &&str| word.len() >= 3 && !COMMON.split(' ').any(|common| common == *word);
        let mut words: Vec<_> = whole
            .split(' ')
            .filter(is_telling)
            .map(String::from)
            .collect();
        words.sort();
        words.dedup();
        Self {
            id: paper.id.to_string(),
            whole,
            words,
        }
    }

    /// A word of three letters must stand alone, since it is a part of so many.
    pub fn shares_a_word(&self, address: &str) -> bool {
        let address = words(address, MAX_TITLE_CHARS);
        self.words.iter().any(|word| match word.len() {
            3 => address.contains(&format!(" {word} ")),
            _ => address.contains(word),
        })
    }

    pub fn evidence_in(&self, readme: &str) -> Option<Evidence> {
        let text = words(readme, MAX_README_CHARS);
        let has_title = self.whole.split_whitespace().count() >= 3 && text.contains(&self.whole);
        if has_title || readme.contains(&self.id) {
            return Some(Evidence::Citation);
        }
        let long = self.words.iter().filter(|word| word.len() >= 4);
        let count = long
            .filter(|word| text.contains(&format!(" {word} ")))
            .count();
        (count >= 2).then_some(Evidence::Words(count))
    }
}
