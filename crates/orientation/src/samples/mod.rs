//! A few modules and tests in the repository's main language, to show its style.

pub(crate) mod header;
pub(crate) mod language;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use crate::Error;
use crate::excerpt::{Excerpt, cut};
use crate::tree::{File, Tree};
use language::{Language, Role};

const SHOWN: usize = 5;
/// Not every module has documentation, so more are read than shown.
const MODULES_READ: usize = 12;
const MAX_DOC_CHARS: usize = 200;
const MAX_TEST_LINES: usize = 40;
const MAX_TEST_CHARS: usize = 2500;
const INLINE_TESTS: &str = "#[cfg(test)]\nmod tests {";

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Samples {
    modules: Vec<Module>,
    test_paths: Vec<String>,
    test: Option<Excerpt>,
}

#[derive(Clone, Debug, Serialize)]
struct Module {
    path: String,
    doc: Option<String>,
}

pub(crate) fn gather(tree: &Tree) -> Result<Samples, Error> {
    let sources: Vec<_> = tree.paths().filter_map(language::classify).collect();
    let Some(language) = commonest(sources.iter().map(|source| source.language)) else {
        return Ok(Samples::default());
    };
    let paths = |role| {
        let sources = sources.iter();
        let matching = sources.filter(|source| (source.language, source.role) == (language, role));
        matching.map(|source| source.path).collect::<Vec<_>>()
    };
    let module_paths = spread(&in_package(paths(Role::Module)), MODULES_READ);
    let mut modules: Vec<_> = tree.read_each(module_paths).collect::<Result<_, _>>()?;
    modules.retain(|file| !header::is_generated(&file.text));

    let test_paths = spread(&paths(Role::Test), SHOWN);
    let test_file = tree.read_each(test_paths.iter().copied()).next();
    let test = match test_file.transpose()? {
        Some(file) => Some(test_excerpt(&file, header::after_licence(&file.text))),
        None => modules.iter().find_map(|file| {
            let start = file.text.find(INLINE_TESTS)?;
            Some(test_excerpt(file, &file.text[start..]))
        }),
    };
    Ok(Samples {
        modules: best_documented(&modules, language),
        test_paths: test_paths.into_iter().map(String::from).collect(),
        test,
    })
}

fn test_excerpt(file: &File, text: &str) -> Excerpt {
    Excerpt::of_lines(&file.path, text, MAX_TEST_LINES, MAX_TEST_CHARS)
}

fn best_documented(files: &[File], language: Language) -> Vec<Module> {
    let module = |file: &File| Module {
        path: file.path.clone(),
        doc: header::first_doc_line(&file.text, language).map(|doc| cut(doc, MAX_DOC_CHARS)),
    };
    let mut modules: Vec<_> = files.iter().map(module).collect();
    modules.sort_by_key(|module| module.doc.is_none());
    modules.truncate(SHOWN);
    modules
}

/// The paths in the top folder that has most of them, if it has enough to show.
fn in_package(mut paths: Vec<&str>) -> Vec<&str> {
    fn top_folder(path: &str) -> &str {
        path.split_once('/').map_or("", |(folder, _)| folder)
    }
    let package = commonest(paths.iter().map(|path| top_folder(path)));
    let is_inside = |path: &&str| Some(top_folder(path)) == package;
    if paths.iter().copied().filter(is_inside).count() >= SHOWN {
        paths.retain(is_inside);
    }
    paths
}

/// At most `count` paths at even steps, since neighbours tend to be alike.
pub(crate) fn spread<'a>(paths: &[&'a str], count: usize) -> Vec<&'a str> {
    let count = count.min(paths.len());
    let middle_of_part = |part| (2 * part + 1) * paths.len() / (2 * count);
    (0..count).map(|part| paths[middle_of_part(part)]).collect()
}

/// Of several that are equally common, the least.
fn commonest<T: Ord>(items: impl Iterator<Item = T>) -> Option<T> {
    let mut counts = BTreeMap::new();
    for item in items {
        *counts.entry(item).or_insert(0_usize) += 1;
    }
    let most = counts.into_iter().min_by_key(|&(_, count)| Reverse(count));
    most.map(|(item, _)| item)
}
