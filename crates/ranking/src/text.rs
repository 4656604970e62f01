//! Text in, terms out: the stems of words, and pairs of them that stand side by side.

use std::hash::BuildHasher;
use std::ops::Range;

use frostem::{Algorithm, Stemmer};
use rustc_hash::{FxBuildHasher, FxHashMap};

const STOP_WORDS: &str = "a about above across after again against all almost along already also \
    although always am among an and another any are around as at be became because become becomes \
    been before being below between beyond both but by can cannot could did do does doing done \
    due during each eg either else enough especially etc even ever every few for from further get \
    had has have having he hence her here him his how however i ie if in into is it its itself \
    just least less let many may me might more moreover most much must my namely neither never \
    no nor not now of off often on once one only onto or other others otherwise our ours out over \
    own per please rather same see several she should since so some still such than that the their \
    them themselves then there thereby therefore these they this those though through throughout \
    thus to together too toward towards under until up upon us very via was we well were what when \
    where whereas whether which while who whole whom whose why will with within without would yet \
    you your yours";
const MAX_WORD_BYTES: usize = 40;

/// The hash of a stem, or of two. The lowest bit is set for two.
pub(crate) type Term = u32;

/// A term, and how often a text has it.
pub(crate) type Count = (Term, u32);

pub(crate) struct Word {
    pub(crate) term: Term,
    pub(crate) span: Range<usize>,
    /// Only spaces and hyphens part it from the word before.
    follows: bool,
}

/// Remembers each word's stem, as stemming is most of the work.
pub(crate) struct Analyzer {
    stemmer: Stemmer,
    known: FxHashMap<String, Option<Term>>,
}

impl Analyzer {
    pub(crate) fn new() -> Self {
        Self {
            stemmer: Stemmer::new(Algorithm::English),
            known: STOP_WORDS
                .split(' ')
                .map(|word| (word.into(), None))
                .collect(),
        }
    }

    /// The words that mean something, in order.
    pub(crate) fn words(&mut self, text: &str) -> Vec<Word> {
        let mut words = Vec::<Word>::new();
        for word in text.split(|c: char| !c.is_alphanumeric()) {
            let Some(term) = self.term(word) else {
                continue;
            };
            let start = word.as_ptr().addr() - text.as_ptr().addr();
            let gap = words.last().map(|last| &text[last.span.end..start]);
            let follows = gap.is_some_and(|gap| gap.bytes().all(|byte| b" -_".contains(&byte)));
            let span = start..start + word.len();
            words.push(Word {
                term,
                span,
                follows,
            });
        }
        words
    }

    pub(crate) fn count(&mut self, title: &str, body: &str) -> Vec<Count> {
        counts(&self.words(title), &self.words(body))
    }

    fn term(&mut self, word: &str) -> Option<Term> {
        if !(2..=MAX_WORD_BYTES).contains(&word.len()) {
            return None;
        }
        if let Some(term) = self.known.get(word) {
            return *term;
        }
        let lower = word.to_lowercase();
        let term = self.known.get(&lower).copied().unwrap_or_else(|| {
            let is_word = word.contains(char::is_alphabetic);
            is_word.then(|| hash(&*self.stemmer.stem(&lower)) & !1)
        });
        self.known.insert(word.into(), term);
        term
    }
}

/// Each of `words`, and each pair, with where it stands.
pub(crate) fn terms(words: &[Word]) -> impl Iterator<Item = (Term, Range<usize>)> {
    let singles = words.iter().map(|word| (word.term, word.span.clone()));
    let pairs = words.windows(2).filter(|pair| pair[1].follows).map(|pair| {
        let term = hash((pair[0].term, pair[1].term)) | 1;
        (term, pair[0].span.start..pair[1].span.end)
    });
    singles.chain(pairs)
}

/// In the order of the terms. The title's count twice.
pub(crate) fn counts(title: &[Word], body: &[Word]) -> Vec<Count> {
    let mut all = Vec::with_capacity(4 * title.len() + 2 * body.len());
    for words in [title, title, body] {
        all.extend(terms(words).map(|(term, _)| term));
    }
    all.sort_unstable();
    let runs = all.chunk_by(|a, b| a == b);
    runs.map(|run| (run[0], run.len() as u32)).collect()
}

pub(crate) fn start(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

pub(crate) fn is_pair(term: Term) -> bool {
    term & 1 == 1
}

pub(crate) fn hash(value: impl std::hash::Hash) -> u32 {
    (FxBuildHasher.hash_one(value) >> 16) as u32
}
