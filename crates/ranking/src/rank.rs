//! Ranking a window of papers for a repository.

use std::collections::BTreeSet;

use outrider_paper::{Ranked, Taste, Window};
use outrider_profile::Profile;
use tantivy::DocAddress;

use crate::text::{self, Analyzer};
use crate::{Index, Result, schema};

impl Index {
    /// The `top` papers of `window`, best first.
    pub fn rank(
        &self,
        profile: &Profile,
        taste: &Taste,
        window: Window,
        top: usize,
    ) -> Result<Vec<Ranked>> {
        let searcher = self.reader.searcher();
        let words = Analyzer::new().words(&format!("{}\n{}", profile.readme, taste.context));
        let wanted = BTreeSet::from_iter(text::terms(&words).map(|(term, _)| u64::from(term)));
        let days = schema::day_number(window.from)..=schema::day_number(window.to);
        let mut scored = Vec::new();
        for (number, segment) in searcher.segment_readers().iter().enumerate() {
            let column = |name| segment.fast_fields().u64(name);
            let (day, order, terms) = (
                column(schema::DAY)?,
                column(schema::ORDER)?,
                column(schema::TERMS)?,
            );
            for doc in segment.doc_ids_alive() {
                let all = terms.values_for_doc(doc).count();
                if all > 0 && day.first(doc).is_some_and(|day| days.contains(&day)) {
                    let shared = terms
                        .values_for_doc(doc)
                        .filter(|term| wanted.contains(term));
                    let share = (shared.count() as f32 / all as f32).sqrt();
                    scored.push((share, order.first(doc), DocAddress::new(number as u32, doc)));
                }
            }
        }
        scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
        let ranked = scored.into_iter().take(top).map(|(relevance, _, at)| {
            let reason = "Shares words with the README and the interest.".into();
            Ok(Ranked {
                paper: self.paper(&searcher, at)?,
                relevance,
                reason,
            })
        });
        ranked.collect()
    }
}
