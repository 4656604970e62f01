//! The gates that read source code. `outrider-code` finds the facts, and these judge them.

pub(crate) mod store;
mod wording;

use outrider_code::{Gap, Spot, Study};

use crate::report::Evidence;
use crate::{Gate, Policy, SecretScanner};
pub use store::study;

/// The most findings of one kind that a gate lists.
const MAX_FINDINGS: usize = 50;

/// Trips if none of the new functions and types is reached from code that existed before.
pub fn integration(study: &Study, policy: &Policy, scanner: &SecretScanner) -> Gate {
    let mut evidence = with_gaps(&study.gaps, scanner);
    if study.unreached.is_empty()
        || study
            .gaps
            .iter()
            .any(|gap| !gap.in_test || policy.tests_count_as_use)
    {
        return evidence.into_gate();
    }
    if !study.unsearched.is_empty() {
        return with_gaps(&study.unsearched, scanner).into_gate();
    }
    let tests = if policy.tests_count_as_use {
        ""
    } else {
        " A call from a test does not count."
    };
    trip_on(&mut evidence, "unreached", &study.unreached, |name| {
        format!(
            "`{name}` is new, and no code that existed before reaches it. Call it from existing \
             code, register it, or export it from the package's public interface.{tests}"
        )
    });
    evidence.into_gate()
}

/// Trips if at least half of the new functions are stubs.
pub fn stub_density(study: &Study, scanner: &SecretScanner) -> Gate {
    let mut evidence = with_gaps(&study.gaps, scanner);
    let (stubs, functions) = (study.stubs.len(), study.functions);
    let broken: std::collections::HashSet<_> = study.gaps.iter().map(|gap| &gap.path).collect();
    if stubs * 2 >= functions && !study.stubs.iter().any(|stub| broken.contains(&stub.path)) {
        trip_on(&mut evidence, "stub", &study.stubs, |name| {
            format!(
                "`{name}` is a stub ({stubs} of {functions} new functions); implement it or remove it."
            )
        });
    }
    evidence.into_gate()
}

/// Trips if there are new modules, no existing module imports one, and no new test uses old code.
pub fn test_integration(study: &Study, scanner: &SecretScanner) -> Gate {
    let doubts = match study.gaps.is_empty() && !study.isolated_modules.is_empty() {
        true => &study.unsearched,
        false => &study.gaps,
    };
    let mut evidence = with_gaps(doubts, scanner);
    if doubts.is_empty() {
        trip_on(
            &mut evidence,
            "isolated_module",
            &study.isolated_modules,
            |name| {
                format!(
                    "No existing module imports this new one, and no new test uses existing code. \
                 Import it where it is needed, or test `{name}` together with the code it serves."
                )
            },
        );
    }
    evidence.into_gate()
}

/// Trips if a test that was there is removed, switched off or weakened.
pub fn existing_tests(study: &Study, scanner: &SecretScanner) -> Gate {
    let may_hide_tests = |gap: &&Gap| gap.in_base && (gap.in_test || gap.path.ends_with(".rs"));
    let gaps: Vec<_> = study.gaps.iter().filter(may_hide_tests).cloned().collect();
    let mut evidence = with_gaps(&gaps, scanner);
    let broken: std::collections::HashSet<_> = gaps.iter().map(|gap| &gap.path).collect();
    let changes = study
        .test_changes
        .iter()
        .filter(|change| !broken.contains(&change.path));
    for change in changes.take(MAX_FINDINGS) {
        let (rule, message) = wording::test_change(&evidence.quote(&change.name), &change.kind);
        evidence.trip(rule, change.path.as_bytes(), Some(change.line), message);
    }
    evidence.into_gate()
}

pub fn with_gaps<'a>(gaps: &[Gap], scanner: &'a SecretScanner) -> Evidence<'a> {
    let mut evidence = Evidence::new(scanner);
    for gap in gaps.iter().take(MAX_FINDINGS) {
        let (rule, message) = wording::gap(gap.kind);
        evidence.doubt(rule, gap.path.as_bytes(), Some(gap.line), message);
    }
    evidence
}

fn trip_on(evidence: &mut Evidence, rule: &str, spots: &[Spot], message: impl Fn(&str) -> String) {
    for spot in spots.iter().take(MAX_FINDINGS) {
        let message = message(&evidence.quote(&spot.name));
        evidence.trip(rule, spot.path.as_bytes(), Some(spot.line), message);
    }
}
