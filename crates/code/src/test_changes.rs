//! What a change does to the tests that were there.

use std::collections::{HashMap, HashSet};

use crate::model::{Module, Strength, Test};
use crate::pairing::Pairing;
use crate::paths::listed;
use crate::revisions::Revision;

/// Markers that switch off every test but their own.
const FOCUS: &str = "only fit fdescribe";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TestChange {
    pub path: String,
    /// For a removed test, the line in the base version.
    pub line: u32,
    /// Empty for the whole file.
    pub name: String,
    pub kind: TestChangeKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TestChangeKind {
    Removed,
    Disabled { marker: String },
    Focused { marker: String },
    FewerAssertions { before: usize, after: usize },
    LooserAssertions,
}

type InFile<'a> = (&'a str, &'a Test);

pub fn find(revisions: &[Revision]) -> Vec<TestChange> {
    let side = |pick: for<'a> fn(&'a Revision) -> Option<&'a Module>| {
        let modules = revisions
            .iter()
            .filter_map(|revision| Some((revision.path(), pick(revision)?)));
        modules
            .flat_map(|(path, module)| module.tests.iter().map(move |test| (path, test)))
            .collect::<Vec<InFile>>()
    };
    let old = side(|revision| (!revision.is_added()).then_some(&revision.old));
    let mut pairing = Pairing::new(
        old,
        side(|revision| (!revision.is_deleted()).then_some(&revision.new)),
    );
    pairing.by(|(path, test)| Some((path, test.suite, &test.name, test.fingerprint)));
    pairing.by(|(path, test)| Some((path, test.suite, &test.name)));
    pairing.by(|(_, test)| Some((test.is_suite, test.fingerprint?)));
    pairing.by(|(_, test)| (!test.name.is_empty()).then_some((test.is_suite, &test.name)));
    pair_by_assertions(&mut pairing);

    let mut changes = Vec::new();
    let mut note = |(path, test): InFile, line, kind| {
        changes.push(TestChange {
            path: path.to_owned(),
            line,
            name: test.name.clone(),
            kind,
        })
    };
    for removed in pairing.old.into_iter().filter(|(_, test)| !test.is_suite) {
        note(removed, removed.1.line, TestChangeKind::Removed);
    }
    for added in pairing.new {
        for (marker, line) in added
            .1
            .markers
            .iter()
            .filter(|(marker, _)| listed(FOCUS, marker))
        {
            note(
                added,
                *line,
                TestChangeKind::Focused {
                    marker: marker.clone(),
                },
            );
        }
    }
    let has_old_tests: HashSet<_> = revisions
        .iter()
        .filter(|revision| revision.is_sliced || revision.old.tests.len() > 1)
        .map(Revision::path)
        .collect();
    for ((_, before), after) in pairing.pairs {
        let is_test_file = after.1.name.is_empty()
            && crate::is_test_file(after.0.as_bytes())
            && has_old_tests.contains(after.0);
        if after.1.name.is_empty() && !is_test_file {
            continue;
        }
        if let Some((line, kind)) = weakening(before, after.1) {
            note(after, line, kind);
        }
    }
    changes.sort_by(|a, b| (&a.path, a.line).cmp(&(&b.path, b.line)));
    changes
}

/// Pairs a test that was both renamed and edited with the one that keeps half of its assertions.
fn pair_by_assertions(pairing: &mut Pairing<InFile>) {
    let mut holders = HashMap::new();
    for (index, (_, test)) in pairing
        .new
        .iter()
        .enumerate()
        .filter(|(_, (_, test))| !test.is_suite)
    {
        holders.extend(
            test.assertions
                .iter()
                .map(|assertion| (assertion.fingerprint, index)),
        );
    }
    pairing.old.retain(|old| {
        let kept: Vec<_> = old
            .1
            .assertions
            .iter()
            .filter_map(|assertion| holders.get(&assertion.fingerprint))
            .collect();
        let is_kept =
            !old.1.is_suite && !kept.is_empty() && kept.len() * 2 >= old.1.assertions.len();
        // A test that was split in several has lost nothing.
        if is_kept
            && (kept.len() < old.1.assertions.len() || kept.iter().all(|holder| *holder == kept[0]))
        {
            pairing.pairs.push((*old, pairing.new[*kept[0]]));
        }
        !is_kept
    });
}

fn weakening(before: &Test, after: &Test) -> Option<(u32, TestChangeKind)> {
    let mut earlier: HashMap<_, usize> = HashMap::new();
    before
        .markers
        .iter()
        .for_each(|(marker, _)| *earlier.entry(marker).or_default() += 1);
    for (marker, line) in &after.markers {
        match earlier.get_mut(marker) {
            Some(count @ 1..) => *count -= 1,
            _ if listed(FOCUS, marker) => {
                return Some((
                    *line,
                    TestChangeKind::Focused {
                        marker: marker.clone(),
                    },
                ));
            }
            _ => {
                return Some((
                    *line,
                    TestChangeKind::Disabled {
                        marker: marker.clone(),
                    },
                ));
            }
        }
    }
    let count = |test: &Test, least| {
        test.assertions
            .iter()
            .filter(|assertion| assertion.strength >= least)
            .count()
    };
    let (had, has) = (
        count(before, Strength::Loose),
        count(after, Strength::Loose),
    );
    if after.is_suite {
        None
    } else if has < had {
        Some((
            after.line,
            TestChangeKind::FewerAssertions {
                before: had,
                after: has,
            },
        ))
    } else {
        (count(after, Strength::Exact) < count(before, Strength::Exact))
            .then_some((after.line, TestChangeKind::LooserAssertions))
    }
}
