//! Turns what a step did, with the change and without it, into its outcome.

use std::time::Duration;

use crate::blame::{self, Blame};
use crate::git::Diff;
use crate::read::{End, Item, Report, Status};
use crate::step::Step;
use crate::text::{self, count};
use crate::{Check, GitError, Kind, MAX_LISTED, Outcome};

const OUTPUT_BYTES: usize = 4000;

pub fn conclude(
    diff: &Diff,
    step: &Step,
    head: &Report,
    base: Option<&Report>,
    time: Duration,
) -> Result<Check, GitError> {
    let blame = blame::assign(diff, head, base)?;
    let (outcome, summary) =
        ending(head, base, &blame, time).unwrap_or_else(|| match step.tool.kind {
            Kind::Tests => tests(step, head, &blame),
            kind => findings(kind, head, &blame),
        });
    let telling = [&blame.own, &blame.blocked, &blame.flaky]
        .into_iter()
        .find(|items| !items.is_empty());
    Ok(Check {
        kind: step.tool.kind,
        command: step.typed(),
        outcome,
        summary,
        failures: blame
            .own
            .iter()
            .take(MAX_LISTED)
            .map(|it| it.describe())
            .collect(),
        shared_with_base: blame.shared,
        output_tail: match (telling, &head.end) {
            _ if outcome == Outcome::Passed => String::new(),
            (Some(telling), End::Exited(_)) => details(telling),
            _ => head.tail.clone(),
        },
    })
}

/// The outcome of a command that did not end with results.
fn ending(
    head: &Report,
    base: Option<&Report>,
    blame: &Blame,
    time: Duration,
) -> Option<(Outcome, String)> {
    let what = match &head.end {
        End::Unavailable(said) => {
            let summary = format!("A tool or a dependency is not installed: {said}");
            return Some((Outcome::Unvalidated, summary));
        }
        End::CutShort(status) => {
            let summary = format!("The container ended with status {status} before the check did.");
            return Some((Outcome::Unvalidated, summary));
        }
        End::TimedOut => format!("It did not finish in {} s", time.as_secs()),
        End::OverLimit(limit) => format!("It went over a limit ({})", text::one_line(limit, 100)),
        End::Exited(0) => return None,
        End::Exited(_) if head.failing().next().is_some() => return None,
        // pytest's status for "no tests", and since Python 3.12 unittest's.
        End::Exited(5) if head.passed() == 0 => return None,
        End::Exited(status) => format!("It exited with status {status}"),
    };
    let ended_alike = |base: &Report| {
        base.end == head.end
            && (base.failing().next().is_none() || !matches!(base.end, End::Exited(_)))
    };
    // Only a failure that was seen to its end can be told from the base's.
    let has_own =
        !blame.own.is_empty() && base.is_some_and(|base| matches!(base.end, End::Exited(_)));
    Some(match base.is_some_and(ended_alike) && !has_own {
        true => (
            Outcome::Unvalidated,
            format!("{what}, with the change and without it."),
        ),
        false => (Outcome::Failed, format!("{what}.")),
    })
}

fn tests(step: &Step, head: &Report, blame: &Blame) -> (Outcome, String) {
    let (passed, skipped) = (head.passed(), head.with(Status::Skipped).count());
    let unloadable = blame
        .own
        .iter()
        .filter(|it| it.status == Status::Unloadable)
        .count();
    let shared = blame.shared.min(head.with(Status::Failed).count());
    let mut parts = vec![format!("{} passed", count(passed, "test"))];
    for (number, words) in [
        (blame.own.len() - unloadable, "failed"),
        (unloadable, "failed to import or compile"),
        (shared, "failed as on the base"),
        (blame.flaky.len(), "failed and then passed on a second try"),
        (skipped, "skipped"),
    ] {
        parts.extend((number > 0).then(|| format!("{number} {words}")));
    }
    let mut summary = parts.join(", ");
    if step.tool.takes_targets {
        let is_package = step.targets.iter().any(|target| target.package.is_some());
        let noun = if is_package { "package" } else { "file" };
        summary += &format!(" in {}", count(step.targets.len(), noun));
        if step.distant > 0 {
            summary += &format!(
                ", the nearest of {} affected",
                step.targets.len() + step.distant
            );
        }
    }
    let crash = || head.with(Status::Failed).find(|item| item.is_crash());
    match blame.blocked.first().copied().or_else(crash) {
        _ if !blame.own.is_empty() => (Outcome::Failed, format!("{summary}.")),
        _ if !blame.flaky.is_empty() => (Outcome::Unvalidated, format!("{summary}.")),
        Some(blocked) => {
            let summary = format!(
                "{summary}, and some could not run here: {}",
                blocked.describe()
            );
            (Outcome::Unvalidated, summary)
        }
        None if head.incomplete => unreadable(),
        None if head.items.is_empty() && passed == 0 => (
            Outcome::Unvalidated,
            "Nothing shows that a test ran.".into(),
        ),
        None if passed == 0 => (Outcome::Unvalidated, format!("{summary}.")),
        None => (Outcome::Passed, format!("{summary}.")),
    }
}

fn findings(kind: Kind, head: &Report, blame: &Blame) -> (Outcome, String) {
    let noun = if kind == Kind::Build {
        "error"
    } else {
        "finding"
    };
    let shared = match blame.shared {
        0 => String::new(),
        shared => format!("; the base has the other {shared}"),
    };
    let own = count(blame.own.len(), &format!("new {noun}"));
    match blame.blocked.first() {
        _ if !blame.own.is_empty() => (Outcome::Failed, format!("{own}{shared}.")),
        Some(blocked) => {
            let summary = format!("A dependency is not installed: {}", blocked.describe());
            (Outcome::Unvalidated, summary)
        }
        None if head.incomplete => unreadable(),
        None if blame.shared == 0 => (Outcome::Passed, format!("No {noun}s.")),
        // A compiler that stops early has not looked at the change.
        None if kind == Kind::Build || head.stopped_early => {
            let summary = format!(
                "It stops at {} that the base has too.",
                count(blame.shared, "error")
            );
            (Outcome::Unvalidated, summary)
        }
        None => {
            let summary = format!("No new {noun}s; the base has the same {}.", blame.shared);
            (Outcome::Passed, summary)
        }
    }
}

fn unreadable() -> (Outcome, String) {
    (
        Outcome::Unvalidated,
        "Its results are incomplete, too large or unreadable.".into(),
    )
}

/// What each failure printed, for as many as fit.
fn details(items: &[&Item]) -> String {
    let mut all = String::new();
    for item in items {
        let gap = if item.detail.is_empty() { "" } else { "\n\n" };
        let section = format!("{}\n{}{gap}", item.describe(), item.detail);
        if all.len() + section.len() > OUTPUT_BYTES {
            break;
        }
        all += &section;
    }
    all.trim_end().into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::read::{Format, Reader};
    use crate::step::Tool;
    use crate::testing::Repo;

    /// The outcome of a command that printed `with` on the change and `without` on the base.
    fn outcome(kind: Kind, format: Format, status: i64, with: &str, without: &str) -> Outcome {
        let repo = Repo::new(&[("app/__init__.py", "import torch")]);
        let diff = repo.diff(&[("app/torch.py", "import torch")]);
        let step = Tool::script(kind, "", "", format).on([]).unwrap();
        let [head, base] = [with, without].map(|output| {
            let mut reader = Reader::new(&step, "");
            output.lines().for_each(|line| reader.line(line.as_bytes()));
            reader.finish(End::Exited(status))
        });
        let check = conclude(&diff, &step, &head, Some(&base), Duration::ZERO);
        check.unwrap().outcome
    }

    #[test]
    fn a_run_that_broke_off_is_no_pass_even_if_the_base_does_too() {
        let tests = |format, status, said| outcome(Kind::Tests, format, status, said, said);
        let whole = "ok 1 a\nnot ok 2 b\n1..2";
        assert_eq!(tests(Format::AnyTests, 1, whole), Outcome::Passed);
        let cargo = " Running a.rs (a)\nrunning 9 tests\ntest a ... ok";
        let go = r#"{"Action":"pass","Package":"p","Test":"TestA"}
{"Action":"output","Package":"p","Test":"TestB","Output":"panic: nil map"}
{"Action":"fail","Package":"p","Test":"TestB"}"#;
        for (format, status, said) in [
            (Format::AnyTests, 1, "ok 1 a\nnot ok 2 b\nTypeError: x"),
            (Format::Unittest, 0, "test_a (t.T.test_a) ... ok"),
            (Format::CargoTest, 101, cargo),
            (Format::GoTest, 1, go),
        ] {
            assert_eq!(tests(format, status, said), Outcome::Unvalidated, "{said}");
        }
        for said in [
            "a.py:1: error: invalid syntax\nFound 1 error (errors prevented further checking)",
            "vet: a.go:1:2: undefined: x",
        ] {
            let lint = outcome(Kind::Lint, Format::Findings, 2, said, said);
            assert_eq!(lint, Outcome::Unvalidated, "{said}");
        }
    }

    #[test]
    fn a_type_checker_that_lacks_a_dependency_blames_nobody() {
        let lacking = |package| {
            let said = format!(
                "app/torch.py:1: error: Cannot find implementation or library stub for module named \"{package}\""
            );
            outcome(Kind::Lint, Format::Findings, 1, &said, "")
        };
        assert_eq!(lacking("torch.nn"), Outcome::Unvalidated);
        assert_eq!(lacking("invented"), Outcome::Failed);
    }
}
