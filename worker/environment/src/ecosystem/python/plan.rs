//! What to install for one Python project.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use toml::Value;

use super::foreign;
use crate::ecosystem::at;
use crate::recipe::Recipe;
use crate::source::Source;

/// The names of extras, groups and requirements files that tests and linters need.
pub(super) const FOR_DEVELOPERS: &[&str] = &[
    "dev",
    "develop",
    "development",
    "lint",
    "linting",
    "quality",
    "test",
    "testing",
    "tests",
    "typing",
];
const RUNTIME_REQUIREMENTS: &[&str] = &["", "base", "common", "core", "main", "runtime"];

/// Files that may configure a tool.
pub(super) const TOOL_SETTINGS: &[&str] = &[
    "pyproject.toml",
    "setup.cfg",
    "tox.ini",
    "pytest.ini",
    ".pre-commit-config.yaml",
    "ruff.toml",
    ".ruff.toml",
    ".flake8",
    "mypy.ini",
    ".mypy.ini",
    ".pylintrc",
    "pylintrc",
    ".isort.cfg",
];
/// Each tool, and what shows in those files' names or text that it is used.
const TOOLS: &[(&str, &str)] = &[
    ("ruff", r"\[tool\.ruff|id: ruff|ruff\.toml"),
    ("flake8", r"\[flake8\]|id: flake8|\.flake8"),
    ("black", r"\[tool\.black|id: black"),
    ("isort", r"\[(tool[.:])?isort|id: isort|\.isort\.cfg"),
    ("mypy", r"\[(tool\.)?mypy|id: mypy"),
    ("pylint", r"\[(tool\.)?pylint|id: pylint|pylintrc"),
    ("pytest-cov", r"--cov\b"),
    (
        "pytest-xdist",
        r#"--numprocesses|-n[ =",]*(auto|logical)\b"#,
    ),
    ("pytest-asyncio", r"asyncio_mode"),
];

static REQUIREMENTS: LazyLock<Regex> = LazyLock::new(|| {
    let forms = r"requirements[-_./]?(\w*)|(\w+)[-_]requirements|(tests?)/requirements";
    Regex::new(&format!(r"^(?:{forms})\.txt$")).expect("it is valid")
});

/// `path` is named from the project's folder.
pub(super) fn is_wanted_requirements(path: &str) -> bool {
    REQUIREMENTS.captures(path).is_some_and(|found| {
        let (_, [purpose]) = found.extract();
        FOR_DEVELOPERS.contains(&purpose) || RUNTIME_REQUIREMENTS.contains(&purpose)
    })
}

pub(super) fn install(source: &Source, folder: &str, recipe: &mut Recipe) -> Result<()> {
    // These come first, so that the lockfile and the checkout itself have the last word.
    let mut files: Vec<_> = source.below(folder).collect();
    files.retain(|path| is_wanted_requirements(path));
    files.sort_by_key(|path| RUNTIME_REQUIREMENTS.iter().any(|name| is_named(path, name)));
    for file in files {
        recipe.step(&["add_requirements", file]);
    }
    let attempts = attempts(source, folder, recipe)?;
    if !attempts.is_empty() {
        recipe.first_of(&attempts);
    }
    recipe.step(&[vec!["add_packages", "pytest"], tools(source, folder)?].concat());
    Ok(())
}

fn is_named(requirements: &str, purpose: &str) -> bool {
    let found = REQUIREMENTS.captures(requirements);
    found.is_some_and(|found| found.extract().1 == [purpose])
}

/// Ways to install the project, best first, each with what it gives up.
fn attempts(
    source: &Source,
    folder: &str,
    recipe: &mut Recipe,
) -> Result<Vec<(Vec<String>, String)>> {
    let has = |name| source.has(&format!("{folder}{name}"));
    let pyproject = source.toml(&format!("{folder}pyproject.toml"))?;
    let extras = for_developers(&pyproject, &["project", "optional-dependencies"]);
    let groups = options(
        "--group",
        for_developers(&pyproject, &["dependency-groups"]),
    );
    let foreign = foreign::read(source, folder, &pyproject)?;

    let mut unlocked = [words(&["add_packages"]), groups.clone()].concat();
    if !foreign.requirements.is_empty() {
        unlocked.extend(options(
            "--requirement",
            [recipe.file(foreign.requirements)],
        ));
    }
    let is_described = pyproject.get("project").is_some();
    let has_build = has("setup.py") || pyproject.get("build-system").is_some();
    let is_off = |keys: &[&str]| at(&pyproject, keys) == Some(&false.into());
    let is_package = (has_build || is_described)
        && !is_off(&["tool", "uv", "package"])
        && !is_off(&["tool", "poetry", "package-mode"]);
    // Extras outside pyproject.toml are known only to the build, and uv passes over missing ones.
    let editable = format!(".[{}]", FOR_DEVELOPERS.join(","));
    let with_itself = [unlocked.clone(), options("--editable", [editable])].concat();
    if is_described {
        unlocked.extend(options("--requirement", ["pyproject.toml"]));
        unlocked.extend(options("--extra", &extras));
    }
    let usual = if is_package { &with_itself } else { &unlocked };

    let mut attempts = Vec::new();
    let mut lock = None;
    if has("uv.lock") {
        lock = Some("uv.lock");
        let locked = [
            words(&["add_locked_packages"]),
            options("--extra", &extras),
            groups,
        ];
        attempts.push((locked.concat(), String::new()));
    } else if let Some((name, pins)) = foreign.lock.filter(|_| usual.len() > 1) {
        lock = Some(name);
        let pinned = [usual.clone(), options("--constraint", [recipe.file(pins)])];
        attempts.push((pinned.concat(), String::new()));
    }
    let loss = lock.map_or(String::new(), |lock| {
        format!("The versions in {folder}{lock} could not be installed, so others are used.")
    });
    if usual.len() > 1 {
        attempts.push((usual.clone(), loss.clone()));
    }
    if at(&pyproject, &["tool", "uv", "sources"]).is_some() {
        let loss = format!("{loss} `tool.uv.sources` could not be followed.");
        let plain = [usual.clone(), words(&["--no-sources"])];
        attempts.push((plain.concat(), loss.trim().into()));
    }
    // With no build system, it may never have been meant as a package.
    if is_package && !has_build {
        attempts.push((unlocked, loss));
    } else if is_package && unlocked.len() > 1 {
        // Most tests need only the dependencies, but this remains a failure.
        attempts.push(([words(&["in_part"]), unlocked].concat(), loss));
    }
    Ok(attempts)
}

fn for_developers(file: &Value, keys: &[&str]) -> Vec<String> {
    let table = at(file, keys).and_then(Value::as_table);
    let names = table.into_iter().flat_map(|table| table.keys());
    let wanted = names.filter(|name| FOR_DEVELOPERS.contains(&&*name.to_lowercase()));
    wanted.cloned().collect()
}

fn tools(source: &Source, folder: &str) -> Result<Vec<&'static str>> {
    let mut settings = String::new();
    for place in [folder, ""] {
        for name in TOOL_SETTINGS {
            let path = format!("{place}{name}");
            if source.has(&path) {
                settings += &format!("{name}\n{}\n", source.manifest(&path)?);
            }
        }
    }
    let is_used = |sign: &str| Regex::new(sign).expect("it is valid").is_match(&settings);
    let used = TOOLS.iter().filter(|(_, sign)| is_used(sign));
    Ok(used.map(|(tool, _)| *tool).collect())
}

fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.into()).collect()
}

fn options(name: &str, values: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    let option = |value: &str| format!("{name}={value}");
    values
        .into_iter()
        .map(|value| option(value.as_ref()))
        .collect()
}
