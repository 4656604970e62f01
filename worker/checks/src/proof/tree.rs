//! The base tree with the change's tests, and with what those need in order to run.

use std::collections::HashSet;

use bstr::ByteSlice;

use super::rust;
use crate::git::{Diff, Edit};
use crate::settings::{self, Part};
use crate::{GitError, path};

const CARGO_TEST_KEYS: &[&str] = &[
    "/dev-dependencies",
    "/workspace/dependencies",
    "/test",
    "/features",
];

/// It is the head tree itself if only tests changed.
pub fn without_change(diff: &Diff, test_files: &HashSet<String>) -> Result<String, GitError> {
    let (base, head) = (&diff.base, &diff.head);
    let mut declare = false;
    let added = diff.written().filter(|file| {
        file.ends_with(".rs") && !base.has("", file) && !path::belongs_to_tests(file)
    });
    head.read_each(added, |_, text| declare |= !rust::split(text).0.is_empty())?;

    let mut edits = Vec::<Edit>::new();
    let mut takes_back = false;
    for change in diff.files.iter() {
        let file = &*change.path.to_str_lossy();
        let is_rust = file.ends_with(".rs") && head.has("", file);
        let mut edit = Some((change.path.clone(), change.new.clone()));
        if path::belongs_to_tests(file)
            || test_files.contains(file)
            || is_rust && rust::is_test_module(head, file)?
            || matches!(path::name(file), "Cargo.lock" | "go.mod" | "go.sum")
                && change.new.is_some()
        {
            // The tests keep it.
        } else if is_rust {
            let (old, new) = (base.text(file)?, head.text(file)?.unwrap_or_default());
            if old
                .as_ref()
                .is_none_or(|old| rust::split(old).1 != rust::split(&new).1)
            {
                takes_back = true;
                let is_program = path::name(file) == "main.rs" || new.contains("\nfn main(");
                let stand_in = if is_program { "fn main() {}\n" } else { "" };
                let text = rust::with_tests_of(old.as_deref().unwrap_or(stand_in), &new, declare);
                edit = Some((change.path.clone(), Some(head.store(&text)?)));
                edit = edit.filter(|_| old.is_some() || declare);
            }
        } else {
            let is_cargo = path::name(file) == "Cargo.toml";
            let part = settings::part(file).map(|it| {
                if is_cargo {
                    Part::Toml(CARGO_TEST_KEYS)
                } else {
                    it
                }
            });
            takes_back |= !matches!(part, Some(Part::Whole)) && !path::is_documentation(file);
            match part {
                // A new package stays, emptied like the rest, so that its tests get their say.
                _ if change.old.is_none() && part.is_some() && (declare || !is_cargo) => {}
                Some(part) if change.old.is_some() => {
                    edit = settings::graft(file, part, head, base)?
                }
                _ => edit = None,
            }
        }
        edits.extend(edit);
    }
    if takes_back {
        base.with(&edits)
    } else {
        Ok(head.id.clone())
    }
}
