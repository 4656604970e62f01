//! A run's way to arXiv, GitHub and Hugging Face, and the licence scans that take it.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use outrider_fetch::{BoxFuture, Fetcher, Pace};
use outrider_licence::{Finding, Hubs, Scanner, class_of_text};
use outrider_orientation::Overview;
use outrider_proto::bad_input;
use outrider_proto::store::{ArxivTurns, Turn};
use url::Url;

use super::candidate::Candidate;
use crate::blocking;
use crate::halt::Halt;
use crate::pipeline::{Base, Run, history_of};

const SCANS_AT_ONCE: usize = 8;

pub struct Outside {
    pub arxiv: Url,
    pub fetcher: Fetcher,
    pub scanner: Scanner,
    pub overview: Overview,
}

/// The fleet's one limiter, as the fetcher sees it.
struct Shared<T>(T);

impl Pace for Shared<ArxivTurns> {
    fn take_turn(&self) -> BoxFuture<'_, Result<Box<dyn outrider_fetch::Turn>, String>> {
        Box::pin(async {
            let turn = self.0.take().await.map_err(|error| format!("{error:#}"))?;
            Ok(Box::new(Shared(turn)) as _)
        })
    }
}

impl outrider_fetch::Turn for Shared<Turn> {
    fn give_back(self: Box<Self>, back_off: Option<Duration>) -> BoxFuture<'static, ()> {
        Box::pin(self.0.finish(back_off))
    }
}

impl Outside {
    pub async fn of<'r>(run: &'r Run<'_>, base: &Base) -> Result<&'r Self, Halt> {
        run.outside.get_or_try_init(|| Self::open(run, base)).await
    }

    async fn open(run: &Run<'_>, base: &Base) -> Result<Self, Halt> {
        let arxiv = outrider_arxiv::Settings::from_env()
            .map_err(|bad| bad_input!("{bad}"))?
            .url;
        let mut hubs = Hubs::from_env().map_err(|bad| bad_input!("{bad:#}"))?;
        // A token for an Enterprise server must not go to github.com.
        if let Some(repo) = run.remote.hosted()
            && repo.api_url().origin() == hubs.github_api().origin()
        {
            hubs = hubs.with_github_token(repo.git_token().await?);
        }
        let pace = Arc::new(Shared(run.worker.store.arxiv_turns.clone()));
        // The export host redirects there, and only a trusted base is reached through a proxy.
        let main_site = "https://arxiv.org".parse().expect("a valid constant");
        let main_site = outrider_fetch::is_arxiv(&arxiv).then_some(main_site);
        let bases = hubs.bases().into_iter().chain(main_site).collect();
        let fetcher = Fetcher::new(bases).paced(arxiv.clone(), pace);

        let git_dir = history_of(run, base).await?.git_dir().to_owned();
        let commit = base.start.clone();
        let overview = blocking(move || outrider_orientation::overview(&git_dir, &commit)).await;
        let overview = overview.map_err(anyhow::Error::from)?;
        Ok(Self {
            scanner: Scanner::new(fetcher.clone(), hubs, class_of_text(&overview.licence)),
            arxiv,
            fetcher,
            overview,
        })
    }
}

/// Gives each candidate a licence, and the links that the scan found.
pub async fn scan_quickly(
    run: &Run<'_>,
    base: &Base,
    candidates: &mut [Candidate],
) -> Result<(), Halt> {
    if candidates.is_empty() {
        return Ok(());
    }
    let (scanner, target) = (&Outside::of(run, base).await?.scanner, &run.remote.slug());
    let scans = candidates.iter_mut().map(|candidate| async move {
        let scan = scanner.scan(&candidate.paper, &candidate.links).await;
        candidate.add_links(scan.links().cloned(), target);
        candidate.licence = Some(scan);
    });
    let scans = futures::stream::iter(scans.collect::<Vec<_>>());
    scans.for_each_concurrent(SCANS_AT_ONCE, |scan| scan).await;
    Ok(())
}

pub async fn scan_brief(run: &Run<'_>, base: &Base) -> Result<Vec<Finding>, Halt> {
    let scanner = &Outside::of(run, base).await?.scanner;
    Ok(scanner
        .scan_brief(&run.inputs.lead_content, &run.remote.slug())
        .await)
}
