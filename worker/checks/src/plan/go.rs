//! Go: the changed packages, and those that import them.

use std::collections::{BTreeMap, HashSet};

use super::graph::Graph;
use super::{Language, is_vendored, main_projects, matters, written_by_project};
use crate::git::{Diff, Tree};
use crate::read::Format;
use crate::step::{Step, Target, Tool};
use crate::text::{quote, regex};
use crate::{GitError, Kind, path};

pub(super) const GO: Language = Language {
    name: "Go",
    extensions: &["go"],
    tools,
    file_steps,
    wider_steps,
};

const MAX_IMPORTERS: usize = 40;

#[derive(Default)]
struct Package {
    has_code: bool,
    has_tests: bool,
}

fn module_of<'a>(tree: &Tree, dir: &'a str) -> Option<&'a str> {
    path::upwards(dir).find(|dir| tree.has(dir, "go.mod"))
}

fn import_path(tree: &Tree, dir: &str) -> Option<String> {
    let module = module_of(tree, dir)?;
    let name =
        regex!(r#"(?m)^\s*module\s+"?([^\s"]+)"#).captures(tree.setting(module, "go.mod"))?;
    Some(path::join(&name[1], path::below(module, dir)?))
}

/// Whether `./...` would take the file on Linux, as far as its path says.
fn is_source(file: &&str) -> bool {
    let is_left_out = regex!(
        r"(^|/)([_.]|testdata/)|_(windows|darwin|freebsd|openbsd|netbsd|plan9|js|wasm|wasip1)(_\w+)?\.go$"
    );
    file.ends_with(".go") && !is_vendored(file) && !is_left_out.is_match(file)
}

fn builds_by_default(text: &str) -> bool {
    let constraint = regex!(r"(?m)^//go:build (.*)").captures(text);
    constraint
        .is_none_or(|found| regex!(r"^\(?(!|go1)|(^|[ (])(linux|unix|cgo)\b").is_match(&found[1]))
}

fn imports(text: &str) -> Vec<String> {
    let blocks = regex!(r"(?m)^import\s*(\([^)]*|.*)").find_iter(text);
    let paths = blocks.flat_map(|block| regex!(r#""([^"\n]+)""#).captures_iter(block.as_str()));
    paths.map(|found| found[1].to_owned()).collect()
}

fn go_tools(module: &str) -> [Tool; 3] {
    [
        (Kind::Build, "go build", Format::GoBuild),
        (Kind::Lint, "go vet", Format::Findings),
        (Kind::Tests, "go test", Format::GoTest),
    ]
    .map(|(kind, command, format)| Tool::new(kind, module, command, format).covering("./..."))
}

fn gofmt(module: &str) -> Tool {
    let tool = Tool::new(Kind::Lint, module, "gofmt -l", Format::Unformatted);
    tool.covering(".").fixed_by("gofmt -w")
}

fn tools(tree: &Tree) -> Vec<Tool> {
    let modules = main_projects(tree.folders_with("go.mod")).into_iter();
    modules
        .flat_map(|module| go_tools(module).into_iter().chain([gofmt(module)]))
        .collect()
}

fn file_steps(diff: &Diff) -> Vec<Step> {
    let modules = written_by_project(diff, &["go"], |file| {
        module_of(&diff.head, path::parent(file))
    });
    modules
        .into_iter()
        .filter_map(|(module, files)| gofmt(module).on(files))
        .collect()
}

fn wider_steps(diff: &Diff) -> Result<Vec<Step>, GitError> {
    let head = &diff.head;
    let is_relevant =
        |file: &&str| matters(file, &["go"]) && module_of(head, path::parent(file)).is_some();
    let files: Vec<_> = diff.changed().filter(is_relevant).collect();
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let mut packages = BTreeMap::<_, Package>::new();
    let mut graph = Graph::default();
    head.read_each(head.paths().filter(is_source), |file, text| {
        if builds_by_default(text) {
            let package = packages.entry(path::parent(file)).or_default();
            match file.ends_with("_test.go") {
                true => package.has_tests = true,
                false => package.has_code = true,
            }
            graph.add(path::parent(file), imports(text));
        }
    })?;

    let (mut changed, mut with_new_tests) = (Vec::new(), HashSet::new());
    let mut modules_changed = Vec::new();
    for file in files {
        let mut above = path::upwards(path::parent(file));
        // A package that was deleted still has importers to break.
        let owner = above.find(|dir| is_source(&file) || packages.contains_key(dir));
        changed.extend(owner);
        if diff.has_new_content(file)
            && (file.ends_with("_test.go") || path::has_folder(file, &["testdata"]))
        {
            with_new_tests.extend(owner);
        }
        if matches!(path::name(file), "go.mod" | "go.sum") {
            modules_changed.push(path::parent(file));
        }
    }
    let limit = changed.iter().collect::<HashSet<_>>().len() + MAX_IMPORTERS;
    let mut affected = graph.reach(changed, |dir| import_path(head, dir).into_iter().collect());
    let near: HashSet<_> = affected.iter().copied().collect();
    let is_rebuilt =
        |dir: &&str| module_of(head, dir).is_some_and(|it| modules_changed.contains(&it));
    affected.extend(
        packages
            .keys()
            .copied()
            .filter(|dir| !near.contains(dir))
            .filter(is_rebuilt),
    );

    let mut modules = BTreeMap::<_, Vec<_>>::new();
    for (index, dir) in affected.into_iter().enumerate() {
        if let Some((package, module)) = packages.get(dir).zip(module_of(head, dir)) {
            modules
                .entry(module)
                .or_default()
                .push((index < limit, dir, package));
        }
    }
    let mut steps = Vec::new();
    for (module, members) in modules {
        for tool in go_tools(module) {
            let (near, distant): (Vec<_>, Vec<_>) = members
                .iter()
                .filter(|(_, _, package)| match tool.kind {
                    Kind::Build => package.has_code,
                    Kind::Lint => true,
                    Kind::Tests => package.has_tests,
                })
                .partition(|(is_near, ..)| *is_near);
            let targets = near.into_iter().map(|&(_, dir, _)| Target {
                has_new_tests: with_new_tests.contains(dir),
                ..target(diff, module, dir)
            });
            let distant = distant.len();
            steps.extend(tool.on(targets).map(|step| Step { distant, ..step }));
        }
    }
    Ok(steps)
}

fn target(diff: &Diff, module: &str, dir: &str) -> Target {
    let files = diff.base.under(dir).chain(diff.head.under(dir));
    let mut own = files
        .filter(|file| path::parent(file) == dir)
        .filter(is_source);
    let local = format!("./{}", path::below(module, dir).unwrap_or(""));
    Target {
        package: Some(quote(local.trim_end_matches('/')).into()),
        ..Target::file(own.next().unwrap_or(dir))
    }
}
