//! `papers`. Digests and lists are ranked when they are asked for, so none is ever out of date.

use std::collections::HashSet;
use std::process::ExitCode;

use anyhow::Result;
use outrider_proto::v1::{Interest, InterestRequest, ListInterestsRequest, RankRequest};
use serde_json::json;

use super::{Catalog, WEEK, import, refresh};
use crate::args::{Global, PapersCommand, Period};
use crate::client::reply;
use crate::show;
use crate::show::papers::Section;

pub async fn papers(command: PapersCommand, global: &Global) -> Result<ExitCode> {
    match command {
        PapersCommand::Import { file } => return import::import(&file, global).await,
        PapersCommand::Refresh(args) => return refresh::refresh(args, global).await,
        PapersCommand::RefreshStatus { task } => return refresh::status(task, global).await,
        PapersCommand::Digest {
            limit,
            period,
            full,
        } => {
            let count = |interest: &Interest| match period {
                Period::All => limit,
                _ => limit.min(interest.daily_count * days(period)),
            };
            let sections = sections(None, days(period), count, global).await?;
            let text = || show::papers::sections(&sections, full);
            show::either(global, &json!({"interests": sections}), text)?;
        }
        PapersCommand::List {
            only,
            limit,
            period,
            full,
            ..
        } => {
            let sections = sections(only.interest, days(period), |_| limit, global).await?;
            let mut papers = Vec::new();
            for mut section in sections {
                section
                    .papers
                    .iter_mut()
                    .for_each(|pick| pick.interest = Some(section.name.clone()));
                papers.append(&mut section.papers);
            }
            papers.sort_by(|a, b| b.score.total_cmp(&a.score));
            let mut seen = HashSet::new();
            papers.retain(|pick| seen.insert(pick.paper.id.clone()));
            papers.truncate(limit as usize);
            show::either(global, &json!({"papers": papers}), || {
                show::papers::picks(&papers, full)
            })?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn days(period: Period) -> u32 {
    match period {
        Period::Today => 1,
        Period::Week => WEEK,
        Period::All => 0,
    }
}

async fn sections(
    only: Option<String>,
    days: u32,
    count: impl Fn(&Interest) -> u32,
    global: &Global,
) -> Result<Vec<Section>> {
    let mut catalog = Catalog::connect(global).await?;
    let interests = catalog.chosen(only).await?;
    if interests.is_empty() {
        show::note(
            "There is no active interest. Make one with `outrider interests create` or `outrider interests from-repo .`",
        );
    }
    catalog.sections(interests, days, count).await
}

impl Catalog {
    /// The interest that is named, or all that are active.
    pub(super) async fn chosen(&mut self, named: Option<String>) -> Result<Vec<Interest>> {
        if let Some(interest) = named {
            return Ok(vec![reply(
                self.interests.get(InterestRequest { interest }).await,
            )?]);
        }
        let all = reply(self.interests.list(ListInterestsRequest {}).await)?.interests;
        Ok(all.into_iter().filter(|interest| interest.active).collect())
    }

    pub(super) async fn sections(
        &mut self,
        interests: Vec<Interest>,
        days: u32,
        count: impl Fn(&Interest) -> u32,
    ) -> Result<Vec<Section>> {
        let mut sections = Vec::new();
        for interest in interests {
            let request = RankRequest {
                interest: interest.id.clone(),
                days,
                top: count(&interest),
                ..RankRequest::default()
            };
            let ranked = self.rank(request).await?;
            if sections.is_empty() {
                ranked.advise();
            }
            sections.push(Section {
                id: interest.id,
                name: interest.name,
                from: Some(ranked.from).filter(|_| days > 0),
                to: ranked.to,
                papers: ranked.papers,
            });
        }
        Ok(sections)
    }
}
