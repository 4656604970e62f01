//! Answers the selecting agent's tool calls. They only read, and each kind is rationed.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::StreamExt;
use outrider_full_text::{FullText, Missing};
use outrider_orientation::untrusted;
use outrider_paper::ArxivId;
use outrider_proto::bad_input;
use outrider_proto::text::{cut, one_line};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::mpsc;

use super::{Answer, Verdict, prompt};
use crate::agent::tools::Call;
use crate::discovery::candidate::Candidate;
use crate::discovery::outside::Outside;
use crate::discovery::pool::{self, Past, Pool};
use crate::discovery::reading;
use crate::discovery::source::Source;
use crate::halt::Halt;
use crate::pipeline::{Base, Run, history_of};

const DEFINITIONS: &str = include_str!("../../../templates/select.tools.json");
const MAX_CALLS: usize = 100;
/// An agent's client may give up on a call after a minute.
const LONGEST_CALL: Duration = Duration::from_secs(45);
const MAX_WIDENINGS: usize = 3;
const HITS: usize = 5;
/// Each costs arXiv a few requests, of the one in three seconds that the whole fleet has.
const MAX_PAPERS_OPENED: usize = 8;
const PART_CHARS: usize = 30_000;
const MAX_QUERY_CHARS: usize = 200;

#[derive(Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "snake_case")]
enum Tool {
    WidenPool { query: String },
    SearchPapers { query: String },
    LookUpPaper { id: ArxivId },
    ReadPaper { id: ArxivId, part: Option<usize> },
    ReadIssue { number: u64 },
    Imports { path: String },
}

/// On disk beside the session's receipt, whose answer may name an added candidate.
#[derive(Default, Serialize, Deserialize)]
struct Findings {
    added: Vec<Candidate>,
    queries: Vec<String>,
    opened: Vec<ArxivId>,
}

pub struct Desk<'a> {
    run: &'a Run<'a>,
    base: &'a Base,
    pub pool: &'a Pool,
    pub past: Past,
    source: Source<'a>,
    findings: Mutex<Findings>,
    memo: PathBuf,
    /// Failures too, so that arXiv is asked once for each paper.
    texts: tokio::sync::Mutex<HashMap<ArxivId, Result<FullText, Missing>>>,
    /// Held while the pool is widened, since that numbers the new candidates.
    widening: tokio::sync::Mutex<()>,
}

impl<'a> Desk<'a> {
    pub async fn open(run: &'a Run<'a>, base: &'a Base, pool: &'a Pool) -> Result<Self, Halt> {
        let memo = run.workspace.scratch("widened-pool.json")?;
        let earlier = serde_json::from_slice(&fs::read(&memo).unwrap_or_default());
        Ok(Self {
            past: run.claim.unless_interrupted(Past::read(run, base)).await?,
            source: Source::open(run).await?,
            findings: Mutex::new(earlier.unwrap_or_default()),
            run,
            base,
            pool,
            memo,
            texts: Default::default(),
            widening: Default::default(),
        })
    }

    pub fn has_a_choice(&self) -> bool {
        self.pool.candidates.len() > 1
    }

    fn lock(&self) -> MutexGuard<'_, Findings> {
        self.findings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The pool with what was added to it, and the queries that added it.
    pub fn findings(&self) -> (Vec<Candidate>, Vec<String>) {
        let Findings { added, queries, .. } = &*self.lock();
        ([&self.pool.candidates[..], added].concat(), queries.clone())
    }

    pub fn definitions(&self) -> Value {
        let mut all: Vec<Value> = serde_json::from_str(DEFINITIONS).expect("a valid constant");
        all.retain(|tool| match tool["name"].as_str() {
            Some("widen_pool" | "search_papers" | "look_up_paper") => self.has_a_choice(),
            Some("read_issue") => self.run.remote.hosted().is_some(),
            _ => true,
        });
        all.into()
    }

    pub async fn serve(&self, mut calls: mpsc::Receiver<Call>) -> ! {
        let calls = futures::stream::poll_fn(|context| calls.poll_recv(context));
        let take = |(count, call)| self.take(call, count < MAX_CALLS);
        calls.enumerate().for_each_concurrent(None, take).await;
        std::future::pending().await
    }

    /// Slow work goes on after its reply, so that the next try finds it done.
    async fn take(&self, Call { request, reply }: Call, is_allowed: bool) {
        let mut work = Box::pin(async {
            match Tool::deserialize(&request) {
                _ if !is_allowed => Err(format!("A session has {MAX_CALLS} calls.")),
                Err(error) => Err(one_line(&error.to_string(), 300)),
                Ok(tool) => self.answer(tool).await.map_err(Halt::into_reason),
            }
        });
        let Ok(said) = tokio::time::timeout(LONGEST_CALL, &mut work).await else {
            reply
                .send(Err("It is still being fetched. Ask again.".into()))
                .ok();
            return drop(work.await);
        };
        let clean = |text: String| self.run.claim.without_secret_lines(&text);
        let said = said.map(|text| untrusted::wrap(&clean(text), "tool"));
        reply.send(said.map_err(clean)).ok();
    }

    async fn answer(&self, tool: Tool) -> Result<String, Halt> {
        match tool {
            Tool::WidenPool { query } => self.widen(one_line(&query, MAX_QUERY_CHARS)).await,
            Tool::SearchPapers { query } => {
                let hits = self
                    .source
                    .search(&one_line(&query, MAX_QUERY_CHARS), 2 * HITS)
                    .await?;
                let lines = hits.iter().map(|Candidate { paper, .. }| {
                    format!(
                        "{} {}\n{}\n\n",
                        paper.id,
                        paper.title,
                        cut(&paper.r#abstract, 200)
                    )
                });
                Ok(format!(
                    "{}{} papers found.",
                    lines.collect::<String>(),
                    hits.len()
                ))
            }
            Tool::LookUpPaper { id } => {
                let paper = self.open_paper(&id).await?.paper;
                Ok([paper.title, paper.r#abstract, paper.comments].join("\n\n"))
            }
            Tool::ReadPaper { id, part } => self.read_paper(&id, part.unwrap_or(1).max(1)).await,
            Tool::ReadIssue { number } => match self.run.remote.hosted() {
                Some(repo) => Ok(cut(&repo.discussion_of(number).await?, PART_CHARS).into()),
                None => Err(bad_input!("This repository has no Issues.").into()),
            },
            Tool::Imports { path } => {
                let history = history_of(self.run, self.base).await?;
                history.imports_around(&self.base.start, &path).await
            }
        }
    }

    async fn widen(&self, query: String) -> Result<String, Halt> {
        let _alone = self.widening.lock().await;
        let (known, queries) = self.findings();
        if queries.len() >= MAX_WIDENINGS || !self.has_a_choice() {
            return Err(bad_input!("The pool cannot be widened any more.").into());
        }
        let mut hits = self.source.search(&query, 4 * HITS).await?;
        hits.retain(|hit| {
            let is_it = |known: &Candidate| {
                known.paper.id == hit.paper.id || known.family.contains(&hit.paper.id)
            };
            !known.iter().any(is_it)
        });
        hits.truncate(HITS);
        let (added, _) = pool::admit(self.run, self.base, &self.past, hits).await?;
        let listed = prompt::listed(&added, known.len(), false);
        let said = format!("{} papers were added.\n\n{listed}", added.len());
        let mut findings = self.lock();
        findings.added.extend(added);
        findings.queries.push(self.run.claim.showable(&query));
        fs::write(&self.memo, serde_json::json!(*findings).to_string())?;
        Ok(said)
    }

    async fn open_paper(&self, id: &ArxivId) -> Result<Candidate, Halt> {
        {
            let opened = &mut self.lock().opened;
            if !opened.contains(id) {
                if opened.len() >= MAX_PAPERS_OPENED {
                    return Err(bad_input!("A session may open {MAX_PAPERS_OPENED} papers.").into());
                }
                opened.push(id.clone());
            }
        }
        let known = self
            .findings()
            .0
            .into_iter()
            .find(|one| one.paper.id == *id);
        let found = match known {
            Some(known) => Some(known),
            None => self.source.look_up(id).await?,
        };
        Ok(found.ok_or_else(|| bad_input!("arXiv has no paper {id}."))?)
    }

    async fn read_paper(&self, id: &ArxivId, part: usize) -> Result<String, Halt> {
        let paper = self.open_paper(id).await?.paper;
        let mut texts = self.texts.lock().await;
        if !texts.contains_key(id) {
            let outside = Outside::of(self.run, self.base).await?;
            texts.insert(
                id.clone(),
                reading::full_text(self.run, outside, &paper).await,
            );
        }
        let text = match &texts[id] {
            Ok(full) => &full.text,
            Err(missing) => {
                return Ok(format!(
                    "Only the abstract can be had: {missing}\n\n{}",
                    paper.r#abstract
                ));
            }
        };
        let parts = text.chars().count().div_ceil(PART_CHARS);
        let shown = text
            .chars()
            .skip(PART_CHARS.saturating_mul(part - 1))
            .take(PART_CHARS);
        Ok(format!(
            "Part {part} of {parts}.\n\n{}",
            shown.collect::<String>()
        ))
    }

    /// The paper that the agent chose from outside the pool, if it exists and is new here.
    pub async fn outsider(&self, answer: &Answer) -> Result<Result<Candidate, Verdict>, Halt> {
        let rejected = |why: &str| {
            let why = format!("The agent chose a paper outside the pool, and {why}.");
            Ok(Err(Verdict::Rejected { why }))
        };
        let id = answer.external_arxiv_id.parse().ok();
        let Some(id) = id.filter(|_| !answer.external_title.is_empty()) else {
            return rejected("did not give its id and title");
        };
        let found = self.source.look_up(&id).await?;
        let Some(mut candidate) = found.filter(|found| !found.paper.withdrawn) else {
            return rejected("arXiv has no such paper");
        };
        candidate.reason = "The selection found it outside the ranked pool.".into();
        let prior = &self.past.prior;
        match prior.issue_for(&candidate.paper, &candidate.links) {
            Some(issue) => Ok(Err(Verdict::OutsideAndKnown {
                issue_url: issue.url.clone(),
            })),
            None if prior.pull_for(&candidate.paper).is_some() => rejected("it has had a PR"),
            None => Ok(Ok(candidate)),
        }
    }
}
