//! The paper catalog: the store's index, the harvest that fills it, and the answers that come from both.

mod arxiv;
mod harvest;
mod import;
mod interests_api;
mod library;
mod merge;
mod papers_api;
mod wire;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use futures::{Stream, StreamExt};
pub use interests_api::InterestsApi;
use outrider_arxiv::{Failure, Settings};
use outrider_paper::{ArxivId, Paper, Ranked, Taste, Window};
use outrider_profile::Profile;
use outrider_proto::bad_input;
use outrider_proto::store::{Asked, Question, Store};
pub use papers_api::PapersApi;
use serde_json::{Value, to_value};
use tokio::sync::Mutex;

use self::arxiv::Arxiv;
use self::harvest::Harvester;
use self::library::Library;

const MAX_RESULTS: usize = 1_000;
const IDS_PER_LOOK_UP: usize = 200;

pub struct Catalog {
    store: Store,
    library: Library,
    arxiv: Arxiv,
    harvester: Harvester,
    looking_up: Mutex<()>,
}

impl Catalog {
    /// Nothing is opened until it is needed. `cache` is the folder for the index.
    pub fn new(store: &Store, settings: Settings, cache: PathBuf) -> Arc<Self> {
        let library = Library::new(store.papers.clone(), cache);
        let arxiv = Arxiv::new(store.arxiv_turns.clone(), settings);
        Arc::new(Self {
            harvester: Harvester::new(store.clone(), library.clone(), arxiv.clone()),
            store: store.clone(),
            library,
            arxiv,
            looking_up: Mutex::default(),
        })
    }

    /// Answers workers, and harvests when that is wanted.
    pub async fn serve(
        self: &Arc<Self>,
        mut questions: impl Stream<Item = Asked> + Unpin,
    ) -> Result<()> {
        let answering = async {
            while let Some(asked) = questions.next().await {
                let catalog = self.clone();
                tokio::spawn(
                    async move { asked.answer(|question| catalog.answer(question)).await },
                );
            }
            Err(anyhow::anyhow!("NATS closed the connection"))
        };
        tokio::select! {
            closed = answering => closed,
            never = self.harvester.serve() => never,
        }
    }

    async fn answer(&self, question: Question) -> Result<Value> {
        Ok(match question {
            Question::Cover { days } => to_value(self.harvester.cover(days).await?),
            Question::Rank {
                profile,
                taste,
                window,
                top,
            } => to_value(self.rank(&profile, taste, window, top).await?),
            Question::Search { text, limit } => {
                to_value(self.search(text, Vec::new(), limit).await?)
            }
            Question::Get(ids) => to_value(self.library.get(ids).await?),
            Question::Resolve(ids) => to_value(self.resolve(ids).await?),
        }?)
    }

    async fn rank(
        &self,
        profile: &str,
        taste: Taste,
        window: Window,
        top: usize,
    ) -> Result<Vec<Ranked>> {
        let (profile, top) = (read_profile(profile)?, top.min(MAX_RESULTS));
        self.library
            .read(move |index| index.rank(&profile, &taste, window, top))
            .await
    }

    async fn search(
        &self,
        text: String,
        categories: Vec<String>,
        limit: usize,
    ) -> Result<Vec<Paper>> {
        let limit = limit.min(MAX_RESULTS);
        match text.parse() {
            Ok(id) => self.library.get(vec![id]).await,
            Err(_) => {
                self.library
                    .read(move |index| index.search(&text, &categories, limit))
                    .await
            }
        }
    }

    async fn resolve(&self, ids: Vec<ArxivId>) -> Result<Vec<Paper>> {
        if !self.library.missing(ids.clone()).await?.is_empty() {
            // Runs that start together often want the same papers, and only the first need ask.
            let _alone = self.looking_up.lock().await;
            for batch in self
                .library
                .missing(ids.clone())
                .await?
                .chunks(IDS_PER_LOOK_UP)
            {
                self.look_up(batch.into())
                    .await
                    .context("cannot look up papers")?;
            }
        }
        self.library.get(ids).await
    }

    async fn look_up(&self, mut wanted: Vec<ArxivId>) -> Result<()> {
        while !wanted.is_empty() {
            match self.arxiv.look_up(&wanted).await {
                Ok(found) => {
                    let is_found = |id: &ArxivId| found.papers.iter().any(|paper| paper.id == *id);
                    wanted.retain(|id| !found.is_whole && !is_found(id));
                    self.library.store(found.papers).await?;
                }
                Err(error) => match error.downcast_ref() {
                    Some(Failure::BadId(bad)) => wanted.retain(|id| id != bad),
                    _ => return Err(error),
                },
            }
        }
        Ok(())
    }
}

/// No text is a profile that knows nothing.
fn read_profile(json: &str) -> Result<Profile> {
    if json.is_empty() {
        return Ok(Profile::default());
    }
    serde_json::from_str(json).map_err(|error| {
        bad_input!("The repository's profile cannot be read: {error}. Use the same Outrider on every machine.").into()
    })
}
