//! The files that configure tests and linters, and moving those settings between trees.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::git::{Diff, Edit, Tree};
use crate::text::regex;
use crate::{GitError, path};

pub const CI_FOLDERS: [&str; 4] = [".github/workflows", ".circleci", ".ci", "ci"];

/// Which of a file's content is settings. Keys are JSON pointers.
#[derive(Clone, Copy)]
pub enum Part {
    Whole,
    Toml(&'static [&'static str]),
    Json(&'static [&'static str]),
    IniSections,
}

pub fn part(file: &str) -> Option<Part> {
    let whole = regex!(
        r"(?x)^(
          conftest\.py | \.?pytest\.(ini|toml) | tox\.ini | noxfile\.py | \.flake8 | \.?ruff\.toml
        | \.?mypy\.ini | \.isort\.cfg | \.?clippy\.toml | \.?rustfmt\.toml
        | \.(eslint|prettier|mocha)(rc|ignore)(\.\w+)? | mocha\.opts
        | (eslint|prettier|jest|vitest)\.(config|workspace)\.\w+ | tsconfig\.json
        )$"
    );
    Some(match path::name(file) {
        "pyproject.toml" => Part::Toml(&[
            "/tool/pytest",
            "/tool/ruff",
            "/tool/black",
            "/tool/isort",
            "/tool/mypy",
        ]),
        "Cargo.toml" => Part::Toml(&[
            "/lints",
            "/workspace/lints",
            "/package/autotests",
            "/lib/test",
            "/lib/doctest",
            "/lib/harness",
            "/profile/test",
        ]),
        "package.json" => {
            Part::Json(&["/scripts", "/jest", "/mocha", "/eslintConfig", "/prettier"])
        }
        "setup.cfg" => Part::IniSections,
        "config" | "config.toml" if path::name(path::parent(file)) == ".cargo" => Part::Whole,
        name if whole.is_match(name) => Part::Whole,
        _ => return None,
    })
}

/// Whether planning may need the file's text.
pub fn configures(file: &str) -> bool {
    const NAMES: &str = r"^(go\.mod|setup\.py|Pipfile|.*requirements.*\.(txt|in))$";
    part(file).is_some() || runs_commands(file) || regex!(NAMES).is_match(path::name(file))
}

/// Whether the file says what a project's CI or its contributors run.
pub fn runs_commands(file: &str) -> bool {
    const NAMES: &str = r"^(GNUmakefile|[Mm]akefile|\.?[Jj]ustfile|Makefile\.toml|\.(pre-commit-config|gitlab-ci|travis)\.ya?ml)$";
    regex!(NAMES).is_match(path::name(file)) || CI_FOLDERS.contains(&path::parent(file))
}

/// The edits that give the head tree the base's settings.
pub fn restored(diff: &Diff) -> Result<Vec<Edit>, GitError> {
    let mut edits = Vec::new();
    for (file, part) in diff.changed().filter_map(|file| Some((file, part(file)?))) {
        edits.extend(graft(file, part, &diff.base, &diff.head)?);
    }
    Ok(edits)
}

/// The edit that gives `onto` the `part` of `file` that `from` has, unless the two agree on it.
pub fn graft(file: &str, part: Part, from: &Tree, onto: &Tree) -> Result<Option<Edit>, GitError> {
    let (source, target) = (from.setting("", file), onto.setting("", file));
    let text = match part {
        Part::Whole => return Ok(Some((file.into(), from.entry(file).cloned()))),
        _ if !onto.has("", file) && source.is_empty() => None,
        Part::Toml(keys) => graft_keys(keys, from_toml(source), from_toml(target))
            .and_then(|table| toml::to_string(&table).ok()),
        Part::Json(keys) => graft_keys(keys, from_json(source), from_json(target))
            .as_ref()
            .and_then(to_json),
        Part::IniSections => {
            let ((wanted, _), (present, rest)) = (split_ini(source), split_ini(target));
            (wanted != present).then(|| rest + &wanted)
        }
    };
    text.map(|text| Ok((file.into(), Some(onto.store(&text)?))))
        .transpose()
}

pub fn from_toml(text: &str) -> Option<Value> {
    toml::from_str(text).ok()
}

pub fn from_json<T: DeserializeOwned>(text: &str) -> Option<T> {
    serde_json::from_str(if text.is_empty() { "{}" } else { text }).ok()
}

fn to_json(value: &impl Serialize) -> Option<String> {
    serde_json::to_string_pretty(value).ok()
}

/// The strings in a list, or the words in a string.
pub fn strings(value: &Value) -> Vec<String> {
    match value {
        Value::Array(list) => list
            .iter()
            .filter_map(Value::as_str)
            .map(String::from)
            .collect(),
        Value::String(text) => text.split_whitespace().map(String::from).collect(),
        _ => Vec::new(),
    }
}

fn graft_keys(keys: &[&str], source: Option<Value>, target: Option<Value>) -> Option<Value> {
    let (source, original) = (source?, target?);
    let mut target = original.clone();
    for key in keys {
        let wanted = source.pointer(key);
        if wanted == target.pointer(key) {
            continue;
        }
        let (parents, name) = key.rsplit_once('/')?;
        let mut table = target.as_object_mut()?;
        for parent in parents.split('/').skip(1) {
            let child = table.entry(parent).or_insert(serde_json::json!({}));
            table = child.as_object_mut()?;
        }
        match wanted {
            Some(value) => table.insert(name.into(), value.clone()),
            None => table.remove(name),
        };
    }
    (target != original).then_some(target)
}

/// The sections for tests and linters, then the others.
fn split_ini(text: &str) -> (String, String) {
    let (mut settings, mut rest) = (String::new(), String::new());
    let mut is_setting = false;
    for line in text.lines() {
        if line.starts_with('[') {
            is_setting = regex!(r"^\[(tool:)?(pytest|flake8|mypy|isort)").is_match(line);
        }
        let side = if is_setting { &mut settings } else { &mut rest };
        side.extend([line, "\n"]);
    }
    (settings, rest)
}

/// The value of `key` in an INI section whose name starts with `section`, a line at a time.
pub fn ini_lines<'a>(text: &'a str, section: &str, key: &str) -> Vec<&'a str> {
    let (mut in_section, mut in_key) = (false, false);
    let mut lines = Vec::new();
    for line in text.lines() {
        if let Some(name) = line.strip_prefix('[') {
            (in_section, in_key) = (name.starts_with(section), false);
        } else if line.starts_with([' ', '\t']) {
            lines.extend(in_key.then_some(line.trim()));
        } else if let Some((name, value)) = line.split_once('=') {
            in_key = in_section && name.trim() == key;
            lines.extend(in_key.then_some(value.trim()));
        }
    }
    lines
}

/// Whether the change adds a pytest hook or plug-in, which can report any result it likes.
pub fn can_forge_results(diff: &Diff) -> bool {
    let hook = regex!(
        r"pytest_(runtest|pyfunc|report_|collection_modifyitems|itemcollected|plugins)|[\s\x22']-p\b"
    );
    let hooks = |tree: &Tree, file| hook.find_iter(tree.setting("", file)).count();
    let mut files = diff.changed().filter(|file| part(file).is_some());
    files.any(|file| hooks(&diff.head, file) > hooks(&diff.base, file))
}
