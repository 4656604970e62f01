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
    let blocklist = Blocklist::parse(&args.guardrails_blocklist)
        .map_err(|error| bad_input!("--guardrails-blocklist: {error}."))?;
    let mut change = Change::read(&git_dir_of(&args.repo)?, &args.base, &args.head)
        .map_err(|error| bad_input!("{error}."))?;
    let report =
        outrider_gates::judge(&mut change, &Policy { blocklist }, &SecretScanner::new([]))?;
    let Report {
        paths,
        risky_surface,
        secrets,
    } = &report;
    let gates = [
        ("paths", paths),
        ("risky_surface", risky_surface),
        ("secrets", secrets),
    ];
    if global.json {
        show::json(&serde_json::json!({"gates": report}))?;
    } else {
        for (name, gate) in gates {
            show::line(&format!(
                "{name:<14} {}",
                format!("{:?}", gate.verdict).to_lowercase()
            ))?;
            gate.findings
                .iter()
                .try_for_each(|finding| show::line(&printable(&format!("  {finding}"))))?;
        }
    }
    let all_pass = gates.iter().all(|(_, gate)| gate.verdict == Verdict::Pass);
    Ok(if all_pass {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
