//! Decides what to run: the base says how, and the change says on what.

mod call;
mod go;
mod graph;
mod node;
mod python;
mod rust;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use crate::git::{Diff, Tree};
use crate::step::{Step, Target, Tool};
use crate::{GitError, Kind, path, settings};

const MAX_STEPS: usize = 24;
const MAX_FILES: usize = 2000;
/// How many projects of one language [`tools`] lists.
const MAX_LISTED: usize = 4;

struct Language {
    name: &'static str,
    extensions: &'static [&'static str],
    /// Every project's tools, to be shown.
    tools: fn(&Tree) -> Vec<Tool>,
    /// The steps that take changed files one by one, which are the ones that can fix them.
    file_steps: fn(&Diff) -> Vec<Step>,
    /// The steps for all that the change affects.
    wider_steps: fn(&Diff) -> Result<Vec<Step>, GitError>,
}

impl Language {
    fn owns(&self, file: &str) -> bool {
        self.extensions.contains(&path::extension(file))
    }

    fn steps_by_file(&self, diff: &Diff) -> Vec<Step> {
        match diff.written().any(|file| self.owns(file)) {
            true => (self.file_steps)(diff),
            false => Vec::new(),
        }
    }
}

const LANGUAGES: [Language; 4] = [python::PYTHON, rust::RUST, node::NODE, go::GO];
/// A Rust or Go build may compile these.
const NATIVE: &[&str] = &["c", "h", "cc", "cpp", "cxx", "hpp", "cu"];
const UNSUPPORTED: &[&str] = &[
    "java", "kt", "scala", "rb", "php", "cs", "swift", "ex", "exs", "erl", "hs", "ml", "lua", "jl",
    "dart", "zig", "clj", "pl", "R",
];

pub struct Plan {
    pub steps: Vec<Step>,
    /// What will not be checked, and why.
    pub gaps: Vec<String>,
}

pub fn tools(tree: &Tree) -> Vec<Tool> {
    let tools = LANGUAGES.iter().flat_map(|language| (language.tools)(tree));
    tools.collect()
}

pub fn is_source(file: &str) -> bool {
    LANGUAGES.iter().any(|language| language.owns(file))
}

pub fn fixers(diff: &Diff) -> Vec<Step> {
    if diff.files.len() > MAX_FILES {
        return Vec::new();
    }
    let steps = LANGUAGES.iter().flat_map(|it| it.steps_by_file(diff));
    let fixing = steps.filter_map(|mut step| {
        step.tool.command = step.tool.fixer.take()?;
        step.tool.format = crate::read::Format::Findings;
        Some(step)
    });
    fixing.take(MAX_STEPS).collect()
}

pub fn checks(diff: &Diff) -> Result<Plan, GitError> {
    let (mut steps, mut gaps) = (Vec::new(), Vec::new());
    if diff.files.len() > MAX_FILES {
        gaps.push(format!(
            "Nothing ran, since the change has over {MAX_FILES} files."
        ));
        return Ok(Plan { steps, gaps });
    }
    let changed_in = |extensions: &[&str]| {
        diff.written().find(|file| {
            extensions.contains(&path::extension(file))
                && !path::has_folder(file, &["docs", "doc", "examples", "testdata", "fixtures"])
        })
    };
    for language in &LANGUAGES {
        let wider = (language.wider_steps)(diff)?;
        if let Some(file) = changed_in(language.extensions)
            && wider.iter().all(|step| step.tool.kind != Kind::Tests)
        {
            let name = language.name;
            gaps.push(format!(
                "No {name} test that Outrider can run reaches {file}."
            ));
        }
        steps.extend(language.steps_by_file(diff).into_iter().map(|step| {
            let extension = path::extension(&step.targets[0].file).to_owned();
            step.probing(&diff.base, |file| path::extension(file) == extension)
        }));
        steps.extend(wider);
    }
    let compiles_native = steps.iter().any(|step| step.tool.format.compiles());
    let native = changed_in(NATIVE).filter(|_| !compiles_native);
    if let Some(file) = changed_in(UNSUPPORTED).or(native) {
        gaps.push(format!(
            "Outrider cannot build or test the language of {file}."
        ));
    }

    let planned = steps.len();

    steps.sort_by(|a, b| (&a.tool.dir, a.tool.kind).cmp(&(&b.tool.dir, b.tool.kind)));
    steps.truncate(MAX_STEPS);
    if steps.len() < planned {
        gaps.push(format!(
            "{} of {planned} checks did not run: the limit is {MAX_STEPS}.",
            planned - steps.len()
        ));
    }
    Ok(Plan { steps, gaps })
}

/// Whether a change to `file` can matter to a project whose sources have these `extensions`.
fn matters(file: &str, extensions: &[&str]) -> bool {
    extensions.contains(&path::extension(file)) || !is_source(file) && !path::is_documentation(file)
}

fn is_vendored(file: &str) -> bool {
    path::has_folder(file, &["node_modules", "vendor", "site-packages", ".venv"])
}

/// The written files with these `extensions`, by the project that each is in.
fn written_by_project<'a, Project: Ord>(
    diff: &'a Diff,
    extensions: &[&str],
    project_of: impl Fn(&'a str) -> Option<Project>,
) -> BTreeMap<Project, Vec<Target>> {
    let mut projects = BTreeMap::<_, Vec<_>>::new();
    for file in diff.written() {
        if extensions.contains(&path::extension(file))
            && !is_vendored(file)
            && !path::has_folder(file, &["testdata"])
            && let Some(project) = project_of(file)
        {
            projects
                .entry(project)
                .or_default()
                .push(Target::file(file));
        }
    }
    projects
}

/// The shallowest of `folders` that are projects in their own right.
fn main_projects<'a>(folders: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let is_main = |dir: &&str| {
        let inside = path::join(dir, "x");
        !path::belongs_to_tests(&inside)
            && !is_vendored(&inside)
            && !path::has_folder(&inside, &["docs", "examples", "fuzz"])
    };
    let mut folders: Vec<_> = folders.filter(is_main).collect();
    folders.sort_by_key(|dir| (path::upwards(dir).count(), *dir));
    folders.dedup();
    folders.truncate(MAX_LISTED);
    folders
}

/// The lines of the CI and task files that apply to `dir`, without comments.
fn automation<'a>(tree: &'a Tree, dir: &str) -> Vec<&'a str> {
    let folders: BTreeSet<_> = path::upwards(dir).chain(settings::CI_FOLDERS).collect();
    let files = folders.into_iter().flat_map(|it| tree.settings_in(it));
    let files = files.filter(|file| settings::runs_commands(file));
    let lines = files.flat_map(|file| tree.setting("", file).lines());
    lines
        .filter(|line| !line.trim_start().starts_with('#'))
        .collect()
}

/// Whether `dir`, or a folder above it, has a file with one of these names.
fn has_above(tree: &Tree, dir: &str, names: &[&str]) -> bool {
    path::upwards(dir).any(|dir| names.iter().any(|name| tree.has(dir, name)))
}
