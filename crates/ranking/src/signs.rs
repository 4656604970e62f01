//! What a paper's wording says of its use to any library, whatever its subject.

use std::sync::LazyLock;

use outrider_paper::Paper;
use regex::bytes::RegexSet;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sign {
    /// Of a method that others can take up. It may be worth a mention.
    Usable(Option<&'static str>),
    /// Of a review, or of known methods applied to one case.
    Routine,
    /// Of a benchmark or a data set, which only some repositories want.
    Benchmark,
}

use Sign::{Benchmark, Routine, Usable};

/// Each is matched against the title, a line break, then the abstract and comments, in lower case.
const PATTERNS: [(Sign, &str); 15] = [
    (
        Usable(Some("points to code or a release")),
        r"https?://|github\.|open.sourc|we release|publicly available|codes? (is|are) ",
    ),
    (
        Usable(Some("claims to be simple to adopt")),
        "simple|drop-in|plug-and|single line|one-line|minimal",
    ),
    (
        Usable(Some("reports on efficiency")),
        "faster|speedup|throughput|overhead|efficiency",
    ),
    (Usable(None), r"\d(\\?%|x\b|\$?\\times|×)"),
    (Usable(None), "outperform|surpass|state-of-the-art"),
    (Usable(None), "scaling|scalab|large-scale|at scale"),
    (Usable(None), r"\d[bm]\b"),
    (Usable(None), "we (propose|introduce|present)"),
    (Usable(None), "we (find|show|observe|identify)|reveal"),
    (Usable(None), "theoretic|we prove|theorem"),
    (
        Routine,
        r"^.*(survey|\breview\b|overview|\bposition:|tutorial|case study|comparative|challenge\b)",
    ),
    (
        Routine,
        r"^.*\b(using|based|approach|framework|enhanc\w+|leveraging|driven)\b",
    ),
    (Routine, "this (study|paper|research|article|thesis)"),
    (Benchmark, r"^.*(bench|dataset|\beval)"),
    (
        Benchmark,
        r"we (introduce|present|propose)[^.]*\b(benchmark|dataset)\b",
    ),
];
const TITLE_SHIFT: usize = PATTERNS.len();

/// A bit for each pattern, and above them the number of words in the title.
#[derive(Clone, Copy)]
pub(crate) struct Signs(pub(crate) u64);

impl Signs {
    pub(crate) fn of(paper: &Paper) -> Self {
        static SET: LazyLock<RegexSet> = LazyLock::new(|| {
            let patterns = PATTERNS.map(|(_, pattern)| format!("(?-u){pattern}"));
            RegexSet::new(patterns).expect("valid constants")
        });
        let title = paper.title.replace('\n', " ");
        let text = format!("{title}\n{} {}", paper.r#abstract, paper.comments).to_lowercase();
        let bits: u64 = SET.matches(text.as_bytes()).iter().map(|at| 1 << at).sum();
        let words = title.split_whitespace().count().clamp(3, 25) as u64;
        Self(words << TITLE_SHIFT | bits)
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = Sign> {
        let present = (0..PATTERNS.len()).filter(move |at| self.0 >> at & 1 == 1);
        present.map(|at| PATTERNS[at].0)
    }

    pub(crate) fn is_benchmark(self) -> bool {
        self.iter().any(|sign| sign == Benchmark)
    }

    pub(crate) fn title_words(self) -> f32 {
        (self.0 >> TITLE_SHIFT) as f32
    }
}
