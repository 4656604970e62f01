//! How the repository configures its linters, formatters and tests.

use serde::Serialize;
use serde_json::{Map, Value};

use crate::Error;
use crate::excerpt::Excerpt;
use crate::tree::Tree;

const MAX_CHARS: usize = 2500;
const MAX_CONFIG_LINES: usize = 60;
const MAX_CONFIGS: usize = 8;

/// Files of which only a part is about tooling, and how to pick it.
const MANIFESTS: [(&str, Pick); 6] = [
    ("pyproject.toml", |text| sections(text, &PYTHON_SECTIONS)),
    ("setup.cfg", |text| sections(text, &SETUP_SECTIONS)),
    ("Cargo.toml", |text| sections(text, &CARGO_SECTIONS)),
    ("package.json", package_settings),
    ("go.mod", go_directives),
    ("Makefile", check_targets),
];
type Pick = fn(&str) -> String;

/// The most telling first, since the end may be cut.
const PYTHON_SECTIONS: [&str; 8] = [
    "tool.ruff",
    "tool.black",
    "tool.pytest",
    "tool.mypy",
    "tool.pyright",
    "tool.",
    "dependency-groups",
    "project.optional-dependencies",
];
const SETUP_SECTIONS: [&str; 4] = ["flake8", "isort", "mypy", "tool:"];
const CARGO_SECTIONS: [&str; 4] = ["lints", "workspace.lints", "workspace.package", "features"];
const PACKAGE_KEYS: [&str; 8] = [
    "type",
    "packageManager",
    "engines",
    "workspaces",
    "scripts",
    "prettier",
    "eslintConfig",
    "jest",
];
const CHECK_WORDS: [&str; 11] = [
    "check", "ci", "clippy", "fmt", "format", "lint", "mypy", "quality", "style", "test", "vet",
];

/// Files in the root, without a leading dot. A name that ends in a dot takes any ending.
const CONFIGS: [&str; 22] = [
    "ruff.toml",
    "mypy.ini",
    "pyrightconfig.json",
    "tox.ini",
    "pytest.ini",
    "flake8",
    "rustfmt.toml",
    "clippy.toml",
    "rust-toolchain",
    "rust-toolchain.toml",
    "tsconfig.json",
    "biome.",
    "eslint.config.",
    "eslintrc",
    "eslintrc.",
    "prettier.config.",
    "prettierrc",
    "prettierrc.",
    "vitest.config.",
    "jest.config.",
    "golangci.",
    "staticcheck.conf",
];

/// For each language, the first file that exists names its package manager.
const PACKAGE_MANAGERS: [&[(&str, &str)]; 4] = [
    &[
        ("uv.lock", "uv"),
        ("poetry.lock", "poetry"),
        ("Pipfile.lock", "pipenv"),
        ("pyproject.toml", "pip"),
        ("setup.py", "pip"),
        ("requirements.txt", "pip"),
    ],
    &[("Cargo.toml", "cargo")],
    &[
        ("pnpm-lock.yaml", "pnpm"),
        ("yarn.lock", "yarn"),
        ("bun.lock", "bun"),
        ("bun.lockb", "bun"),
        ("package.json", "npm"),
    ],
    &[("go.mod", "go")],
];

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Tooling {
    files: Vec<Excerpt>,
    package_managers: Vec<&'static str>,
}

pub(crate) fn gather(tree: &Tree) -> Result<Tooling, Error> {
    let mut files = Vec::new();
    for (name, pick) in MANIFESTS {
        for file in tree.read_named(&[name])? {
            let picked = pick(&file.text);
            if !picked.is_empty() {
                files.push(Excerpt::new(&file.path, &picked, MAX_CHARS));
            }
        }
    }
    let configs = tree.paths().filter(|path| is_config(path));
    for file in tree.read_each(configs.take(MAX_CONFIGS)) {
        let file = file?;
        let excerpt = Excerpt::of_lines(&file.path, &file.text, MAX_CONFIG_LINES, MAX_CHARS);
        files.push(excerpt);
    }
    let package_managers = PACKAGE_MANAGERS.iter().filter_map(|choices| {
        let found = choices.iter().find(|(name, _)| tree.find(name).is_some());
        found.map(|&(_, manager)| manager)
    });
    Ok(Tooling {
        files,
        package_managers: package_managers.collect(),
    })
}

fn is_config(path: &str) -> bool {
    let name = path.strip_prefix('.').unwrap_or(path);
    let is_match = |known: &&str| name == *known || known.ends_with('.') && name.starts_with(known);
    !name.contains('/') && CONFIGS.iter().any(is_match)
}

/// Splits text before each line that `starts` a block. What precedes the first is dropped.
fn blocks(text: &str, starts: impl Fn(&str) -> bool) -> Vec<String> {
    let mut blocks: Vec<String> = Vec::new();
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        if starts(line) {
            blocks.push(String::new());
        }
        if let Some(block) = blocks.last_mut() {
            block.extend([line, "\n"]);
        }
    }
    blocks
}

/// The TOML or INI sections whose names start as one of `wanted`, in that order.
fn sections(text: &str, wanted: &[&str]) -> String {
    let is_header = |line: &str| {
        let name = line.trim_start().strip_prefix('[');
        name.is_some_and(|name| {
            name.trim_start_matches('[')
                .starts_with(char::is_alphabetic)
        })
    };
    let rank = |section: &String| {
        let name = section.trim_start().trim_start_matches('[');
        wanted.iter().position(|start| name.starts_with(start))
    };
    let mut sections = blocks(text, is_header);
    sections.retain(|section| rank(section).is_some());
    sections.sort_by_key(rank);
    sections.concat()
}

fn package_settings(text: &str) -> String {
    let package: Map<String, Value> = serde_json::from_str(text).unwrap_or_default();
    let settings = PACKAGE_KEYS
        .iter()
        .filter_map(|&key| Some(format!("\"{key}\": {:#}\n", package.get(key)?)));
    settings.collect()
}

fn go_directives(text: &str) -> String {
    let is_wanted = |line: &&str| matches!(line.split(' ').next(), Some("module" | "go"));
    text.split_inclusive('\n').filter(is_wanted).collect()
}

/// The rules, with their recipes, whose names say that they check something.
fn check_targets(text: &str) -> String {
    let is_check = |rule: &String| {
        let first = rule.lines().next().unwrap_or_default();
        first.split_once(':').is_some_and(|(targets, rest)| {
            let is_rule = !targets.contains(['=', '#']) && !rest.starts_with('=');
            let mut words = targets.split(|c: char| !c.is_alphabetic());
            is_rule && words.any(is_check_word)
        })
    };
    let rules = blocks(text, |line| !line.starts_with(char::is_whitespace));
    rules.into_iter().filter(is_check).collect()
}

fn is_check_word(word: &str) -> bool {
    let word = word.strip_suffix('s').unwrap_or(word);
    CHECK_WORDS.contains(&word) || word.ends_with("check") || word == "pytest"
}
