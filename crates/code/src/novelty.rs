//! Tells new code from code that was only moved or renamed.

use std::collections::HashSet;

use crate::model::{Kind, Module, last};
use crate::pairing::Pairing;
use crate::project::File;
use crate::revisions::Revision;

/// The head version of each file, knowing which of its definitions are new.
pub fn files(revisions: Vec<Revision>) -> Vec<File> {
    let side = |pick: for<'a> fn(&'a Revision) -> &'a Module| {
        let modules = revisions.iter().map(pick).enumerate();
        modules
            .flat_map(|(file, module)| {
                module
                    .definitions
                    .iter()
                    .enumerate()
                    .map(move |(index, definition)| (file, index, definition, module))
            })
            .collect()
    };
    let mut pairing = Pairing::new(
        side(|revision| &revision.old),
        side(|revision| &revision.new),
    );
    pairing.by(|(file, _, definition, module)| {
        let implemented = definition
            .bases
            .first()
            .filter(|_| !definition.owner.is_empty())
            .map(|base| last(base));
        Some((
            file,
            module.inline_path(definition.scope),
            definition.owner_name(),
            &definition.name,
            implemented,
        ))
    });
    pairing.by(|(file, _, definition, _)| {
        Some((
            revisions[file].language(),
            definition.in_test,
            definition.owner_name(),
            &definition.name,
        ))
    });
    pairing.by(|(_, _, definition, _)| Some((definition.in_test, definition.fingerprint?)));

    let mut added: Vec<_> = revisions
        .iter()
        .map(|revision| vec![true; revision.new.definitions.len()])
        .collect();
    let mut from_deleted = vec![0; revisions.len()];
    for ((old_file, ..), (file, index, ..)) in pairing.pairs {
        added[file][index] = false;
        from_deleted[file] += usize::from(revisions[old_file].is_deleted());
    }
    let files = revisions
        .into_iter()
        .zip(added)
        .zip(from_deleted)
        .filter_map(|((revision, mut added), from_deleted)| {
            keep_reassigned(&revision.new, &mut added);
            let is_moved = from_deleted > 0 && from_deleted * 2 >= added.len();
            let is_new = revision.is_added() && !is_moved;
            revision.into_file(is_new, added)
        });
    files.collect()
}

/// `app = wrap(app)` changes a variable that existed, and makes no new one.
fn keep_reassigned(module: &Module, added: &mut [bool]) {
    let mut existing = HashSet::new();
    for (definition, is_added) in module.definitions.iter().zip(added) {
        let key = (definition.scope, &definition.name);
        if !*is_added {
            existing.insert(key);
        } else if definition.kind == Kind::Value && definition.name != "_" {
            *is_added = !existing.contains(&key);
        }
    }
}
