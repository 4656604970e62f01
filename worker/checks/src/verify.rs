//! The order of a verification. Each run after the first happens only if it can tell something.

use std::collections::HashSet;
use std::iter::zip;
use std::sync::Arc;

use crate::git::Diff;
use crate::plan::{self, Plan};
use crate::read::{End, Report, Status};
use crate::session::Session;
use crate::step::{Step, Target};
use crate::{
    Check, Error, GitError, Kind, Outcome, Runner, Subject, Verification, blame, blocking, check,
    proof, settings, text,
};

/// Runs the base's own build, linters and affected tests on the change.
pub async fn verify<R: Runner>(
    subject: Subject<'_>,
    runner: &R,
) -> Result<Verification, Error<R::Error>> {
    let (diff, (Plan { steps, gaps }, old_settings)) = subject
        .read(|diff| {
            Ok((
                plan::checks(diff)?,
                diff.head.with(&settings::restored(diff)?)?,
            ))
        })
        .await?;
    let time = subject.time;
    let session = Session {
        runner,
        diff: &diff,
        time,
    };

    let mut reports = session
        .run("checking the change", &diff.head.id, &steps)
        .await?;
    if old_settings != diff.head.id {
        let label = "checking the change with the base's settings";
        let again = zip(&steps, &reports).map(|(step, report)| for_old_settings(step, report));
        let strict = session
            .run_some(label, &old_settings, &steps, again.collect())
            .await?;
        let distrust = settings::can_forge_results(&diff);
        for (report, strict) in zip(&mut reports, strict) {
            if let Some(strict) = strict {
                blame::reveal(report, strict, distrust);
            }
        }
    }

    let troubled = zip(&steps, &reports).map(|(step, report)| for_base(&diff, step, report));
    let label = "running what failed on the base";
    let at_base = session
        .run_some(label, &diff.base.id, &steps, troubled.collect())
        .await?;

    let shared = Arc::clone(&diff);
    let (steps, reports, mut checks) = blocking(move || {
        let checks = zip(&steps, zip(&reports, &at_base))
            .map(|(step, (head, base))| check::conclude(&shared, step, head, base.as_ref(), time))
            .collect::<Result<Vec<_>, GitError>>()?;
        Ok((steps, reports, checks))
    })
    .await?;
    let proof = proof::attempt(&session, &diff, &steps, &reports, &checks).await?;
    checks.extend(gaps.iter().map(|gap| Check {
        kind: Kind::Tests,
        command: String::new(),
        outcome: Outcome::Unvalidated,
        summary: text::one_line(gap, 400),
        failures: Vec::new(),
        shared_with_base: 0,
        output_tail: String::new(),
    }));
    Ok(Verification { checks, proof })
}

fn for_old_settings(step: &Step, report: &Report) -> Option<Step> {
    if step.tool.kind == Kind::Build || !matches!(report.end, End::Exited(_)) {
        return None;
    }
    // That tree does not have the change's version of a settings file to lint.
    let is_kept = |it: &&Target| it.package.is_some() || settings::part(&it.file).is_none();
    step.tool
        .clone()
        .on(step.targets.iter().filter(is_kept).cloned())
}

/// The least that the base must run to show whether it shares the step's failures.
fn for_base(diff: &Diff, step: &Step, report: &Report) -> Option<Step> {
    if !report.has_trouble() || matches!(report.end, End::Unavailable(_) | End::CutShort(_)) {
        return None;
    }
    let failing: HashSet<_> = report.failing().map(|it| &it.file).collect();
    let in_files = step.only(|target| target.package.is_none() && failing.contains(&target.file));
    let is_local = step.tool.kind == Kind::Tests
        && matches!(report.end, End::Exited(_))
        && report
            .failing()
            .all(|item| item.status == Status::Failed && !item.name.is_empty());
    if let Some(narrow) = in_files.filter(|it| is_local && it.targets.len() == failing.len())
        && narrow.at_base(diff).is_none()
    {
        // Only tests in new files failed.
        return None;
    }
    step.at_base(diff)
        .or_else(|| step.tool.clone().on(step.probe.clone()))
}
