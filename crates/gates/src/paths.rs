//! The paths gate: workflow edits and blocklisted paths.

use bstr::{BString, ByteSlice};

use crate::report::Evidence;
use crate::{Blocklist, Change, ChangedFile, Error, Gate, Mode, SecretScanner};

/// The rule for an edit to GitHub's workflows, which is taken back out of the commit.
pub const WORKFLOW: &str = "workflow";
/// The rule for a blocklisted path, which rejects the change.
pub const BLOCKLIST: &str = "blocklist";

/// Trips on each workflow edit and each blocklisted path. One file can break both rules.
pub fn check(
    change: &mut Change,
    blocklist: &Blocklist,
    scanner: &SecretScanner,
) -> Result<Gate, Error> {
    let mut evidence = Evidence::new(scanner);
    for file in change.files().iter() {
        let destinations = change.link_destinations(file)?;
        if edits_workflows(file, &destinations) {
            let message = "This changes or links to the GitHub workflows, which a run may not \
                           edit; make that change by hand if you want it.";
            evidence.trip(WORKFLOW, &file.path, None, message.to_owned());
        }
        if let Some((relation, pattern)) = blocked(file, &destinations, blocklist) {
            let message = format!(
                "This {relation} the blocked glob `{}`; leave it out of the change, or take the \
                 glob off guardrails-blocklist.",
                scanner.display_path(pattern.as_bytes())
            );
            evidence.trip(BLOCKLIST, &file.path, None, message);
        }
    }
    Ok(evidence.into_gate())
}

/// The entries that break [`WORKFLOW`]. To undo one, restore `old`, or remove it if there is none.
pub fn workflow_edits(change: &mut Change) -> Result<Vec<ChangedFile>, Error> {
    let mut edits = Vec::new();
    for file in change.files().iter() {
        if edits_workflows(file, &change.link_destinations(file)?) {
            edits.push(file.clone());
        }
    }
    Ok(edits)
}

fn edits_workflows(file: &ChangedFile, destinations: &[BString]) -> bool {
    // A `.github` that was not a directory held no workflows, so its removal edits none.
    let removes_stand_in = file.new.is_none() && !file.path.contains(&b'/');
    (controls_workflows(&file.path) && !removes_stand_in)
        || destinations.iter().any(|path| controls_workflows(path))
}

/// Whether `path` is the workflows folder, lies in it, or is the folder's parent.
fn controls_workflows(path: &[u8]) -> bool {
    path.split_str("/")
        .zip([".github", "workflows"])
        .all(|(name, expected)| name.to_lowercase() == expected.as_bytes())
}

/// How `file` relates to the pattern that blocks it, and that pattern.
fn blocked<'a>(
    file: &ChangedFile,
    destinations: &[BString],
    blocklist: &'a Blocklist,
) -> Option<(&'static str, &'a str)> {
    let direct = if file
        .entries()
        .any(|entry| matches!(entry.mode, Mode::Symlink | Mode::Gitlink))
    {
        blocklist.covering_directory(&file.path)
    } else {
        blocklist.covering(&file.path)
    };
    direct.map(|pattern| ("path matches", pattern)).or_else(|| {
        let pattern = destinations
            .iter()
            .find_map(|path| blocklist.covering_directory(path))?;
        Some(("symlink leads into", pattern))
    })
}
