//! JavaScript and TypeScript: a package's scripts, on the changed files and the tests that import them.

mod imports;
mod project;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::call::Scoped;
use super::graph::{self, Graph};
use super::{Language, is_vendored, main_projects, matters, written_by_project};
use crate::git::{Diff, Tree};
use crate::step::{Step, Tool};
use crate::text::regex;
use crate::{GitError, path, settings};
use project::Project;

const EXTENSIONS: &[&str] = &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"];

pub(super) const NODE: Language = Language {
    name: "JavaScript or TypeScript",
    extensions: EXTENSIONS,
    tools,
    file_steps,
    wider_steps,
};

/// The folders of the packages that `file` is in, nearest first.
fn packages_of<'a>(tree: &Tree, file: &'a str) -> impl Iterator<Item = &'a str> {
    path::upwards(path::parent(file)).filter(|dir| tree.has(dir, "package.json"))
}

/// Asks each package once, since many files share one.
fn each_package<'a, T>(
    tree: &'a Tree,
    ask: impl Fn(Project<'a>) -> Option<T>,
) -> BTreeMap<&'a str, T> {
    let dirs = tree
        .folders_with("package.json")
        .filter(|dir| !is_vendored(dir));
    dirs.filter_map(|dir| Some((dir, ask(Project::new(tree, dir))?)))
        .collect()
}

fn nearest<'a, 'b, T>(answers: &'b BTreeMap<&'a str, T>, file: &str) -> Option<(&'a str, &'b T)> {
    let found = path::upwards(path::parent(file)).find_map(|dir| answers.get_key_value(dir));
    found.map(|(dir, answer)| (*dir, answer))
}

fn tools(tree: &Tree) -> Vec<Tool> {
    let mut tools = Vec::new();
    for dir in main_projects(tree.folders_with("package.json")) {
        let project = Project::new(tree, dir);
        tools.extend(project.build());
        tools.extend(project.linters().into_iter().map(|linter| linter.tool));
        tools.extend(project.whole_linters());
        tools.extend(project.tests().map(|tests| tests.tool));
    }
    tools
}

fn file_steps(diff: &Diff) -> Vec<Step> {
    let some = |linters: Vec<Scoped>| (!linters.is_empty()).then_some(linters);
    let mut linters = each_package(&diff.base, |project| some(project.linters()));
    let projects = written_by_project(diff, EXTENSIONS, |file| Some(nearest(&linters, file)?.0));
    let mut steps = Vec::new();
    for (dir, files) in projects {
        let own = linters.remove(dir).into_iter().flatten();
        steps.extend(own.filter_map(|linter| linter.on(&files)));
    }
    steps
}

fn wider_steps(diff: &Diff) -> Result<Vec<Step>, GitError> {
    let (base, head) = (&diff.base, &diff.head);
    let changed: Vec<_> = diff
        .changed()
        .filter(|file| matters(file, EXTENSIONS))
        .collect();
    if changed.is_empty() {
        return Ok(Vec::new());
    }
    let is_source = |file: &&str| EXTENSIONS.contains(&path::extension(file)) && !is_vendored(file);
    let runners = each_package(base, |project| project.tests());
    let built_in = Project::new(base, "").runner("node --test");
    let changed_names = changed.iter().map(|file| path::name(file)).collect();
    let (mut graph, mut tests) = (Graph::default(), HashSet::new());
    head.read_each(head.paths().filter(is_source), |file, text| {
        let package = packages_of(head, file).next().unwrap_or("");
        graph.add(file, imports::uses(file, text, package));
        graph.add(file, graph::indirect_uses(file, text, &changed_names));
        let is_collected = match nearest(&runners, file) {
            Some((_, runner)) => runner.usage.covers(file) || diff.has_new_content(file),
            None => text.contains("node:test"),
        };
        if is_collected && is_test(file, text) {
            tests.insert(file);
        }
    })?;

    let package_names = each_package(head, |project| project.name().map(String::from));
    let is_changed: HashSet<_> = changed.iter().copied().collect();
    let reached = graph.reach(changed.iter().copied(), |file| {
        let package = nearest(&package_names, file).map(|(dir, name)| (&**name, dir));
        let indirect = graph::indirect_names(file)
            .into_iter()
            .filter(|_| is_changed.contains(file));
        indirect.chain(imports::names(file, package)).collect()
    });
    let is_setting = |file: &&str| {
        settings::part(file).is_some()
            && regex!(r"^(package|jest|vitest|tsconfig|\.?mocha)").is_match(path::name(file))
    };
    let touched = changed
        .iter()
        .copied()
        .filter(|file| is_source(file) || is_setting(file));
    let wholly_affected = touched
        .clone()
        .filter_map(|file| match nearest(&runners, file) {
            // Nothing says how a script's tests reach the code.
            Some((dir, runner)) if !runner.tool.takes_targets => Some(dir),
            _ => is_setting(&file).then(|| path::parent(file)),
        });
    let wholly_affected: BTreeSet<_> = wholly_affected.collect();
    let everything = wholly_affected.iter().flat_map(|dir| head.under(dir));
    let mut seen = HashSet::new();
    let affected = reached.into_iter().chain(everything);
    let affected = affected.filter(|file| tests.contains(file) && seen.insert(*file));
    let runner_of = |file| {
        Some(
            &nearest(&runners, file)
                .map(|it| it.1)
                .or(built_in.as_ref())?
                .tool,
        )
    };
    let mut steps = graph::test_steps(diff, affected, runner_of, &tests);

    let mut packages: BTreeSet<_> = touched
        .filter_map(|file| packages_of(base, file).next())
        .collect();
    let tested = runners
        .keys()
        .filter(|dir| steps.iter().any(|step| step.tool.dir == **dir));
    packages.extend(tested);
    for project in packages.into_iter().map(|dir| Project::new(base, dir)) {
        let whole = project.build().into_iter().chain(project.whole_linters());
        steps.extend(whole.filter_map(|tool| tool.on([])));
    }
    Ok(steps)
}

/// A test that needs no browser, as opposed to a helper beside the tests.
fn is_test(file: &str, text: &str) -> bool {
    let is_named = regex!(r"(^|[._-])(test|spec)\.\w+$").is_match(path::name(file));
    let declares = regex!(r"(?m)^\s*(await )?(test|it|describe|suite)(\.\w+)*\(").is_match(text);
    (is_named || declares && path::belongs_to_tests(file))
        && !text.contains("@playwright/test")
        && !path::has_folder(file, &["cypress", "fixtures"])
}
