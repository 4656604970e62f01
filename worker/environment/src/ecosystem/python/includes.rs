//! Lists of requirements that go by any name, as in `-r deps/base.txt`.

use std::collections::HashSet;

use anyhow::Result;

use super::Python;
use crate::ecosystem::Ecosystem;
use crate::source::{Source, file_name};

const LIST_ENDINGS: [&str; 4] = [".txt", ".in", ".pip", ".lock"];
const MAX_FILES_READ: usize = 64;

/// The names of the lists that the projects' manifests mention, also through other lists.
pub(super) fn names(source: &Source, folders: &[String]) -> Result<HashSet<String>> {
    let is_manifest = |path: &&str| {
        let mut inner = folders.iter().filter_map(|at| path.strip_prefix(at));
        inner.any(|path| Python.marks_project(path))
    };
    let mut pending: Vec<_> = source.paths().filter(is_manifest).collect();
    let mut names = HashSet::new();
    for _ in 0..MAX_FILES_READ {
        let Some(path) = pending.pop() else { break };
        let text = source.text(path)?;
        let words = text.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c));
        let lists = words.filter(|word| LIST_ENDINGS.iter().any(|end| word.ends_with(end)));
        // `-rbase.txt` needs no space.
        let lists = lists.map(|word| word.strip_prefix("-r").unwrap_or(word));
        let new: HashSet<_> = lists.filter(|name| !names.contains(*name)).collect();
        if !new.is_empty() {
            pending.extend(source.paths().filter(|path| new.contains(file_name(path))));
            names.extend(new.into_iter().map(String::from));
        }
    }
    Ok(names)
}
