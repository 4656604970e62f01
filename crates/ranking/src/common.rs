//! How common the commonest terms of abstracts are, for windows too small to tell.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use outrider_paper::Paper;
use rustc_hash::FxHashMap;

use crate::text::{self, Analyzer, Term};

/// What a term that is not in the table is taken to have.
pub(crate) const RARE_SHARE: f32 = 0.001;

/// The share of papers that hold each term.
pub(crate) static SHARES: LazyLock<FxHashMap<Term, f32>> = LazyLock::new(|| {
    let mut analyzer = Analyzer::new();
    let mut shares = FxHashMap::default();
    for line in include_str!("common.txt").lines() {
        let (percent, terms) = line.split_once(' ').expect("a share, then terms");
        let percent: f32 = percent.parse().expect("a number");
        for term in terms.split(' ') {
            let words = analyzer.words(term);
            shares.extend(
                text::terms(&words)
                    .last()
                    .map(|(term, _)| (term, percent / 100.0)),
            );
        }
    }
    shares
});

/// The text of `common.txt`: each line has a percentage of `papers`, then terms that they hold.
pub fn common_terms(papers: &[Paper]) -> String {
    let mut analyzer = Analyzer::new();
    let mut holders = FxHashMap::<Term, (usize, String)>::default();
    for paper in papers {
        let text = format!("{}\n{}", paper.title, paper.r#abstract).to_lowercase();
        let words = analyzer.words(&text);
        for (term, span) in BTreeMap::from_iter(text::terms(&words)) {
            let spelling = || (0, text[span].replace(' ', "-"));
            holders.entry(term).or_insert_with(spelling).0 += 1;
        }
    }
    let mut bands = BTreeMap::<usize, Vec<String>>::new();
    for (count, spelling) in holders.into_values() {
        if let Some(power) = (count * 100 / papers.len()).checked_ilog2() {
            bands.entry(power as usize).or_default().push(spelling);
        }
    }
    let mut table = String::new();
    for (power, mut terms) in bands.into_iter().rev() {
        terms.sort();
        for line in terms.chunks(12) {
            // The middle of a band that runs from one power of two to the next.
            table += &format!("{:.1} {}\n", 1.4 * (1 << power) as f32, line.join(" "));
        }
    }
    table
}
