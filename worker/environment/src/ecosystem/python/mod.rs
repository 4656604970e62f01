//! Python, by uv.

mod foreign;
mod includes;
mod plan;
mod version;

use std::collections::HashSet;
use std::sync::LazyLock;

use anyhow::Result;
use outrider_registry_proxy::Kind;
use regex::{Captures, Regex};

use super::{Ecosystem, Site};
use crate::recipe::Recipe;
use crate::source::{Source, file_name};
use crate::toolchain::Wish;
use crate::{Environment, WORKSPACE};

const BUILT_FILES_FINDER: &str = include_str!("../../../scripts/outrider_built.py");
const PROJECT_FILES: &[&str] = &["pyproject.toml", "setup.py", "setup.cfg", "Pipfile"];
const EXTENSION_SOURCES: &[&str] = &["c", "cc", "cpp", "h", "hpp", "pxd", "pyx", "rs"];
const LOCKS: &[&str] = &["uv.lock", "poetry.lock", "Pipfile.lock"];

/// Lines of a requirements file that name an index. The worker's settings decide that.
static INDEX_OPTION: LazyLock<Regex> = LazyLock::new(|| {
    let option = r"-i|--index-url|--extra-index-url|--trusted-host";
    Regex::new(&format!(
        r"(?m)^[ \t]*({option}|(-f|--find-links)[ =]+https?:).*$"
    ))
    .expect("it is valid")
});

static LOCKED_REGISTRY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"registry = "https?://[^"]*""#).expect("it is valid"));

static LOCKED_FILE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(source = )?\{ url = "([^"]*)""#).expect("it is valid"));

pub(super) struct Python;

impl Ecosystem for Python {
    fn name(&self) -> &'static str {
        "Python"
    }

    fn registry(&self) -> Kind {
        Kind::Pypi
    }

    fn marks_project(&self, path: &str) -> bool {
        PROJECT_FILES.contains(&path) || plan::is_wanted_requirements(path)
    }

    fn is_manifest(&self, path: &str) -> bool {
        let name = file_name(path);
        let lists = [PROJECT_FILES, LOCKS, plan::TOOL_SETTINGS];
        lists.iter().any(|list| list.contains(&name)) || is_requirements(path)
    }

    /// Also for a repository with no manifest, whose set-up command may use pip.
    fn toolchains(&self, source: &Source, folders: &[String], python: &str) -> Result<Vec<Wish>> {
        Ok(vec![version::wish(source, folders, python)])
    }

    fn included_names(&self, source: &Source, folders: &[String]) -> Result<HashSet<String>> {
        includes::names(source, folders)
    }

    fn is_compiled_in(&self, path: &str) -> bool {
        let extension = path.rsplit_once('.').map(|(_, extension)| extension);
        extension.is_some_and(|extension| EXTENSION_SOURCES.contains(&extension))
    }

    fn activate(&self, home: &str, environment: &mut Environment) {
        let venv = format!("{home}/venv");
        for name in ["VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"] {
            environment.set(name, &venv);
        }
        environment.set("UV_PYTHON", &format!("{venv}/bin/python"));
        environment.set("UV_PYTHON_DOWNLOADS", "never");
        // `uv run` takes the environment as it is.
        environment.set("UV_NO_SYNC", "true");
        environment.set("UV_OFFLINE", "true");
        environment.put_on_path(&format!("{venv}/bin"));
    }

    fn prepare(&self, site: &Site, recipe: &mut Recipe) -> Result<()> {
        let indexes = site.registries.iter().map(|index| recipe.admit(index));
        let indexes: Vec<_> = indexes.collect();
        for (name, urls) in [
            ("UV_DEFAULT_INDEX", &indexes[..1]),
            ("PIP_INDEX_URL", &indexes[..1]),
            ("UV_INDEX", &indexes[1..]),
            ("PIP_EXTRA_INDEX_URL", &indexes[1..]),
        ] {
            if !urls.is_empty() {
                recipe.export(name, &urls.join(" "));
            }
        }
        for path in site.source.paths().filter(|path| is_requirements(path)) {
            let text = site.source.text(path)?;
            if INDEX_OPTION.is_match(&text) {
                let text = INDEX_OPTION.replace_all(&text, "");
                recipe.replace(path, text);
            }
        }
        for path in site.folders.iter().map(|folder| format!("{folder}uv.lock")) {
            let lock = redirect_lock(&site.source.text(&path)?, &indexes[0]);
            if !lock.is_empty() {
                recipe.replace(&path, lock);
            }
        }
        let (finder, roots) = (recipe.file(BUILT_FILES_FINDER), recipe.file(roots(site)));
        recipe.step(&["make_venv", &finder, &roots]);
        Ok(())
    }

    fn install(&self, source: &Source, folder: &str, recipe: &mut Recipe) -> Result<()> {
        plan::install(source, folder, recipe)
    }

    fn finish(&self, recipe: &mut Recipe) {
        recipe.step(&["make_own_packages_editable"]);
    }
}

fn is_requirements(path: &str) -> bool {
    (path.ends_with(".txt") || path.ends_with(".in"))
        && (path.contains("requirements") || path.contains("constraints"))
}

/// A `uv.lock` whose packages all come from `index`, so that a set-up command can run `uv sync`.
/// It goes by uv's own layout of lines, as a parsed lock takes many times its size in memory.
fn redirect_lock(lock: &str, index: &str) -> String {
    let (mut name, mut is_from_registry) = ("", false);
    let (mut redirected, registry) = (String::new(), format!("registry = \"{index}\""));
    for line in lock.split_inclusive('\n') {
        match line.split_once(" = ") {
            Some(("name", quoted)) => name = quoted.trim().trim_matches('"'),
            Some(("source", source)) => is_from_registry = source.starts_with("{ registry"),
            _ => {}
        }
        let relink = |found: &Captures| match is_from_registry && found.get(1).is_none() {
            true => format!("{{ url = \"{index}{name}/{}\"", file_name(&found[2])),
            false => found[0].to_owned(),
        };
        // Dependencies name their source too, where a package is locked at several versions.
        let line = LOCKED_REGISTRY.replace_all(line, &registry);
        redirected += &LOCKED_FILE.replace_all(&line, relink);
    }
    redirected
}

/// A `.pth` file. An editable install knows only the packages of the installed commit, and many
/// projects cannot be installed at all.
fn roots(site: &Site) -> String {
    let mut lines = String::from("import outrider_built\n");
    for folder in site
        .folders
        .iter()
        .filter(|folder| !folder.contains(['\n', '\r']))
    {
        lines += &format!("{WORKSPACE}/{folder}\n");
        if !site.source.has(&format!("{folder}src/__init__.py")) {
            lines += &format!("{WORKSPACE}/{folder}src\n");
        }
    }
    lines
}
