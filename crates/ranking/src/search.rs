//! Finding papers by plain words.

use std::collections::BTreeSet;

use outrider_paper::Paper;
use tantivy::Term;
use tantivy::collector::TopDocs;
use tantivy::query::{BooleanQuery, ConstScoreQuery, Occur, Query};

use crate::index::exactly;
use crate::text::{Analyzer, start};
use crate::{Index, Result, schema};

const MAX_TEXT_BYTES: usize = 2000;
/// More than any sum of word scores.
const NAME_SCORE: f32 = 10_000.0;
/// How many hits beyond the limit are fetched, as some will lack the words that matter.
const SPARE_HITS: usize = 100;

impl Index {
    /// Best first. A hit is named by `text`, or holds most of its words, the rarer counting more.
    pub fn search(&self, text: &str, categories: &[String], limit: usize) -> Result<Vec<Paper>> {
        let searcher = self.passing_searcher()?;
        let text = start(text, MAX_TEXT_BYTES);
        if !text.contains(char::is_alphanumeric) {
            return Ok(Vec::new());
        }
        let mut analyzer = Analyzer::new();
        let wanted = BTreeSet::from_iter(analyzer.words(text).iter().map(|word| word.term));
        let name = exactly(Term::from_field_u64(self.fields.name, schema::name(text)));
        let mut any: Vec<Box<dyn Query>> =
            vec![Box::new(ConstScoreQuery::new(Box::new(name), NAME_SCORE))];
        let papers = searcher.num_docs() as usize;
        let mut rarities = Vec::new();
        for word in wanted {
            let token = String::from_iter(schema::token(word));
            let [in_title, in_text] = [self.fields.title, self.fields.text]
                .map(|field| Term::from_field_text(field, &token));
            let holders = searcher.doc_freq(&in_text)? as f32;
            rarities.push((word, (2.0 + papers as f32 / (holders + 1.0)).ln()));
            any.extend([in_title, in_text].map(|term| Box::new(exactly(term)) as _));
        }
        let filter = ConstScoreQuery::new(self.in_categories(categories), 0.0);
        let query = BooleanQuery::new(vec![
            (Occur::Must, Box::new(BooleanQuery::union(any))),
            (Occur::Must, Box::new(filter)),
        ]);
        let best = TopDocs::with_limit(limit.min(papers) + SPARE_HITS).order_by_score();
        let whole: f32 = rarities.iter().map(|(_, rarity)| rarity).sum();
        let mut hits = Vec::new();
        for (score, at) in searcher.search(&query, &best)? {
            let paper = self.paper(&searcher, at)?;
            let words = analyzer.words(&format!("{} {}", paper.title, paper.r#abstract));
            let held = rarities
                .iter()
                .filter(|(term, _)| words.iter().any(|word| word.term == *term));
            if score >= NAME_SCORE || held.map(|(_, rarity)| rarity).sum::<f32>() > whole / 2.0 {
                hits.push((score, paper));
            }
        }
        hits.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| b.1.id.cmp(&a.1.id)));
        Ok(hits
            .into_iter()
            .take(limit)
            .map(|(_, paper)| paper)
            .collect())
    }
}
