//! `rank`: stored papers for a checkout, with no agent and no outside request.

use anyhow::Result;
use jiff::Timestamp;
use outrider_arxiv::calendar::{day_of, days_before};
use outrider_paper::Tier;
use outrider_proto::store::tier_floors;
use outrider_proto::v1::{RankRequest, Ranking};
use serde_json::json;

use super::{Catalog, WEEK, profile};
use crate::args::{Global, RankArgs};
use crate::client::reply;
use crate::show;
use crate::show::papers::Pick;
use crate::submission::git_dir_of;

/// A weekend and a holiday.
const LONGEST_USUAL_GAP: u32 = 4;

pub async fn rank(args: RankArgs, global: &Global) -> Result<()> {
    let has_subject = args.interest.is_some() || args.context.is_some();
    let repo = args.repo.or_else(|| (!has_subject).then(|| ".".into()));
    let profile = repo
        .map(|repo| profile::of(&git_dir_of(&repo)?))
        .transpose()?;
    let request = RankRequest {
        profile: profile
            .as_ref()
            .map(serde_json::to_string)
            .transpose()?
            .unwrap_or_default(),
        interest: args.interest.unwrap_or_default(),
        context: args.context.unwrap_or_default(),
        from: args.from.map(|day| day.to_string()),
        to: args.to.map(|day| day.to_string()),
        days: WEEK,
        top: args.top,
    };
    let ranked = Catalog::connect(global).await?.rank(request).await?;
    if ranked.papers.is_empty() || args.to.is_none() {
        ranked.advise();
    }
    let value = json!({"from": ranked.from, "to": ranked.to, "papers": ranked.papers});
    Ok(show::either(global, &value, || {
        show::papers::picks(&ranked.papers, true)
    })?)
}

pub struct Ranked {
    pub from: String,
    pub to: String,
    pub papers: Vec<Pick>,
    newest_listing: Option<String>,
}

impl Catalog {
    pub(super) async fn rank(&mut self, request: RankRequest) -> Result<Ranked> {
        let floors = tier_floors()?;
        let Ranking {
            from,
            to,
            newest_listing,
            papers,
        } = reply(self.papers.rank(request).await)?;
        let papers = papers.into_iter().map(|ranked| Pick {
            paper: ranked.paper.unwrap_or_default(),
            score: (f64::from(ranked.score) * 1e6).round() / 1e6,
            tier: Tier::of(ranked.score, floors),
            reason: ranked.reason,
            interest: None,
        });
        Ok(Ranked {
            from,
            to,
            papers: papers.collect(),
            newest_listing,
        })
    }
}

impl Ranked {
    /// Says what to do if the store is empty or old, or the window is empty.
    pub fn advise(&self) {
        const REMEDY: &str = "`outrider papers refresh --wait` fetches the last week from arXiv, and `outrider papers import FILE` loads a file.";
        let recently = days_before(day_of(Timestamp::now()), LONGEST_USUAL_GAP).to_string();
        show::note(&match &self.newest_listing {
            None => format!("The store has no dated paper yet. {REMEDY}"),
            Some(newest) if self.papers.is_empty() => format!(
                "No paper from {} to {} matches. The newest stored listing is of {newest}. {REMEDY}",
                self.from, self.to
            ),
            Some(newest) if *newest < recently => {
                format!("The newest stored listing is of {newest}. {REMEDY}")
            }
            Some(_) => return,
        });
    }
}
