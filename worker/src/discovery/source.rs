//! Where a run's papers come from: the paper store, or a Remyx engine that knows the interest.

use std::time::Duration;

use outrider_paper::{ArxivId, Paper, Ranked, Taste, Window};
use outrider_profile::Profile;
use outrider_proto::bad_input;
use outrider_proto::inputs::Lookback;
use outrider_proto::store::{self, Catalog, Coverage, EventKind};
use outrider_proto::text::{cut, one_line};
use outrider_remyx::Engine;
use serde::{Deserialize, Serialize};

use super::candidate::Candidate;
use super::prior::Prior;
use super::waiting::{USUAL_WAIT, for_catalog};
use crate::halt::Halt;
use crate::pipeline::Run;

const MAX_CONTEXT_CHARS: usize = 8000;
const MAX_HISTORY_LINES: usize = 30;
/// What arXiv answers in one request.
const MAX_CITED_LOOKUPS: usize = 200;

/// The interest as the agents are told it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Interest {
    pub name: String,
    pub context: String,
    /// What the team has shipped, a line for each chain of experiments.
    pub history: Vec<String>,
}

pub struct Source<'a> {
    run: &'a Run<'a>,
    catalog: &'a Catalog,
    floors: [f32; 3],
    scope: Scope,
}

enum Scope {
    Derived,
    Stored(Box<store::Interest>),
    Engine(Box<Engine>, String),
}

impl From<outrider_remyx::Error> for Halt {
    fn from(error: outrider_remyx::Error) -> Self {
        match error {
            outrider_remyx::Error::Outage(_) => Self::unavailable_for(USUAL_WAIT, error),
            _ => bad_input!("{error}").into(),
        }
    }
}

impl<'a> Source<'a> {
    pub async fn open(run: &'a Run<'a>) -> Result<Self, Halt> {
        let scope = match &run.inputs.interest_id {
            None => Scope::Derived,
            Some(id) => match run
                .worker
                .store
                .interests
                .find(id)
                .await
                .map_err(Halt::unavailable)?
            {
                Some(stored) => Scope::Stored(stored.into()),
                None => {
                    let engine = run.claim.keys.clone()?.remyx_engine()?.ok_or_else(|| {
                        bad_input!(
                            "There is no interest `{}`. See `outrider interests list`, or set REMYX_API_KEY if it is on a Remyx engine.",
                            one_line(id, 80)
                        )
                    })?;
                    Scope::Engine(engine.into(), id.clone())
                }
            },
        };
        Ok(Self {
            run,
            catalog: &run.worker.store.catalog,
            floors: store::tier_floors()?,
            scope,
        })
    }

    pub async fn interest(&self, profile: &Profile) -> Result<Interest, Halt> {
        let mut history: Vec<_> = profile.history().iter().map(ToString::to_string).collect();
        let (name, context) = match &self.scope {
            Scope::Derived => ("Derived from the repository".into(), profile.summary()),
            Scope::Stored(stored) => (stored.name.clone(), stored.context.clone()),
            Scope::Engine(engine, id) => {
                let theirs = engine.interest(id).await.unwrap_or_else(|error| {
                    self.run
                        .claim
                        .note(&format!("The interest's text is missing: {error}"));
                    Default::default()
                });
                history.splice(..0, theirs.experiment_history.lines().map(String::from));
                (theirs.name, theirs.context)
            }
        };
        let clean = |text: &str| self.run.claim.without_secret_lines(text);
        let history = history.iter().take(MAX_HISTORY_LINES);
        Ok(Interest {
            name: one_line(&clean(&name), 150),
            context: cut(&clean(&context), MAX_CONTEXT_CHARS).into(),
            history: history.map(|line| one_line(&clean(line), 400)).collect(),
        })
    }

    /// The most relevant papers of the `lookback`.
    pub async fn ranked(&self, profile: &Profile, prior: &Prior) -> Result<Vec<Candidate>, Halt> {
        let (inputs, (merged, closed)) = (&self.run.inputs, prior.direction());
        let taste = match &self.scope {
            Scope::Engine(engine, id) => {
                let period = inputs.lookback.to_string();
                let pool = engine
                    .recommended(id, &period, inputs.candidate_pool.0)
                    .await?;
                return Ok(pool.into_iter().map(|one| self.of_engine(one)).collect());
            }
            Scope::Derived => Taste {
                context: String::new(),
                merged,
                closed,
            },
            Scope::Stored(stored) => {
                let interests = &self.run.worker.store.interests;
                let noted = interests.note_direction(stored.id, &merged, &closed).await;
                noted.map_err(Halt::unavailable)?;
                let noted = interests.find(&stored.id.to_string()).await;
                noted
                    .map_err(Halt::unavailable)?
                    .as_ref()
                    .unwrap_or(stored)
                    .taste()
            }
        };
        let window = self.window().await?;
        let known = taste
            .merged
            .iter()
            .chain(&taste.closed)
            .cloned()
            .chain(profile.cited());
        let known: Vec<_> = known.take(MAX_CITED_LOOKUPS).collect();
        if let Err(error) = self.catalog.resolve(&known).await {
            self.run.claim.note(&format!(
                "Ranking without some cited papers' abstracts. {error:#}"
            ));
        }
        let profile = serde_json::json!(profile).to_string();
        let ranked = self
            .catalog
            .rank(&profile, &taste, window, inputs.candidate_pool.0)
            .await;
        let ranked = for_catalog(self.run, ranked).await?.into_iter();
        Ok(ranked.map(|one| self.candidate(one, "")).collect())
    }

    /// Waits for a harvest that is under way. A store that cannot be made fresh puts the run off.
    async fn window(&self) -> Result<Window, Halt> {
        let days = match self.run.inputs.lookback {
            Lookback::Today => 1,
            Lookback::Week => 7,
            Lookback::Month => 30,
        };
        let mut shown = String::new();
        loop {
            match for_catalog(self.run, self.catalog.cover(days).await).await? {
                Coverage::Ready(window) => return Ok(window),
                Coverage::Harvesting { progress } if progress != shown => {
                    self.run.claim.say(EventKind::Action, &progress);
                    shown = progress;
                }
                Coverage::Harvesting { .. } => {}
                Coverage::Stale {
                    reason,
                    retry_after,
                } => {
                    return Err(Halt::Unavailable {
                        reason,
                        wait: Some(retry_after),
                    });
                }
            }
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    }

    pub async fn search(&self, text: &str, limit: usize) -> Result<Vec<Candidate>, Halt> {
        if let Scope::Engine(engine, _) = &self.scope {
            let hits = engine.search(text, limit).await?;
            return Ok(hits.into_iter().map(|hit| self.of_engine(hit)).collect());
        }
        self.window().await?;
        let hits = for_catalog(self.run, self.catalog.search(text, limit).await).await?;
        let reason = format!("A search for \"{text}\" found it.");
        Ok(hits
            .into_iter()
            .map(|paper| self.unranked(paper, &reason))
            .collect())
    }

    /// `None` if arXiv does not know it.
    pub async fn look_up(&self, id: &ArxivId) -> Result<Option<Candidate>, Halt> {
        if let Scope::Engine(engine, _) = &self.scope
            && let Ok(Some(asset)) = engine.asset(id).await
        {
            return Ok(Some(self.of_engine(asset)));
        }
        let found = self.catalog.resolve(std::slice::from_ref(id)).await;
        let found = for_catalog(self.run, found).await?.pop();
        Ok(found.map(|paper| self.unranked(paper, "It was named by its id.")))
    }

    fn unranked(&self, paper: Paper, reason: &str) -> Candidate {
        let (relevance, reason) = (Ranked::NOMINAL, reason.into());
        self.candidate(
            Ranked {
                paper,
                relevance,
                reason,
            },
            "",
        )
    }

    fn of_engine(&self, theirs: outrider_remyx::Candidate) -> Candidate {
        let links: Vec<_> = [theirs.code_url, theirs.model_url]
            .into_iter()
            .flatten()
            .collect();
        let experiment = theirs.suggested_experiment;
        Candidate {
            experiment: experiment
                .map(|text| one_line(&self.run.claim.without_secret_lines(&text), 2000)),
            ..self.candidate(theirs.ranked, &links.join("\n"))
        }
    }

    fn candidate(&self, mut ranked: Ranked, more_links: &str) -> Candidate {
        let Ranked { paper, reason, .. } = &mut ranked;
        for text in [
            &mut paper.title,
            &mut paper.r#abstract,
            &mut paper.comments,
            reason,
        ] {
            *text = self.run.claim.without_secret_lines(text);
        }
        Candidate::new(ranked, more_links, &self.run.remote.slug(), self.floors)
    }
}
