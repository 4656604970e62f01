//! The `outrider.v1.Papers` service.

use std::sync::Arc;

use jiff::Timestamp;
use outrider_arxiv::calendar::day_of;
use outrider_paper::{ArxivId, BadId};
use outrider_proto::store::Coverage;
use outrider_proto::text::one_line;
use outrider_proto::v1::{self, papers_server};
use tonic::{Request, Response, Status};

use super::harvest::{OFF, State};
use super::import::read_line;
use super::interests_api::{checked_context, find};
use super::wire::{categories, list, paper, task, window};
use super::{Catalog, MAX_RESULTS};
use crate::api::{Reply, failure};

const MAX_OFFSET: u32 = 1_000_000;

pub struct PapersApi(pub Arc<Catalog>);

#[tonic::async_trait]
impl papers_server::Papers for PapersApi {
    async fn import(&self, request: Request<v1::ImportRequest>) -> Reply<v1::ImportResponse> {
        let (mut papers, mut response) = (Vec::new(), v1::ImportResponse::default());
        let today = day_of(Timestamp::now());
        for (place, line) in (0..).zip(request.into_inner().lines) {
            match read_line(&line, today) {
                Ok(paper) => papers.push(paper),
                Err(problem) => drop(response.problems.insert(place, problem)),
            }
        }
        let newest = papers.iter().filter_map(|paper| paper.published).max();
        let counts = self.0.library.store(papers).await.map_err(failure)?;
        let note = |state: &mut State| state.newest_listing = state.newest_listing.max(newest);
        self.0.harvester.update(note).await.map_err(failure)?;
        Ok(Response::new(v1::ImportResponse {
            added: counts.added,
            updated: counts.updated,
            unchanged: counts.unchanged,
            ..response
        }))
    }

    async fn rank(&self, request: Request<v1::RankRequest>) -> Reply<v1::Ranking> {
        let request = request.into_inner();
        let interest = match request.interest.as_str() {
            "" => None,
            named => Some(find(&self.0.store, named).await?),
        };
        let mut taste = interest.as_ref().map(|one| one.taste()).unwrap_or_default();
        taste.context = format!(
            "{}\n\n{}",
            taste.context,
            checked_context(&request.context)?
        )
        .trim()
        .into();
        let newest = self
            .0
            .harvester
            .state()
            .await
            .map_err(failure)?
            .newest_listing;
        let window = window(&request, newest)?;
        let profile = Some(request.profile).filter(|profile| !profile.is_empty());
        let profile = profile.or_else(|| interest?.profile).unwrap_or_default();
        let ranked = self
            .0
            .rank(&profile, taste, window, request.top as usize)
            .await;
        let papers = ranked
            .map_err(failure)?
            .into_iter()
            .map(|ranked| v1::RankedPaper {
                paper: Some(paper(ranked.paper)),
                score: ranked.relevance,
                reason: ranked.reason,
            });
        Ok(Response::new(v1::Ranking {
            from: window.from.to_string(),
            to: window.to.to_string(),
            newest_listing: newest.map(|day| day.to_string()),
            papers: papers.collect(),
        }))
    }

    async fn search(&self, request: Request<v1::SearchRequest>) -> Reply<v1::PaperList> {
        let request = request.into_inner();
        let categories = categories(&request.categories);
        list(
            self.0
                .search(request.text, categories, request.limit as usize)
                .await,
        )
    }

    async fn list(&self, request: Request<v1::ListPapersRequest>) -> Reply<v1::PaperList> {
        let request = request.into_inner();
        if request.offset > MAX_OFFSET {
            let said = format!("The offset is over {MAX_OFFSET}. Narrow the list by category.");
            return Err(Status::invalid_argument(said));
        }
        let (offset, limit) = (
            request.offset as usize,
            MAX_RESULTS.min(request.limit as usize),
        );
        let categories = categories(&request.categories);
        list(
            self.0
                .library
                .read(move |index| index.list(&categories, offset, limit))
                .await,
        )
    }

    async fn get(&self, request: Request<v1::PaperRequest>) -> Reply<v1::Paper> {
        let id = request.get_ref().id.parse();
        let id: ArxivId = id.map_err(|bad: BadId| Status::invalid_argument(bad.to_string()))?;
        let found = self
            .0
            .library
            .get(vec![id.clone()])
            .await
            .map_err(failure)?
            .pop();
        found.map(|found| Response::new(paper(found))).ok_or_else(|| {
            Status::not_found(format!(
                "{id} is not in the paper store. `outrider papers refresh` fetches recent papers, and `outrider papers import` loads others."
            ))
        })
    }

    async fn stats(&self, _: Request<v1::StatsRequest>) -> Reply<v1::PaperStats> {
        let stats = self
            .0
            .library
            .read(|index| index.stats())
            .await
            .map_err(failure)?;
        let harvester = &self.0.harvester;
        let state = harvester.state().await.map_err(failure)?;
        let standing = harvester.standing(&state, 1).await.map_err(failure)?;
        let harvested = self.0.arxiv.settings.categories.iter().map(|category| {
            let covered = state.covered.get(category);
            v1::HarvestedCategory {
                category: category.to_string(),
                from: covered.map(|covered| covered.from.to_string()),
                checked_at: covered.map(|covered| format!("{:.0}", covered.checked_at)),
            }
        });
        Ok(Response::new(v1::PaperStats {
            papers: stats.papers,
            withdrawn: stats.withdrawn,
            by_category: stats.by_category,
            oldest: stats.first.map(|day| day.to_string()),
            newest: stats.last.map(|day| day.to_string()),
            harvested: harvested.collect(),
            stale: matches!(standing, Some(Coverage::Stale { .. })),
            harvest: match (standing, &state.setback) {
                (Some(Coverage::Stale { reason, .. }), _) => reason,
                _ if harvester.is_off() => format!("{OFF}."),
                _ if state.want.is_some() => state.progress(Timestamp::now()),
                (Some(_), _) => "The harvest is current.".into(),
                (None, Some(setback)) => format!("{} The next run tries again.", setback.reason),
                (None, None) => {
                    "A harvest is due. A paper run or `outrider papers refresh` starts it.".into()
                }
            },
        }))
    }

    async fn refresh(&self, request: Request<v1::RefreshRequest>) -> Reply<v1::RefreshTask> {
        let request = request.into_inner();
        if self.0.harvester.is_off() {
            let said = format!("{OFF}. Load papers with `outrider papers import`.");
            return Err(Status::failed_precondition(said));
        }
        if request.lift_pause {
            self.0
                .store
                .arxiv_turns
                .lift_pause()
                .await
                .map_err(failure)?;
        }
        let started = self
            .0
            .harvester
            .refresh(request.days, request.only_missing)
            .await;
        Ok(task(started.map_err(failure)?, &State::default()))
    }

    async fn get_refresh(
        &self,
        request: Request<v1::RefreshTaskRequest>,
    ) -> Reply<v1::RefreshTask> {
        let state = self.0.harvester.state().await.map_err(failure)?;
        let id = request.get_ref().task_id.trim().to_lowercase();
        match state.tasks.iter().rfind(|task| task.id.starts_with(&id)) {
            Some(found) => Ok(task(found.clone(), &state)),
            None => Err(Status::not_found(format!(
                "There is no {}. `outrider papers refresh` starts one.",
                format!("refresh `{}`", one_line(&id, 40)).trim_end_matches(" ``")
            ))),
        }
    }
}
