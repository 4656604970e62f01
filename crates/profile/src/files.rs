//! Which files are worth reading, and what is taken from each.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use crate::citations::Citations;
use crate::git::{self, Entry};
use crate::phrases::Phrases;
use crate::{Error, prose};

const MAX_FILE_BYTES: usize = 512 << 10;
const MAX_TOTAL_BYTES: usize = 8 << 20;
const MAX_FILES: usize = 1500;
const MAX_README_BYTES: usize = 24_000;

const LANGUAGES: &[(&str, &[&str])] = &[
    ("Python", &["py"]),
    ("Rust", &["rs"]),
    ("Go", &["go"]),
    ("TypeScript", &["ts", "tsx"]),
    ("JavaScript", &["js", "jsx", "mjs"]),
    ("C or C++", &["c", "cc", "cpp", "cu", "h", "hpp"]),
    ("C#", &["cs"]),
    ("Java", &["java"]),
    ("Kotlin", &["kt"]),
    ("Scala", &["scala"]),
    ("Swift", &["swift"]),
    ("Julia", &["jl"]),
    ("R", &["r"]),
    ("Ruby", &["rb"]),
    ("PHP", &["php"]),
];
/// Folders that hold other people's work, or say nothing of the subject.
const ASIDE: &[&str] = &[
    "3rdparty",
    "__tests__",
    "external",
    "node_modules",
    "site-packages",
    "test",
    "testdata",
    "tests",
    "third-party",
    "third_party",
    "thirdparty",
    "vendor",
];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Readme,
    Document,
    Code(&'static str),
}

#[derive(Default)]
pub(crate) struct Tree {
    pub(crate) readme: String,
    pub(crate) names: Phrases,
    pub(crate) headings: Phrases,
    pub(crate) citations: Citations,
    pub(crate) layout: String,
}

pub(crate) fn read(git_dir: &Path, commit: &str) -> Result<Tree, Error> {
    let entries = git::list(git_dir, commit)?;
    let known = entries
        .iter()
        .filter_map(|entry| Some((kind(&entry.path)?, entry)));
    let known: Vec<_> = known.collect();
    let mut tree = Tree {
        layout: layout(&known),
        ..Tree::default()
    };
    git::read(git_dir, &within_budget(&known), |entry, text| {
        tree.citations.add_file(text);
        // The root's comes first. Where that is a link or absent, a package's own stands in.
        let name = entry.path.rsplit('/').next().and_then(kind);
        if name == Some(Kind::Readme) && tree.readme.is_empty() {
            tree.readme = prose::cut(&prose::of(text), MAX_README_BYTES).into();
        }
        match kind(&entry.path) {
            Some(Kind::Code(_)) => tree.names.add_names(&entry.path, text),
            _ => tree.headings.add_headings(text),
        }
    })?;
    Ok(tree)
}

fn kind(path: &str) -> Option<Kind> {
    let path = path.to_lowercase();
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", &path));
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let is_text = ["md", "mdx", "markdown", "rst", "adoc"].contains(&extension);
    let is_readme = stem == "readme" && (is_text || ["", "txt"].contains(&extension));
    let is_aside = |folder: &str| folder.starts_with('.') || ASIDE.contains(&folder);
    if is_readme && ["", ".github", "docs"].contains(&folders) {
        Some(Kind::Readme)
    } else if folders.split('/').any(is_aside) {
        None
    } else if is_text || ["bib", "cff"].contains(&extension) {
        Some(Kind::Document)
    } else {
        let language = LANGUAGES
            .iter()
            .find(|(_, known)| known.contains(&extension));
        language.map(|(name, _)| Kind::Code(name))
    }
}

/// The README, then the files nearest the root.
fn within_budget<'a>(known: &[(Kind, &'a Entry)]) -> Vec<&'a Entry> {
    let mut files = known.to_vec();
    files.retain(|(_, entry)| entry.size <= MAX_FILE_BYTES);
    files.sort_by_cached_key(|(kind, entry)| {
        (*kind != Kind::Readme, entry.path.matches('/').count())
    });
    let mut bytes = 0;
    let entries = files.into_iter().map(|(_, entry)| entry).take(MAX_FILES);
    let entries = entries.take_while(|entry| {
        bytes += entry.size;
        bytes <= MAX_TOTAL_BYTES
    });
    entries.collect()
}

fn layout(known: &[(Kind, &Entry)]) -> String {
    let (mut languages, mut folders) = (Vec::new(), Vec::new());
    for (kind, entry) in known {
        if let Kind::Code(language) = kind {
            languages.push(*language);
            let end = entry.path.match_indices('/').take(2).last();
            folders.extend(end.map(|(end, _)| prose::cut(&entry.path[..end], 60)));
        }
    }
    let Some(language) = commonest(languages, 1).pop() else {
        return String::new();
    };
    match commonest(folders, 6).join(", ") {
        folders if folders.is_empty() => format!("{language} code"),
        folders => prose::line(&format!("{language} code, mostly in {folders}")),
    }
}

fn commonest(items: Vec<&str>, most: usize) -> Vec<&str> {
    let mut counts = BTreeMap::<_, usize>::new();
    for item in items {
        *counts.entry(item).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| Reverse(*count));
    counts
        .into_iter()
        .take(most)
        .map(|(item, _)| item)
        .collect()
}
