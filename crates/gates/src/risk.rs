//! The diff-risk gate: a score from the size and shape of the change.

use std::collections::HashMap;

use bstr::ByteSlice;
use imara_diff::{Algorithm, Diff, InternedInput};
use outrider_code::{MAX_SOURCE_BYTES, Study, is_test_file};

use crate::{Band, Change, ChangedFile, Contribution, DiffRisk, Entry, Error, SecretScanner, code};

const BIAS: f64 = -2.5;
const ELEVATED: f64 = 0.5;
const HIGH: f64 = 0.8;
/// Past this many lines the score is 1.0 to every digit shown, so counting stops.
const ENOUGH_LINES: u64 = 100_000;
/// Git's own test for a binary file.
const BINARY_PROBE_BYTES: usize = 8000;
const CRITICAL_STEMS: &[&str] = &[
    "__main__", "__init__", "run", "cli", "server", "app", "config", "settings",
];
const CRITICAL_NAMES: &[&str] = &["main.rs", "lib.rs", "main.go", "index.ts", "index.js"];
const CODE_EXTENSIONS: &[&str] = &["py", "rs", "go", "ts", "js"];

/// The changed files, without the pairs that only move a file; and the number of those pairs.
///
/// A file that changes its extension, or becomes or stops being a test, is not only moved.
pub fn without_moves(files: &[ChangedFile]) -> (Vec<&ChangedFile>, u64) {
    fn identity<'a>(file: &'a ChangedFile, entry: &'a Entry) -> impl std::hash::Hash + Eq + 'a {
        let name = name_of(file);
        (
            &entry.oid,
            name.rsplit_str(".").next(),
            is_test_file(&file.path),
            is_test_file(name),
        )
    }
    let mut deleted: HashMap<_, Vec<_>> = HashMap::new();
    for (index, file) in files.iter().enumerate() {
        if let (Some(old), None) = (&file.old, &file.new) {
            deleted.entry(identity(file, old)).or_default().push(index);
        }
    }
    let mut kept: Vec<_> = files.iter().map(Some).collect();
    let mut moves = 0;
    for (index, file) in files.iter().enumerate() {
        if let (None, Some(new)) = (&file.old, &file.new)
            && let Some(source) = deleted.get_mut(&identity(file, new)).and_then(Vec::pop)
        {
            (kept[index], kept[source]) = (None, None);
            moves += 1;
        }
    }
    (kept.into_iter().flatten().collect(), moves)
}

/// Trips in the high band. From the elevated band on, the findings say what to do about it.
pub fn check(
    change: &mut Change,
    files: &[&ChangedFile],
    moves: u64,
    study: &Study,
    scanner: &SecretScanner,
) -> Result<DiffRisk, Error> {
    let (mut lines, mut largest) = (0, None);
    for file in files {
        let count = if lines < ENOUGH_LINES {
            changed_lines(change, file)?
        } else {
            0
        };
        lines += count;
        largest = largest.max(Some((count, &file.path)));
    }
    let critical = files.iter().find(|file| is_critical(file));
    let tests = files.iter().filter(|file| is_test_file(&file.path));
    let has_test_change =
        study.changes_inline_tests || tests.clone().any(|file| file.new.is_some());
    let is_untested = study.callables > 0 && !has_test_change;
    let features = [
        ("files", files.len() as u64 + moves, 0.02),
        ("lines", lines, 0.0005),
        ("new_callables", study.callables as u64, 0.05),
        ("critical_file", u64::from(critical.is_some()), 1.5),
        ("untested", u64::from(is_untested), 1.7),
        (
            "only_tests",
            u64::from(!files.is_empty() && tests.count() == files.len()),
            1.0,
        ),
    ];
    let present = features.into_iter().filter(|(_, count, _)| *count > 0);
    let contributions: Vec<_> = present
        .map(|(feature, count, weight)| Contribution {
            feature: feature.to_owned(),
            count,
            value: count as f64 * weight,
        })
        .collect();
    let logit = BIAS
        + contributions
            .iter()
            .map(|contribution| contribution.value)
            .sum::<f64>();
    let score = 1.0 / (1.0 + (-logit).exp());
    let band = match score {
        HIGH.. => Band::High,
        ELEVATED.. => Band::Elevated,
        _ => Band::Low,
    };

    let mut evidence = code::with_gaps(&study.gaps, scanner);
    let mut explain = |rule, path: &[u8], message: String| match band {
        Band::High => evidence.trip(rule, path, Some(1), message),
        Band::Elevated => evidence.note(rule, path, Some(1), message),
        Band::Low => {}
    };
    if let Some(path) = largest.map(|(_, path)| path) {
        let (count, callables) = (features[0].1, study.callables);
        let size = format!(
            "The change scores {score:.2} with {count} files, {lines} lines and {callables} new callables, most of all here; keep it to what the task needs."
        );
        explain("size", path, size);
        if is_untested {
            explain(
                "untested",
                path,
                "New callables come with no change to a test; add one.".to_owned(),
            );
        }
    }
    if let Some(file) = critical {
        explain(
            "critical_file",
            &file.path,
            "Much of the project depends on this file; review its edit closely.".to_owned(),
        );
    }
    let mut gate = evidence.into_gate();
    if band == Band::High {
        // Also when nothing but moves leaves no file to point at.
        gate.verdict = crate::Verdict::Trip;
    }
    Ok(DiffRisk {
        verdict: gate.verdict,
        findings: gate.findings,
        score,
        band,
        contributions,
    })
}

fn name_of(file: &ChangedFile) -> &[u8] {
    file.path.rsplit_str("/").next().unwrap_or_default()
}

fn is_critical(file: &ChangedFile) -> bool {
    let name = name_of(file).to_str_lossy();
    let (stem, extension) = name.split_once('.').unwrap_or_default();
    (CRITICAL_NAMES.contains(&&*name)
        || (CRITICAL_STEMS.contains(&stem) && CODE_EXTENSIONS.contains(&extension)))
        && file.old.is_some()
        && !is_test_file(&file.path)
}

/// The lines added and deleted. A binary file has none.
fn changed_lines(change: &mut Change, file: &ChangedFile) -> Result<u64, Error> {
    let mut read = |entry: &Option<Entry>| match entry {
        Some(entry) => change.content(entry).map(Option::unwrap_or_default),
        None => Ok(Vec::new()),
    };
    let (old, new) = (read(&file.old)?, read(&file.new)?);
    if [&old, &new].iter().any(|content| {
        content
            .iter()
            .take(BINARY_PROBE_BYTES)
            .any(|byte| *byte == 0)
    }) {
        return Ok(0);
    }
    let (old, new) = without_shared_ends(&old, &new);
    if old.is_empty() || new.is_empty() || (old.len() + new.len()) as u64 > MAX_SOURCE_BYTES {
        return Ok((old.lines().count() + new.lines().count()) as u64);
    }
    let diff = Diff::compute(Algorithm::Myers, &InternedInput::new(old, new));
    Ok(u64::from(diff.count_additions()) + u64::from(diff.count_removals()))
}

fn without_shared_ends<'a>(old: &'a [u8], new: &'a [u8]) -> (&'a [u8], &'a [u8]) {
    let shared = |(old, new): (&[u8], &[u8])| (old == new).then_some(old.len());
    let start: usize = old
        .lines_with_terminator()
        .zip(new.lines_with_terminator())
        .map_while(shared)
        .sum();
    let (old, new) = (&old[start..], &new[start..]);
    let end: usize = old
        .lines_with_terminator()
        .rev()
        .zip(new.lines_with_terminator().rev())
        .map_while(shared)
        .sum();
    (&old[..old.len() - end], &new[..new.len() - end])
}
