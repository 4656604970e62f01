//! The secrets gate: credentials that the change adds.

use std::collections::HashSet;

use bstr::ByteSlice;

use crate::report::Evidence;
use crate::scanner::Fingerprint;
use crate::{Change, ChangedFile, Error, Gate, SecretScanner};

/// The most secrets that are listed. One is enough to stop a run.
const MAX_FINDINGS: usize = 100;

/// A secret in one version of a file.
struct Sighting {
    kind: &'static str,
    length: usize,
    /// `None` for a secret in the file's name.
    line: Option<u32>,
    fingerprint: Fingerprint,
}

/// Trips on a secret in new content, a new path or a symlink's target. A finding's rule is the
/// secret's kind.
///
/// A secret is not new if its file had it before, or if the change took it out of another file.
pub fn check(change: &mut Change, scanner: &SecretScanner) -> Result<Gate, Error> {
    let files = change.files();
    let deleted = files.iter().filter(|file| file.new.is_none());
    let deleted: HashSet<_> = deleted
        .flat_map(|file| &file.old)
        .map(|old| &old.oid)
        .collect();
    let mut evidence = Evidence::new(scanner);

    let mut seen_now = Vec::with_capacity(files.len());
    for file in files.iter() {
        let mut sightings = Vec::new();
        if let Some(entry) = &file.new {
            sightings = in_new_name(change, file, scanner)?;
            // A blob that merely moved adds no content.
            if !deleted.contains(&entry.oid) {
                match change.content(entry)? {
                    Some(content) => sightings.extend(in_content(&content, scanner)),
                    None => evidence.too_large(&file.path),
                }
            }
        }
        seen_now.push(sightings);
    }
    // The usual case, in which the base's blobs need not be read.
    if seen_now.iter().all(Vec::is_empty) {
        return Ok(evidence.into_gate());
    }

    let mut moved = HashSet::new();
    for (file, sightings) in files.iter().zip(&mut seen_now) {
        let before = held_before(change, file, scanner)?;
        let now: HashSet<_> = sightings
            .iter()
            .map(|sighting| sighting.fingerprint)
            .collect();
        moved.extend(before.difference(&now).copied());
        sightings.retain(|sighting| !before.contains(&sighting.fingerprint));
    }

    let added = files
        .iter()
        .zip(&seen_now)
        .flat_map(|(file, sightings)| sightings.iter().map(move |sighting| (file, sighting)))
        .filter(|(_, sighting)| !moved.contains(&sighting.fingerprint));
    for (
        file,
        Sighting {
            kind, length, line, ..
        },
    ) in added.take(MAX_FINDINGS)
    {
        let place = if line.is_some() {
            "line"
        } else {
            "file's path"
        };
        let message = format!(
            "This {place} holds what looks like a secret ({kind}, {length} characters); remove \
             it, and revoke it if it is real."
        );
        evidence.trip(kind, &file.path, *line, message);
    }
    Ok(evidence.into_gate())
}

/// The secrets in the part of the path that the base does not have.
fn in_new_name(
    change: &mut Change,
    file: &ChangedFile,
    scanner: &SecretScanner,
) -> Result<Vec<Sighting>, Error> {
    let path = file.path.as_slice();
    let mut sightings = Vec::new();
    for hit in scanner.hits(path) {
        let rest_of_name = path[hit.span.end..].find_byte(b'/');
        let name_end = rest_of_name.map_or(path.len(), |rest| hit.span.end + rest);
        if !change.base_has(&path[..name_end])? {
            let fingerprint = hit.fingerprint(path);
            sightings.push(Sighting {
                kind: hit.kind,
                length: hit.span.len(),
                line: None,
                fingerprint,
            });
        }
    }
    Ok(sightings)
}

fn in_content(content: &[u8], scanner: &SecretScanner) -> Vec<Sighting> {
    let (text, ..) = encoding_rs::UTF_8.decode(content);
    let text = text.as_bytes();
    scanner
        .hits_by_line(text)
        .map(|(line, hit)| Sighting {
            kind: hit.kind,
            length: hit.span.len(),
            line: Some(line),
            fingerprint: hit.fingerprint(text),
        })
        .collect()
}

fn held_before(
    change: &mut Change,
    file: &ChangedFile,
    scanner: &SecretScanner,
) -> Result<HashSet<Fingerprint>, Error> {
    let Some(entry) = &file.old else {
        return Ok(HashSet::new());
    };
    let content = change.content(entry)?.unwrap_or_default();
    let in_name = scanner
        .hits(&file.path)
        .into_iter()
        .map(|hit| hit.fingerprint(&file.path));
    let in_content = in_content(&content, scanner)
        .into_iter()
        .map(|seen| seen.fingerprint);
    Ok(in_name.chain(in_content).collect())
}
