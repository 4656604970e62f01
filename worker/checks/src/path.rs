//! Paths inside a repository: relative, with `/`, and empty for the root.

use crate::text::regex;

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(dir, _)| dir)
}

pub fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub fn extension(path: &str) -> &str {
    name(path).rsplit_once('.').map_or("", |(_, ext)| ext)
}

pub fn without_extension(path: &str) -> &str {
    let rest = path.strip_suffix(extension(path));
    rest.and_then(|rest| rest.strip_suffix('.')).unwrap_or(path)
}

/// `dir`, then each folder above it, ending with the root.
pub fn upwards(dir: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(dir), |dir| (!dir.is_empty()).then(|| parent(dir)))
}

/// Resolves `.` and `..`, and stops at the root.
pub fn join(dir: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in dir.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// `path` as seen from `dir`, if it is `dir` or lies below it.
pub fn below<'a>(dir: &str, path: &'a str) -> Option<&'a str> {
    match path.strip_prefix(dir)? {
        rest if dir.is_empty() || rest.is_empty() => Some(rest),
        rest => rest.strip_prefix('/'),
    }
}

pub fn has_folder(path: &str, names: &[&str]) -> bool {
    parent(path).split('/').any(|part| names.contains(&part))
}

/// Tests, and the files that only tests use.
pub fn belongs_to_tests(path: &str) -> bool {
    outrider_gates::is_test_file(path.as_bytes())
        || has_folder(
            path,
            &["testdata", "__snapshots__", "__mocks__", "__fixtures__"],
        )
}

/// Prose, pictures and the like, in a place where no code is likely to read them.
pub fn is_documentation(path: &str) -> bool {
    let is_prose = regex!(
        r"(?i)\.(md|rst|adoc|png|jpe?g|gif|svg|pdf)$|(^|/)((licen[cs]e|authors|notice|readme|change(s|log))(-\w+|\.txt)?|\.git\w+)$|^(docs?|\.github|\.remyx)/"
    );
    is_prose.is_match(path) && !belongs_to_tests(path) && !has_folder(path, &["src", "templates"])
}
