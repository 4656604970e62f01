//! What a path says about a source file.

/// Folders whose code is not the project's own, or is not in its usual style.
const UNTYPICAL_FOLDERS: [&str; 24] = [
    "__fixtures__",
    "__mocks__",
    "_vendor",
    "bench",
    "benches",
    "benchmarks",
    "build",
    "dist",
    "doc",
    "docs",
    "example",
    "examples",
    "fixtures",
    "gen",
    "generated",
    "migrations",
    "node_modules",
    "scripts",
    "site-packages",
    "target",
    "testdata",
    "third_party",
    "vendor",
    "vendored",
];
const UNTYPICAL_ENDINGS: [&str; 7] = [".config", ".d", ".min", ".pb", "__", "_gen", "_pb2"];
const UNTYPICAL_STEMS: [&str; 4] = ["build", "conftest", "noxfile", "setup"];
const TEST_FOLDERS: [&str; 3] = ["__tests__", "test", "tests"];
const TEST_ENDINGS: [&str; 4] = [".spec", ".test", "_test", "_tests"];
const TEST_SUPPORT: [&str; 8] = [
    "common", "helper", "helpers", "main", "mod", "support", "util", "utils",
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Language {
    Python,
    Rust,
    Go,
    /// TypeScript too.
    JavaScript,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Module,
    Test,
}

pub(crate) struct Source<'a> {
    pub(crate) path: &'a str,
    pub(crate) language: Language,
    pub(crate) role: Role,
}

/// `None` for a file that would make a poor sample.
pub(crate) fn classify(path: &str) -> Option<Source<'_>> {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let (stem, extension) = name.rsplit_once('.')?;
    let language = match extension {
        "py" => Language::Python,
        "rs" => Language::Rust,
        "go" => Language::Go,
        "ts" | "tsx" | "mts" | "js" | "jsx" | "mjs" | "cjs" => Language::JavaScript,
        _ => return None,
    };
    let is_untypical = |part: &str| part.starts_with('.') || UNTYPICAL_FOLDERS.contains(&part);
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| stem.ends_with(ending));
    if path.split('/').any(is_untypical)
        || UNTYPICAL_STEMS.contains(&stem)
        || ends_in(&UNTYPICAL_ENDINGS)
    {
        return None;
    }
    let is_named_test = stem.starts_with("test_") || stem == "tests" || ends_in(&TEST_ENDINGS);
    let is_among_tests = folders.split('/').any(|part| TEST_FOLDERS.contains(&part));
    // The Python and Go runners pick tests by name, so any other file there only supports them.
    let is_support =
        matches!(language, Language::Python | Language::Go) || TEST_SUPPORT.contains(&stem);
    let role = match (is_named_test, is_among_tests) {
        (false, false) => Role::Module,
        (false, true) if is_support => return None,
        _ => Role::Test,
    };
    Some(Source {
        path,
        language,
        role,
    })
}
