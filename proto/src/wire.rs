//! The run record as the API shows it.

use crate::inputs::BRIEF;
use crate::record::{CostBasis, RunRecord, State};
use crate::store::Event;
use crate::text::{first_line, one_line};
use crate::v1;

impl From<RunRecord> for v1::Run {
    fn from(record: RunRecord) -> Self {
        let spend = record.spend;
        let brief = record.inputs.get(BRIEF).map_or("", String::as_str);
        let discovery = record.discovery.as_ref();
        let picked = discovery.and_then(|discovery| discovery.picked.as_ref());
        let subject = picked.map_or(first_line(brief), |picked| &picked.title);
        let stages = record.stages.into_iter().map(|stage| v1::Stage {
            name: stage.name,
            attempt: stage.attempt,
            started_at: stage.started_at.to_string(),
            finished_at: stage.finished_at.map(|at| at.to_string()),
        });
        let artifacts = record.artifacts.into_iter();
        let priced = spend.basis != CostBasis::Unavailable;
        let mut run = Self {
            run_id: record.id.to_string(),
            repo: record.target.to_string(),
            subject: one_line(subject, 100),
            arxiv: picked.map(|picked| picked.id.to_string()),
            tier: picked.map(|picked| picked.tier.to_string()),
            candidates_considered: discovery.map(|discovery| discovery.considered),
            selection_rejected: discovery.map(|discovery| discovery.rejected),
            state: <&str>::from(&record.state).into(),
            attempt: record.attempt,
            cancel_requested: record.cancel_requested,
            created_at: record.created_at.to_string(),
            stages: stages.collect(),
            artifacts: artifacts
                .map(|(name, stored)| v1::Artifact {
                    name,
                    bytes: stored.bytes,
                })
                .collect(),
            cost_usd: priced.then(|| (spend.cost_usd * 1e4).round() / 1e4),
            cost_basis: spend.basis.to_string(),
            model_calls: spend.calls,
            input_tokens: spend.input_tokens,
            output_tokens: spend.output_tokens,
            cache_read_tokens: spend.cache_read_tokens,
            cache_write_tokens: spend.cache_write_tokens,
            model: spend.model,
            key_source: spend.key_source,
            ..Self::default()
        };
        match record.state {
            State::Queued { reason } => run.reason = reason,
            State::Running { .. } => {}
            State::Finished { at, outcome } => {
                run.finished_at = Some(at.to_string());
                run.status = Some(outcome.status.to_string());
                run.exit_code = Some(outcome.exit_code());
                run.reason = Some(outcome.reason);
                run.next_step = Some(outcome.next_step);
                (run.branch, run.commit) = outcome.branch.map(|b| (b.name, b.commit)).unzip();
                (run.pr_number, run.pr_url) = outcome.pull.map(|l| (l.number, l.url)).unzip();
                (run.issue_number, run.issue_url) =
                    outcome.issue.map(|l| (l.number, l.url)).unzip();
                run.pr_text_file = outcome.pr_text_file;
                let checks = outcome.checks.into_iter().map(|check| v1::Check {
                    gate: check.gate,
                    verdict: check.verdict,
                    summary: check.summary,
                    findings: check.findings,
                });
                run.checks = checks.collect();
            }
        }
        run
    }
}

impl From<(u64, Event)> for v1::Event {
    fn from((sequence, event): (u64, Event)) -> Self {
        Self {
            sequence,
            at: event.at.to_string(),
            kind: event.kind.to_string(),
            text: event.text,
        }
    }
}
