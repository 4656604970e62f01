//! Ranking a window of papers for a repository.

use std::collections::BTreeSet;

use outrider_paper::{ArxivId, Ranked, Taste, Window};
use outrider_profile::Profile;
use tantivy::Searcher;

use crate::pool::Pool;
use crate::reason::Reasons;
use crate::score::{self, Features};
use crate::subject::Subject;
use crate::text::Analyzer;
use crate::{Index, Result, closeness, schema};

pub(crate) struct Assessment {
    pub(crate) searcher: Searcher,
    pub(crate) pool: Pool,
    subject: Subject,
    analyzer: Analyzer,
    /// Each member that the repository does not cite yet, by its place in the pool.
    pub(crate) candidates: Vec<(usize, Features)>,
}

impl Index {
    /// The `top` papers of `window`, best first, leaving out those that the repository cites.
    pub fn rank(
        &self,
        profile: &Profile,
        taste: &Taste,
        window: Window,
        top: usize,
    ) -> Result<Vec<Ranked>> {
        let Assessment {
            searcher,
            pool,
            subject,
            analyzer,
            candidates,
        } = self.assess(profile, taste, window)?;
        let scored = candidates
            .iter()
            .map(|(at, features)| (&pool.members[*at], score::relevance(features)));
        let mut scored: Vec<_> = scored.collect();
        scored.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut reasons = Reasons::new(&pool, &subject, profile, analyzer);
        let ranked = scored.into_iter().take(top).map(|(member, relevance)| {
            let paper = self.paper(&searcher, member.at)?;
            let reason = reasons.of(&paper, member.signs);
            Ok(Ranked {
                paper,
                relevance,
                reason,
            })
        });
        ranked.collect()
    }

    pub(crate) fn assess(
        &self,
        profile: &Profile,
        taste: &Taste,
        window: Window,
    ) -> Result<Assessment> {
        let searcher = self.passing_searcher()?;
        let pool = Pool::load(&searcher, window)?;
        let mut analyzer = Analyzer::new();
        let find = |id: &ArxivId| self.find(&searcher, id);
        let subject = Subject::new(profile, taste, window, &pool, &mut analyzer, find)?;
        let cited =
            BTreeSet::from_iter(profile.citations.iter().map(|one| schema::serial(&one.id)));
        let closeness = closeness::of(&pool, &subject, cited.len());
        let candidates = score::features(&pool, closeness).into_iter().enumerate();
        let candidates = candidates.filter(|(at, _)| !cited.contains(&pool.members[*at].serial));
        Ok(Assessment {
            candidates: candidates.collect(),
            searcher,
            pool,
            subject,
            analyzer,
        })
    }
}
