//! Runs the new and changed tests with the rest of the change taken back.

pub mod rust;
mod skips;
mod tree;

use std::collections::HashSet;
use std::sync::Arc;

use crate::read::{End, Item, Report, Status};
use crate::session::Session;
use crate::step::Step;
use crate::text::regex;
use crate::verify::Trial;
use crate::{Error, Kind, MAX_LISTED, Outcome, Proof, Runner, blocking, text};

pub async fn attempt<R: Runner>(
    session: &Session<'_, R>,
    trials: &[Trial],
) -> Result<Proof, Error<R::Error>> {
    let diff = session.diff;
    let reports = || trials.iter().map(|trial| &trial.report);
    let not_tried = |reason: &str| {
        Ok(Proof::NotTried {
            reason: reason.into(),
        })
    };
    let with_new_tests = |Trial { step, .. }: &Trial| {
        step.only(|target| target.has_new_tests)
            .filter(|_| step.tool.kind == Kind::Tests)
    };
    let mut chosen: Vec<_> = trials.iter().map(with_new_tests).collect();
    if chosen.iter().all(Option::is_none) {
        let is_test =
            |file: &str| crate::path::belongs_to_tests(file) && diff.has_new_content(file);
        return match diff.written().any(is_test) {
            true => not_tried("No test runner takes the changed test files."),
            false => Ok(Proof::NoNewTests),
        };
    }
    if trials
        .iter()
        .any(|it| it.check.kind != Kind::Lint && it.check.outcome == Outcome::Failed)
    {
        return not_tried("The build or the tests fail with the change.");
    }
    for (step, report) in std::iter::zip(&mut chosen, reports()) {
        step.take_if(|step| !matches!(report.end, End::Exited(_)) || !has_passed(step, report));
    }
    if chosen.iter().all(Option::is_none) {
        return not_tried("None of the new or changed tests ran and passed with the change.");
    }
    let files: Vec<_> = chosen
        .iter()
        .flatten()
        .flat_map(|step| &step.targets)
        .map(|it| it.file.clone())
        .collect();
    let (shared, test_files) = (Arc::clone(diff), file_targets(&chosen));
    let tested = std::iter::zip(&chosen, reports()).filter(|(step, _)| step.is_some());
    let tested: Vec<_> = tested.map(|(_, report)| report).collect();
    let skips = skips::Skips::of(&tested);
    let (tree, are_skipped) = blocking(move || {
        let tree = tree::without_change(&shared, &test_files)?;
        Ok((tree, skips.cover_the_new_tests(&shared)?))
    })
    .await?;
    if tree == diff.head.id {
        return not_tried("Only tests changed, so there is nothing to take back.");
    }

    let label = "running the new tests without the change";
    let without = session.run(label, &tree, chosen).await?;
    let runs = || {
        std::iter::zip(&without, reports())
            .filter_map(|(without, with)| Some((without.as_ref()?, with)))
    };
    let failing: Vec<_> = runs()
        .flat_map(|(without, with)| newly_failing(without, with))
        .collect();
    let count = runs().map(|(without, _)| without.passed()).sum();
    let is_conclusive = |(without, _): (&Report, _)| {
        matches!(without.end, End::Exited(_)) && !without.incomplete && without.passed() > 0
    };
    let fails_a_test = runs().any(|(without, with)| {
        let passed: HashSet<_> = with.with(Status::Passed).map(Item::key).collect();
        without.failing().any(|item| passed.contains(&item.key()))
    });
    if are_skipped && !fails_a_test {
        // A test that never ran proves nothing by failing to compile.
        not_tried("The new tests are skipped here.")
    } else if !failing.is_empty() {
        Ok(Proof::Proven {
            count: failing.len(),
            failing: failing.into_iter().take(MAX_LISTED).collect(),
        })
    } else if runs().all(is_conclusive) {
        let files = files
            .iter()
            .take(MAX_LISTED)
            .map(|file| text::one_line(file, 300));
        Ok(Proof::PassesWithoutChange {
            count,
            files: files.collect(),
        })
    } else {
        not_tried("Without the change, the tests did not finish or did not run.")
    }
}

fn file_targets(steps: &[Option<Step>]) -> HashSet<String> {
    let targets = steps.iter().flatten().flat_map(|step| &step.targets);
    targets
        .filter(|it| it.package.is_none())
        .map(|it| it.file.clone())
        .collect()
}

/// Whether a test among the step's targets passed, as far as the runner says where tests are.
fn has_passed(step: &Step, report: &Report) -> bool {
    let files = file_targets(&[Some(step.clone())]);
    match step.tool.takes_targets && !files.is_empty() {
        true => report
            .with(Status::Passed)
            .any(|test| files.contains(&test.file)),
        false => report.passed() > 0,
    }
}

fn newly_failing(without: &Report, with: &Report) -> Vec<String> {
    let key = Item::key;
    let not_passed = with
        .items
        .iter()
        .filter(|item| item.status != Status::Passed);
    let not_passed: HashSet<_> = not_passed.map(key).collect();
    let unloadable: HashSet<_> = with
        .with(Status::Unloadable)
        .map(|item| &item.file)
        .collect();
    let is_new =
        |item: &&Item| !not_passed.contains(&key(item)) && !unloadable.contains(&item.file);
    match without.end {
        End::Exited(1..) if without.failing().next().is_none() && !with.has_trouble() => {
            // Only an exception comes from the tests. A bad manifest or a kill does not.
            let thrown = regex!(r"(?m)^[E\#\s]*(\w*Error\b.*)").captures(&without.tail);
            Vec::from_iter(thrown.map(|found| text::one_line(&found[1], 300)))
        }
        _ => without
            .failing()
            .filter(is_new)
            .map(Item::describe)
            .collect(),
    }
}
