//! One read-only session picks the paper, decides whether it can be a PR, and freezes the plan.
//!
//! Where there is only one candidate, the session is the preflight alone, and its failure stops nothing.

mod answer;
mod prompt;
mod sites;
mod tools;
mod verdict;

use std::time::Duration;

use outrider_proto::inputs::Coverage;
use serde::{Deserialize, Serialize};
use serde_json::json;

pub use self::answer::Answer;
use self::sites::Site;
use self::tools::Desk;
pub(super) use self::verdict::Pick;
pub use self::verdict::Verdict;
use super::candidate::Candidate;
use super::pool::Pool;
use super::waiting;
use crate::agent::{self, Exploration, Role, SessionEnd, SessionFolder, Task};
use crate::halt::Halt;
use crate::pipeline::{Base, Run, check_out, history_of, secrets_in};
use crate::text::render;

pub const STAGE: &str = "select";
const RETRY: &str = "select-again";
const SCHEMA: &str = include_str!("../../../templates/select.schema.json");

#[derive(Debug, Serialize, Deserialize)]
pub struct Selection {
    pub verdict: Verdict,
    /// The paper that the run goes on with.
    pub pick: Option<Candidate>,
    pub answer: Answer,
    pub considered: usize,
    /// The searches by which the session widened the pool.
    pub queries: Vec<String>,
    pub rejected: Vec<Rejected>,
    pub sites: Vec<Site>,
    pub exploration: Option<Exploration>,
    pub is_under_explored: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Rejected {
    pub title: String,
    pub why: String,
}

pub async fn select(run: &Run<'_>, base: &Base, pool: &Pool) -> Result<Selection, Halt> {
    if !SessionFolder::of(run.workspace, STAGE).has_begun() {
        waiting::for_full_texts(run).await?;
    }
    let desk = Desk::open(run, base, pool).await?;
    let answered = ask(run, base, &desk).await?;
    let (candidates, queries) = desk.findings();
    let sessions = [STAGE, RETRY].map(|name| SessionFolder::of(run.workspace, name));
    let transcripts = sessions
        .iter()
        .filter(|one| one.has_begun())
        .map(SessionFolder::transcript);
    let mut selection = Selection {
        verdict: Verdict::Implement,
        pick: None,
        answer: Answer::default(),
        considered: candidates.len(),
        queries,
        rejected: Vec::new(),
        sites: Vec::new(),
        exploration: match run.inputs.selection_coverage {
            Coverage::Off => None,
            _ => Exploration::of(transcripts),
        },
        is_under_explored: false,
    };
    match answered {
        Ok(answer) => selection.answer = answer,
        Err(verdict) => {
            return Ok(Selection {
                verdict,
                ..selection
            });
        }
    }
    let has_call_site = selection.check_sites(run, base).await?;
    if desk.has_a_choice() {
        selection.note_rejections(&candidates);
        selection
            .judge(run, &desk, &candidates, has_call_site)
            .await?;
    } else {
        selection.answer.chosen_index = None;
        selection.pick = candidates.into_iter().next();
        if selection.answer.wants_an_issue() {
            selection.verdict = Verdict::Preflight;
        }
    }
    if !has_call_site {
        selection.answer.chosen_call_site = Default::default();
    }
    if let Some(pick) = &selection.pick {
        run.claim.note(&format!(
            "The paper is arXiv:{}, {}",
            pick.paper.id, pick.paper.title
        ));
    }
    Ok(selection)
}

/// The agent's answer, or the verdict for having none. A selection is tried twice.
async fn ask(run: &Run<'_>, base: &Base, desk: &Desk<'_>) -> Result<Result<Answer, Verdict>, Halt> {
    let first = session(run, base, desk, STAGE, (25, Duration::MAX), None).await?;
    let answered = read(run, desk, &first);
    let (limits, unread) = match (&answered, &first) {
        (
            _,
            SessionEnd::Failed {
                is_lasting: true, ..
            },
        ) => return Ok(answered),
        (Err(Verdict::Failed { reason, .. }), _) if !desk.has_a_choice() => {
            run.claim.note(&format!(
                "The preflight failed, so there is no plan. {reason}"
            ));
            return Ok(Ok(Answer::default()));
        }
        (Err(Verdict::Failed { .. }), SessionEnd::Finished { text, structured }) => {
            let said = structured
                .as_ref()
                .map_or(text.clone(), ToString::to_string);
            ((5, Duration::from_secs(180)), Some(said))
        }
        (Err(Verdict::Failed { .. }), _) => ((12, Duration::from_secs(600)), None),
        _ => return Ok(answered),
    };
    run.claim
        .note("The selection gave no usable answer, and is asked once more.");
    let second = session(run, base, desk, RETRY, limits, unread.as_deref()).await?;
    Ok(read(run, desk, &second))
}

async fn session(
    run: &Run<'_>,
    base: &Base,
    desk: &Desk<'_>,
    name: &str,
    (max_turns, time): (u32, Duration),
    unread: Option<&str>,
) -> Result<SessionEnd, Halt> {
    let (tools, calls) = agent::tools::serve(desk.definitions());
    let task = async {
        check_out(run, base, None).await?;
        let facts = prompt::facts(run, base, desk).await?;
        let facts = json!({"facts": facts, "max_turns": max_turns, "unread": unread});
        Ok(Task {
            prompt: run.claim.without_secret_lines(&render("select.md", &facts)),
            role: Role::Reader {
                schema: SCHEMA,
                max_turns,
                time,
                tools: Some(tools),
            },
        })
    };
    tokio::select! {
        end = agent::run(run, name, Box::pin(task)) => end,
        never = Box::pin(desk.serve(calls)) => never,
    }
}

fn read(run: &Run<'_>, desk: &Desk<'_>, end: &SessionEnd) -> Result<Answer, Verdict> {
    let unusable = || Verdict::Failed {
        reason: "The agent's answer was not in the form asked for, or named no candidate.".into(),
        next_step: "Read its log, then run again, or name a paper with --pin-arxiv.".into(),
    };
    let said = match end.clone() {
        SessionEnd::Failed {
            reason, next_step, ..
        } => {
            return Err(Verdict::Failed { reason, next_step });
        }
        SessionEnd::OverBudget => return Err(Verdict::OverBudget),
        SessionEnd::Finished { .. } => end.json().ok_or_else(unusable)?,
    };
    let secrets = secrets_in(&run.claim.scanner, "the selection", &strings_in(&said));
    if !secrets.is_empty() {
        return Err(Verdict::HoldsSecret { secrets });
    }
    let answer = Answer::read(said).ok_or_else(unusable)?;
    let places = -2..desk.findings().0.len() as i64;
    let names_a_place = answer
        .chosen_index
        .is_some_and(|index| places.contains(&index));
    (names_a_place || !desk.has_a_choice())
        .then_some(answer)
        .ok_or_else(unusable)
}

/// Every text in the value as it would be shown, since an escape can hide a key from the scan.
fn strings_in(value: &serde_json::Value) -> String {
    let joined = |parts: &mut dyn Iterator<Item = _>| parts.map(strings_in).collect();
    match value {
        serde_json::Value::String(text) => format!("{text}\n"),
        serde_json::Value::Array(items) => joined(&mut items.iter()),
        serde_json::Value::Object(fields) => joined(&mut fields.values()),
        _ => String::new(),
    }
}

impl Selection {
    /// Returns whether the call site is in the repository.
    async fn check_sites(&mut self, run: &Run<'_>, base: &Base) -> Result<bool, Halt> {
        let (answer, checkout) = (&self.answer, history_of(run, base).await?);
        let call_site = answer.chosen_call_site.replace(": ", ":");
        let call_sites = sites::check(&checkout, &base.start, &call_site).await;
        let cited = [
            &*answer.chosen_call_site,
            &answer.reasoning,
            &answer.verification_summary,
        ];
        self.sites = sites::check(&checkout, &base.start, &cited.join("\n")).await;
        Ok(call_sites.first().is_some_and(|site| site.is_found))
    }

    fn note_rejections(&mut self, candidates: &[Candidate]) {
        let rejections = std::mem::take(&mut self.answer.rejected);
        let others = (0..)
            .zip(candidates)
            .filter(|(index, _)| Some(*index) != self.answer.chosen_index);
        let rejected = others.filter_map(|(index, candidate)| {
            let rejection = rejections
                .iter()
                .find(|rejection| rejection.index == index)?;
            Some(Rejected {
                title: candidate.paper.title.clone(),
                why: rejection.why.0.clone(),
            })
        });
        self.rejected = rejected.collect();
    }

    async fn judge(
        &mut self,
        run: &Run<'_>,
        desk: &Desk<'_>,
        candidates: &[Candidate],
        has_call_site: bool,
    ) -> Result<(), Halt> {
        let answer = &self.answer;
        let chosen = match answer.chosen_index {
            Some(index @ 0..) => Ok(candidates[index as usize].clone()),
            Some(-2) => desk.outsider(answer).await?,
            _ => Err(Verdict::Rejected {
                why: format!("No candidate fits the code. {}", &*answer.reasoning),
            }),
        };
        let candidate = match chosen {
            Ok(candidate) => candidate,
            Err(verdict) => {
                self.verdict = verdict;
                return Ok(());
            }
        };
        let lines = self.exploration.map(|seen| seen.lines);
        let pick = Pick {
            answer,
            candidate: &candidate,
            is_outside_the_pool: answer.chosen_index == Some(-2),
            has_call_site,
            lines_seen: lines.filter(|_| run.inputs.selection_coverage == Coverage::Enforce),
            blocklist: &run.inputs.guardrails_blocklist,
        };
        self.is_under_explored = lines.is_some_and(|lines| lines < pick.lines_needed());
        self.verdict = pick.verdict();
        match &mut self.verdict {
            Verdict::Rejected { why } => {
                let title = candidate.paper.title;
                self.rejected.insert(
                    0,
                    Rejected {
                        title: title.clone(),
                        why: why.clone(),
                    },
                );
                *why = format!("The agent chose \"{title}\", and the choice does not stand. {why}");
            }
            _ => self.pick = Some(candidate),
        }
        Ok(())
    }
}
