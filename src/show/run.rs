//! A run, as people read it and as scripts do.

use console::style;
use jiff::Timestamp;
use outrider_proto::text::{cut, one_line, printable};
use outrider_proto::v1::{Event, Run};
use serde_json::Value;

use super::duration;

/// Present in the JSON even when they have no value.
const ALWAYS: [&str; 3] = ["status", "branch", "cost_usd"];

pub fn json(run: &Run) -> Value {
    let mut value = serde_json::json!(run);
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|name, value| !value.is_null() || ALWAYS.contains(&name.as_str()));
    }
    value
}

/// An unknown price is never shown as zero.
pub fn cost(run: &Run) -> String {
    match run.cost_usd {
        Some(usd) if run.cost_basis == "approximate" && usd > 0.0 => format!("about ${usd:.4}"),
        Some(usd) => format!("${usd:.4}"),
        None => format!("{} tokens", tokens(run)),
    }
}

fn tokens(run: &Run) -> u64 {
    run.input_tokens + run.output_tokens + run.cache_read_tokens + run.cache_write_tokens
}

fn seconds_between(start: &str, end: Option<&str>) -> f64 {
    let end = end
        .and_then(|end| end.parse().ok())
        .unwrap_or_else(Timestamp::now);
    start
        .parse()
        .map_or(0.0, |start| end.duration_since(start).as_secs_f64())
}

fn local_time(at: &str, format: &str) -> String {
    at.parse().map_or_else(
        |_| printable(at),
        |at: Timestamp| {
            at.to_zoned_datetime(jiff::tz::TimeZone::system())
                .strftime(format)
                .to_string()
        },
    )
}

fn row(label: &str, value: &str) -> String {
    format!(
        "  {} {}",
        style(format!("{label:<9}")).dim(),
        printable(value).replace('\n', "\n            ")
    )
}

/// The outcome, its reason, the link and the next step.
pub fn outcome(run: &Run) -> String {
    let status = printable(run.status.as_ref().unwrap_or(&run.state));
    let heading = match run.exit_code {
        Some(0) => style(status).green(),
        Some(_) => style(status).red(),
        None => style(status).cyan(),
    };
    let spend = (run.model_calls > 0).then(|| {
        let amount = match run.cost_usd {
            Some(_) => format!("{} for {} tokens", cost(run), tokens(run)),
            None => format!("{} at an unknown price", cost(run)),
        };
        format!(
            "{amount}, in {} calls to {}",
            run.model_calls,
            run.model.as_deref().unwrap_or("the model")
        )
    });
    let time = duration(seconds_between(&run.created_at, run.finished_at.as_deref()));
    let paper = run
        .arxiv
        .as_ref()
        .map(|id| format!("{} (arXiv:{id})", run.subject));
    let rows = [
        ("Paper", &paper),
        ("Reason", &run.reason),
        ("PR", &run.pr_url),
        ("Issue", &run.issue_url),
        ("Branch", &run.branch),
        ("PR text", &run.pr_text_file),
        ("Spend", &spend),
        ("Run", &Some(format!("{}, {time}", run.run_id))),
        ("Next", &run.next_step),
    ];
    let rows = rows
        .into_iter()
        .filter_map(|(label, value)| Some(row(label, value.as_ref()?)));
    std::iter::once(heading.bold().to_string())
        .chain(rows)
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn details(run: &Run) -> String {
    let stages = run.stages.iter().map(|stage| {
        let time = match (&stage.finished_at, &run.finished_at) {
            (None, Some(_)) => "did not finish".into(),
            (end, _) => duration(seconds_between(&stage.started_at, end.as_deref())),
        };
        let attempt = if run.attempt > 1 {
            format!(", attempt {}", stage.attempt)
        } else {
            String::new()
        };
        format!("{:<16} {time}{attempt}", stage.name)
    });
    let checks = run.checks.iter().flat_map(|check| {
        let findings = check.findings.iter().map(|finding| format!("  {finding}"));
        let verdict = format!("{:<16} {:<7} {}", check.gate, check.verdict, check.summary);
        std::iter::once(verdict).chain(findings)
    });
    let artifacts = run.artifacts.iter().map(|artifact| {
        format!(
            "{} ({})",
            artifact.name,
            indicatif::HumanBytes(artifact.bytes)
        )
    });
    let brief = Some(run.subject.clone()).filter(|text| run.arxiv.is_none() && !text.is_empty());
    let rows: [(_, Vec<_>); 6] = [
        ("Repo", vec![run.repo.clone()]),
        ("Brief", Vec::from_iter(brief)),
        ("Started", vec![local_time(&run.created_at, "%F %T %Z")]),
        ("Stages", stages.collect()),
        ("Checks", checks.collect()),
        ("Artifacts", artifacts.collect()),
    ];
    let rows = rows
        .iter()
        .filter(|(_, lines)| !lines.is_empty())
        .map(|(label, lines)| row(label, &lines.join("\n")));
    format!(
        "{}\n\n{}",
        outcome(run),
        rows.collect::<Vec<_>>().join("\n")
    )
}

pub fn table(runs: &[Run]) -> String {
    let cells = runs.iter().map(|run| {
        let status = match (&run.status, run.stages.last()) {
            (Some(status), _) => status.clone(),
            (None, Some(stage)) => format!("{} ({})", run.state, stage.name),
            (None, None) => run.state.clone(),
        };
        let started = local_time(&run.created_at, "%F %R");
        [
            run.run_id.clone(),
            started,
            status,
            cost(run),
            one_line(&run.repo, 200),
            cut(&run.subject, 50).into(),
        ]
    });
    let heading = ["RUN", "STARTED", "STATUS", "SPEND", "REPO", "SUBJECT"].map(String::from);
    let rows: Vec<_> = std::iter::once(heading).chain(cells).collect();
    let widths: [usize; 6] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    });
    let lines = rows.iter().map(|row| {
        let padded: String = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:<width$}  "))
            .collect();
        printable(padded.trim_end())
    });
    lines.collect::<Vec<_>>().join("\n")
}

pub fn event(event: &Event) -> String {
    let text = event.text.replace('\n', &format!("\n{:16}", ""));
    printable(&format!(
        "{} {:<6} {text}",
        local_time(&event.at, "%T"),
        event.kind
    ))
}
