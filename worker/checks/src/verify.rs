//! The order of a verification. Each run after the first happens only if it can tell something.

use std::collections::BTreeSet;
use std::iter::zip;
use std::sync::Arc;

use crate::git::Diff;
use crate::plan::{self, Plan};
use crate::read::{End, Report, Status};
use crate::session::Session;
use crate::step::{Step, Target};
use crate::{
    Check, Error, Kind, Outcome, Runner, Subject, Verification, blame, blocking, check, path,
    proof, settings, text,
};

/// A step, and how it went with the change.
pub struct Trial {
    pub step: Step,
    pub report: Report,
    pub check: Check,
}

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
    let session = Session {
        runner,
        diff: &diff,
        time: subject.time,
        preparations: steps
            .iter()
            .filter(|step| step.tool.prepares)
            .cloned()
            .collect(),
    };
    let mut trials = try_steps(&session, steps, &old_settings).await?;
    for trial in trials.iter_mut().filter(|trial| was_cold(trial)) {
        let warm = try_steps(&session, vec![trial.step.clone()], &old_settings).await?;
        warm.into_iter().for_each(|warm| *trial = warm);
    }
    let fewer = trials
        .iter()
        .filter_map(|trial| within_time(&diff, trial))
        .collect();
    trials.extend(try_steps(&session, fewer, &old_settings).await?);

    let proof = proof::attempt(&session, &trials).await?;
    let unchecked = gaps.iter().map(|gap| Check {
        kind: Kind::Tests,
        command: String::new(),
        outcome: Outcome::Unvalidated,
        summary: text::one_line(gap, 400),
        failures: Vec::new(),
        shared_with_base: 0,
        output_tail: String::new(),
    });
    let checks = trials
        .into_iter()
        .map(|trial| trial.check)
        .chain(unchecked)
        .collect();
    Ok(Verification { checks, proof })
}

/// `old_settings` is the head tree with the base's settings.
async fn try_steps<R: Runner>(
    session: &Session<'_, R>,
    steps: Vec<Step>,
    old_settings: &str,
) -> Result<Vec<Trial>, Error<R::Error>> {
    let (diff, time) = (Arc::clone(session.diff), session.time);
    let all = steps.iter().cloned().map(Some).collect();
    let reports = session
        .run("checking the change", &diff.head.id, all)
        .await?;
    let mut reports: Vec<_> = reports.into_iter().flatten().collect();
    if old_settings != diff.head.id {
        let label = "checking the change with the base's settings";
        let again = zip(&steps, &reports).map(|(step, report)| for_old_settings(step, report));
        let strict = session.run(label, old_settings, again.collect()).await?;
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
        .run(label, &diff.base.id, troubled.collect())
        .await?;
    let doubtful = zip(&steps, zip(&reports, &at_base)).map(|(step, (report, base))| {
        let is_tests = step.tool.kind == Kind::Tests;
        (is_tests && blame::may_be_chance(&diff, report, base.as_ref()?)).then(|| step.clone())
    });
    let label = "running the failed tests again";
    let again = session
        .run(label, &diff.head.id, doubtful.collect())
        .await?;
    for (report, again) in zip(&mut reports, again) {
        if let Some(again) = again {
            blame::mark_flaky(report, &again);
        }
    }
    let conclude = move || {
        let trials = zip(steps, zip(reports, at_base)).map(|(step, (report, base))| {
            let check = check::conclude(&diff, &step, &report, base.as_ref(), time)?;
            Ok(Trial {
                step,
                report,
                check,
            })
        });
        trials.collect()
    };
    Ok(blocking(conclude).await?)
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

/// What the base must run to show whether it shares the step's failures.
fn for_base(diff: &Diff, step: &Step, report: &Report) -> Option<Step> {
    if !report.has_trouble() || matches!(report.end, End::Unavailable(_) | End::CutShort(_)) {
        return None;
    }
    let files: BTreeSet<_> = report.failing().map(|item| &*item.file).collect();
    let is_new = |file: &&str| diff.head.has("", file) && !diff.base.has("", diff.origin(file));
    if matches!(report.end, End::Exited(_))
        && report.with(Status::Unloadable).next().is_none()
        && !files.is_empty()
        && files.iter().all(is_new)
    {
        return None;
    }
    let mut step = step.clone();
    if step.tool.kind == Kind::Lint && step.targets.iter().all(|it| it.package.is_none()) {
        // A type checker also reports on the files that its targets import.
        let given: BTreeSet<_> = step.targets.iter().map(|it| it.file.clone()).collect();
        let others = files
            .iter()
            .filter(|file| !given.contains(**file) && path::extension(file) == "py");
        step.targets
            .extend(others.take(200).map(|file| Target::file(file)));
    }
    step.at_base(diff)
        .or_else(|| step.tool.clone().on(Some(step.probe.clone()?)))
}

/// The change runs first, so it compiles the dependencies that the base then finds ready.
fn was_cold(trial: &Trial) -> bool {
    trial.report.end == End::TimedOut
        && trial.check.outcome == Outcome::Failed
        && trial.step.tool.format.shares_builds()
}

/// Where the affected tests take too long on the base as well, the change's own may not.
fn within_time(diff: &Diff, trial: &Trial) -> Option<Step> {
    let Trial {
        step,
        report,
        check,
    } = trial;
    if report.end != End::TimedOut || check.outcome == Outcome::Failed || check.kind != Kind::Tests
    {
        return None;
    }
    let added = step.only(|it| it.has_new_tests && !diff.base.has("", &it.file));
    let fewer = added.or_else(|| step.only(|target| target.has_new_tests))?;
    let distant = step.distant + step.targets.len() - fewer.targets.len();
    (step.tool.takes_targets && distant > step.distant).then_some(Step { distant, ..fewer })
}
