//! `gate`: the deterministic gates alone, with no Docker or NATS.

use std::process::ExitCode;

use anyhow::Result;
use outrider_gates::{Blocklist, Change, Policy, Report, SecretScanner, Verdict};
use outrider_proto::bad_input;
use outrider_proto::text::printable;

use crate::args::{GateArgs, Global};
use crate::show;
use crate::submission::git_dir_of;

pub fn gate(args: &GateArgs, global: &Global) -> Result<ExitCode> {
    let policy = Policy {
        blocklist: Blocklist::parse(&args.guardrails_blocklist)
            .map_err(|error| bad_input!("--guardrails-blocklist: {error}."))?,
        tests_count_as_use: !args.test_integration_policy.eq_ignore_ascii_case("strict"),
    };
    let mut change = Change::read(&git_dir_of(&args.repo)?, &args.base, &args.head)
        .map_err(|error| bad_input!("{error}."))?;
    let report = outrider_gates::judge(&mut change, &policy, &SecretScanner::new([]))
        .map_err(|error| bad_input!("{error}."))?;
    if global.json {
        show::json(&serde_json::json!({"gates": report}))?;
    } else {
        print(&report)?;
    }
    let gates = report.gates();
    let all_pass = gates.iter().all(|gate| gate.1 == Verdict::Pass);
    Ok(if all_pass {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn print(report: &Report) -> Result<()> {
    let risk = &report.diff_risk;
    for (name, verdict, findings) in report.gates() {
        let score = match name {
            "diff_risk" => format!(" ({:.2}, {:?})", risk.score, risk.band),
            _ => String::new(),
        };
        show::line(&format!("{name:<17} {verdict:?}{score}").to_lowercase())?;
        for finding in findings {
            show::line(&printable(&format!("  {finding}")))?;
        }
    }
    Ok(())
}
