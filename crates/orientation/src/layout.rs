//! A repository's modules and tests at a glance, for choosing where a change belongs.

use std::collections::BTreeMap;
use std::path::Path;

use crate::Error;
use crate::excerpt::cut;
use crate::samples::language::{self, Role};
use crate::samples::{header, spread};
use crate::tree::Tree;

const MAX_FOLDERS: usize = 15;
const MAX_MODULES: usize = 35;
const MAX_LINES: usize = 60;
const MAX_TESTS: usize = 20;
const MAX_LINE_CHARS: usize = 200;
const LICENCE_FILES: [&str; 6] = [
    "LICENSE",
    "LICENSE.md",
    "LICENSE.txt",
    "LICENCE",
    "LICENSE-MIT",
    "COPYING",
];

#[derive(Clone, Debug, Default)]
pub struct Overview {
    pub layout: Vec<String>,
    pub readme: String,
    pub licence: String,
    pub environment_notes: Option<String>,
}

/// Reads `commit` from `git_dir`, which may be bare. Blocks.
pub fn overview(git_dir: &Path, commit: &str) -> Result<Overview, Error> {
    let tree = Tree::open(git_dir, commit)?;
    let first_of = |names: &[&str]| {
        let found = tree.read_named(names)?.into_iter().next();
        Ok::<_, Error>(found.map(|file| file.text).unwrap_or_default())
    };
    Ok(Overview {
        layout: layout(&tree)?,
        readme: first_of(&["README.md", "README.rst", "README.txt", "README"])?,
        licence: first_of(&LICENCE_FILES)?,
        environment_notes: crate::notes::gather(&tree)?,
    })
}

/// Where the modules are too many to list, their largest folders come first.
fn layout(tree: &Tree) -> Result<Vec<String>, Error> {
    let sources: Vec<_> = tree.paths().filter_map(language::classify).collect();
    let paths = |role| {
        let matching = sources.iter().filter(|source| source.role == role);
        matching.map(|source| source.path).collect::<Vec<_>>()
    };
    let modules = paths(Role::Module);
    let mut lines = Vec::new();
    if modules.len() > MAX_MODULES {
        lines.extend(largest_folders(&modules));
    }
    for file in tree.read_each(spread(&modules, MAX_MODULES)) {
        let file = file?;
        let language = language::classify(&file.path).map(|source| source.language);
        lines.push(
            match language.and_then(|language| header::first_doc_line(&file.text, language)) {
                Some(doc) => format!("{}: {doc}", file.path),
                None => file.path.clone(),
            },
        );
    }
    let room = MAX_TESTS.min(MAX_LINES - lines.len());
    lines.extend(
        spread(&paths(Role::Test), room)
            .into_iter()
            .map(String::from),
    );
    Ok(lines.iter().map(|line| cut(line, MAX_LINE_CHARS)).collect())
}

fn largest_folders(modules: &[&str]) -> Vec<String> {
    let mut counts = BTreeMap::new();
    for (folder, _) in modules.iter().filter_map(|path| path.rsplit_once('/')) {
        *counts.entry(folder).or_insert(0_usize) += 1;
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let largest = counts.into_iter().take(MAX_FOLDERS);
    largest
        .map(|(folder, count)| format!("{folder}/ ({count} modules)"))
        .collect()
}
