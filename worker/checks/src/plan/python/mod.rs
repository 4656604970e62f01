//! Python: linters on the changed files, and the tests that import them.

mod imports;
mod project;
mod recipes;
mod suite;

use std::collections::{BTreeMap, HashSet};

use super::graph::{self, Graph};
use super::{Language, is_vendored, main_projects, matters, written_by_project};
use crate::git::{Diff, Tree};
use crate::step::{Step, Tool};
use crate::text::regex;
use crate::{GitError, path};
use project::Project;

pub(super) const PYTHON: Language = Language {
    name: "Python",
    extensions: &["py"],
    tools,
    file_steps,
    wider_steps,
};

fn is_source(file: &&str) -> bool {
    file.ends_with(".py") && !is_vendored(file)
}

/// The nearest folder with a manifest, or else the root.
fn project_of<'a>(tree: &Tree, file: &'a str) -> &'a str {
    let is_project = |dir: &&str| {
        let manifests = ["pyproject.toml", "setup.cfg", "manage.py"];
        let is_part = tree.has(dir, "__init__.py") || path::belongs_to_tests(&path::join(dir, "x"));
        manifests.iter().any(|name| tree.has(dir, name))
            || !is_part && (tree.has(dir, "setup.py") || tree.has(dir, "requirements.txt"))
    };
    path::upwards(path::parent(file))
        .find(is_project)
        .unwrap_or("")
}

fn tools(tree: &Tree) -> Vec<Tool> {
    let mut tools = Vec::new();
    let tests = tree
        .paths()
        .filter(|file| is_source(file) && path::name(file).contains("test"));
    let is_other = ["Cargo.toml", "go.mod", "package.json"]
        .iter()
        .any(|name| tree.has("", name));
    let root = tree
        .paths()
        .find(is_source)
        .filter(|_| !is_other)
        .map(|_| "");
    for dir in main_projects(tests.map(|file| project_of(tree, file)).chain(root)) {
        let project = Project::new(tree, dir);
        tools.extend(project.linters().into_iter().map(|linter| linter.tool));
        tools.extend(project.suite().map(|suite| suite.tool));
    }
    tools
}

fn file_steps(diff: &Diff) -> Vec<Step> {
    let mut steps = Vec::new();
    let projects = written_by_project(diff, &["py"], |file| Some(project_of(&diff.base, file)));
    for (dir, files) in projects {
        let project = Project::new(&diff.base, dir);
        for mut linter in project.linters() {
            let mut files = files.clone();
            if linter.tool.command.contains("mypy --no-pretty") && linter.usage.scope.is_empty() {
                linter.usage.scope = project.typed_places();
                // Few projects that name no places have typed their tests.
                let has_places = !linter.usage.scope.is_empty();
                files.retain(|it| has_places || !path::belongs_to_tests(&it.file));
            }
            steps.extend(linter.on(&files));
        }
    }
    steps
}

fn wider_steps(diff: &Diff) -> Result<Vec<Step>, GitError> {
    let changed: Vec<_> = diff
        .changed()
        .filter(|file| matters(file, &["py"]))
        .collect();
    if changed.is_empty() {
        return Ok(Vec::new());
    }
    let mut suites = BTreeMap::new();
    let mut tests = HashSet::new();
    for file in diff.head.paths().filter(is_source) {
        if !path::belongs_to_tests(file) && !path::name(file).contains("test") {
            continue;
        }
        let dir = project_of(&diff.base, file);
        if !suites.contains_key(dir) {
            suites.insert(dir, Project::new(&diff.base, dir).suite()?);
        }
        // A test that the change wrote runs even where the project's command does not look.
        if suites[dir].is_test(file) && (suites[dir].collects(file) || diff.has_new_content(file)) {
            tests.insert(file);
        }
    }
    if tests.is_empty() {
        return Ok(Vec::new());
    }

    let changed_names = changed.iter().map(|file| path::name(file)).collect();
    let mut graph = Graph::default();
    diff.head
        .read_each(diff.head.paths().filter(is_source), |file, text| {
            graph.add(file, imports::uses(file, text, tests.contains(file)));
            graph.add(file, graph::indirect_uses(file, text, &changed_names));
            if tests.contains(file) {
                graph.add(file, path::upwards(path::parent(file)).map(imports::below));
            }
        })?;
    let is_changed: HashSet<_> = changed.iter().copied().collect();
    let reached = graph.reach(changed.iter().copied(), |file| {
        let is_changed = is_changed.contains(file);
        let mut names = Vec::new();
        if is_changed {
            names.extend(graph::indirect_names(file));
        }
        if file.ends_with(".py") {
            names.extend(imports::names(&diff.head, file, is_changed));
        }
        names
    });
    // Settings affect every test, but less nearly than anything else.
    let is_setting = regex!(
        r"^(pyproject\.toml|setup\.(cfg|py)|\.?pytest\.\w+|tox\.ini|.*requirements.*|(uv|poetry)\.lock)$"
    );
    let configured = changed
        .iter()
        .filter(|file| is_setting.is_match(path::name(file)));
    let configured = configured.flat_map(|file| diff.head.under(path::parent(file)));
    let mut seen = HashSet::new();
    let affected = reached.into_iter().chain(configured);
    let affected = affected.filter(|file| tests.contains(file) && seen.insert(*file));
    let runner_of = |file| Some(&suites.get(project_of(&diff.base, file))?.tool);
    Ok(graph::test_steps(diff, affected, runner_of, &tests))
}
