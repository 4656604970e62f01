//! Picks the Discussions that bear on a topic.

use std::cmp::Reverse;
use std::collections::HashSet;

use crate::Discussion;

const SHOWN: usize = 5;
const TITLE_HIT: usize = 2;
const MIN_KEYWORD_CHARS: usize = 3;
const SKIPPED_CATEGORIES: [&str; 5] = ["Q&A", "Help", "Polls", "Announcements", "Show and tell"];
const COMMON_WORDS: &str = "about add after all also and any are because been before being between \
    both but can com could did does each for from get had has have here how http https into its \
    just like make many may more most much must need new not now one only other our out over same \
    see should some such than that the their them then there these they this those two use used \
    uses using very want was way were what when where which while who why will with without would \
    www you your";

/// Best first. Among equals, the order given is kept.
pub(crate) fn related<'a>(discussions: &'a [Discussion], topic: &str) -> Vec<&'a Discussion> {
    let mut keywords = words(topic);
    for common in COMMON_WORDS.split(' ') {
        keywords.remove(common);
    }
    let hits = |text: &str| words(text).intersection(&keywords).count();
    let mut scored: Vec<_> = discussions
        .iter()
        .filter(|discussion| !is_skipped(&discussion.category))
        .map(|found| (TITLE_HIT * hits(&found.title) + hits(&found.body), found))
        .filter(|&(score, _)| score > 0)
        .collect();
    scored.sort_by_key(|&(score, _)| Reverse(score));
    let best = scored.into_iter().take(SHOWN);
    best.map(|(_, discussion)| discussion).collect()
}

fn is_skipped(category: &str) -> bool {
    let mut skipped = SKIPPED_CATEGORIES.iter();
    skipped.any(|name| name.eq_ignore_ascii_case(category.trim()))
}

fn words(text: &str) -> HashSet<String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| word.chars().count() >= MIN_KEYWORD_CHARS)
        .map(str::to_lowercase)
        .collect()
}
