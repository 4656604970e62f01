//! Why a paper ranks where it does, in a line.

use outrider_paper::Paper;
use outrider_profile::Profile;

use crate::pool::Pool;
use crate::signs::{Sign, Signs};
use crate::subject::{Known, Subject};
use crate::text::{self, Analyzer, Word};
use crate::vector::Vector;

/// The cosine above which two texts are worth calling alike.
const ALIKE: f32 = 0.11;
const MAX_QUOTED_CHARS: usize = 90;
const MAX_WORK: usize = 50;

pub(crate) struct Reasons<'a> {
    pool: &'a Pool,
    subject: &'a Subject,
    analyzer: Analyzer,
    work: Vec<(&'a str, Vector)>,
}

impl<'a> Reasons<'a> {
    pub(crate) fn new(
        pool: &'a Pool,
        subject: &'a Subject,
        profile: &'a Profile,
        mut analyzer: Analyzer,
    ) -> Self {
        let work = profile.work.iter().take(MAX_WORK);
        let work = work.map(|title| (title.as_str(), pool.vector(&analyzer.count("", title))));
        Self {
            work: work.collect(),
            pool,
            subject,
            analyzer,
        }
    }

    pub(crate) fn of(&mut self, paper: &Paper, signs: Signs) -> String {
        let subject = self.subject;
        let vector = self
            .pool
            .vector(&self.analyzer.count(&paper.title, &paper.r#abstract));
        let text = format!("{}\n{}", paper.title, paper.r#abstract);
        let words = self.analyzer.words(&text);
        let mut clauses = Vec::new();

        let mut said = Vec::new();
        for (whom, query) in [
            ("the interest", &subject.interest),
            ("the repository", &subject.repository),
        ] {
            let shared = shared(&text, &words, &vector, query, &mut said);
            if !shared.is_empty() {
                clauses.push(format!("shares {} with {whom}", shared.join(", ")));
            }
        }
        let nearest = |papers: &'a [Known]| {
            let others = papers.iter().filter(|known| known.paper.id != paper.id);
            nearest(
                &vector,
                others.map(|known| (known.paper.title.as_str(), &known.vector)),
            )
        };
        let work = || {
            self::nearest(
                &vector,
                self.work.iter().map(|(title, vector)| (*title, vector)),
            )
        };
        let merged =
            nearest(&subject.merged).map(|title| format!("is like {title}, whose PR was merged"));
        let cited = || {
            nearest(&subject.cited)
                .map(|title| format!("is like {title}, which the repository cites"))
        };
        let work = || work().map(|title| format!("continues the change {title}"));
        clauses.extend(merged.or_else(cited).or_else(work));
        if clauses.is_empty() {
            return "Has nothing in common with the repository or the interest.".into();
        }
        clauses.extend(signs.iter().find_map(|sign| match sign {
            Sign::Usable(mention) => mention.map(String::from),
            _ => None,
        }));
        let closed = nearest(&subject.closed);
        clauses.extend(
            closed.map(|title| format!("ranks lower for being like {title}, whose PR was closed")),
        );
        let mut line = clauses.join("; ") + ".";
        line[..1].make_ascii_uppercase();
        line
    }
}

/// Up to three terms that do most to match `query`, as the paper spells them, and no word twice.
fn shared(
    text: &str,
    words: &[Word],
    paper: &Vector,
    query: &Vector,
    said: &mut Vec<text::Term>,
) -> Vec<String> {
    let terms = text::terms(words).map(|(term, span)| {
        // A phrase tells a reader more than a word does.
        let bonus = if text::is_pair(term) { 2.5 } else { 1.0 };
        (bonus * paper.get(term) * query.get(term), span)
    });
    let mut terms: Vec<_> = terms.filter(|(share, _)| *share > 0.0).collect();
    terms.sort_by(|a, b| b.0.total_cmp(&a.0));
    let least = terms.first().map_or(0.0, |(share, _)| share / 5.0);
    let fresh = terms.into_iter().filter_map(|(share, span)| {
        let own = words.iter().filter(|word| span.contains(&word.span.start));
        let is_fresh = share >= least && own.clone().all(|word| !said.contains(&word.term));
        is_fresh.then(|| {
            said.extend(own.map(|word| word.term));
            quote(&text[span.clone()])
        })
    });
    fresh.take(3).collect()
}

fn nearest<'a>(
    paper: &Vector,
    others: impl Iterator<Item = (&'a str, &'a Vector)>,
) -> Option<String> {
    let cosines = others.map(|(title, vector)| (title, vector.dot(paper)));
    let (title, cosine) = cosines.max_by(|a, b| a.1.total_cmp(&b.1))?;
    (cosine >= ALIKE).then(|| quote(title))
}

fn quote(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let line = words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ");
    match line.char_indices().nth(MAX_QUOTED_CHARS) {
        Some((end, _)) => format!("\"{}...\"", &line[..end]),
        None => format!("\"{line}\""),
    }
}
