//! Rust: the changed packages, and those in their workspace that depend on them.

mod manifests;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::graph::Graph;
use super::{Language, automation, has_above, main_projects, matters, written_by_project};
use crate::git::{Diff, Tree};
use crate::read::Format;
use crate::step::{Step, Target, Tool};
use crate::text::{quote, regex};
use crate::{GitError, Kind, path, proof};
use manifests::Manifests;

pub(super) const RUST: Language = Language {
    name: "Rust",
    extensions: &["rs"],
    tools,
    file_steps,
    wider_steps,
};

const MAX_DEPENDENTS: usize = 12;

fn cargo_tools(tree: &Tree, root: &str) -> Vec<Tool> {
    let lines = automation(tree, root);
    let manifest = tree.setting(root, "Cargo.toml");
    let tests_all = lines
        .iter()
        .any(|line| regex!(r"(test|nextest) .*--all-features").is_match(line));
    let needs_nightly = regex!(r"(?m)^(nightly|unstable)\b").is_match(manifest);
    let features = if tests_all && !needs_nightly {
        " --all-features"
    } else {
        ""
    };
    let everything = if manifest.contains("[workspace") {
        "--workspace"
    } else {
        ""
    };
    let tool = |kind, command: &str, format| {
        Tool::new(kind, root, &format!("cargo {command}{features}"), format).covering(everything)
    };

    let mut tools = vec![tool(
        Kind::Build,
        "build",
        Format::Cargo {
            warnings_fail: false,
        },
    )];
    let clippy: Vec<_> = lines
        .iter()
        .filter(|line| line.contains("clippy"))
        .collect();
    if !clippy.is_empty()
        || manifest.contains("lints.clippy")
        || has_above(tree, root, &["clippy.toml", ".clippy.toml"])
    {
        let denial = regex!(r"(-D ?|--deny[ =])(warnings|clippy::all)|WARNINGS: deny");
        // Warnings are counted here, since denying them would hide the packages after the first.
        let warnings_fail = lines.iter().any(|line| denial.is_match(line));
        let has_tests = clippy
            .iter()
            .any(|it| regex!("--all-targets|--tests").is_match(it));
        let command = if has_tests {
            "clippy --all-targets"
        } else {
            "clippy"
        };
        let mut clippy = tool(Kind::Lint, command, Format::Cargo { warnings_fail });
        clippy.plain += if warnings_fail { " -- -D warnings" } else { "" };
        tools.push(clippy);
    }
    tools.push(tool(Kind::Tests, "test", Format::CargoTest));
    tools
}

fn rustfmt(tree: &Tree, root: &str, edition: &str) -> Option<Tool> {
    let runs_it =
        |line: &&str| regex!(r"rustfmt|cargo( \+\S+)? fmt|(id|command): fmt").is_match(line);
    let lines = automation(tree, root);
    let is_used =
        lines.iter().any(runs_it) || has_above(tree, root, &["rustfmt.toml", ".rustfmt.toml"]);
    // The stable formatter would undo what the nightly one's options ask for.
    let is_nightly = lines
        .iter()
        .any(|line| regex!(r"\+nightly\S* fmt").is_match(line));
    let fixer = format!("rustfmt --edition {}", quote(edition));
    let mut tool = Tool::new(
        Kind::Lint,
        root,
        &format!("{fixer} --check -l"),
        Format::Unformatted,
    );
    tool.plain = "cargo fmt --check".into();
    (is_used && !is_nightly).then(|| tool.fixed_by(&fixer))
}

fn tools(tree: &Tree) -> Vec<Tool> {
    let roots = main_projects(Manifests::read(&[tree]).roots.into_values());
    let of = |root| {
        cargo_tools(tree, root)
            .into_iter()
            .chain(rustfmt(tree, root, ""))
    };
    roots.into_iter().flat_map(of).collect()
}

fn file_steps(diff: &Diff) -> Vec<Step> {
    let all = Manifests::read(&[&diff.head, &diff.base]);
    let groups = written_by_project(diff, &["rs"], |file| {
        let package = all.package_of(file)?;
        // Cargo's formatter does not reach the files that tests only read.
        let local = path::below(package, file)?;
        let is_data =
            local.starts_with("tests/") && path::has_folder(local, &["ui", "fixtures", "data"]);
        (!is_data).then(|| (all.roots[package], all.edition(package)))
    });
    let steps = groups.into_iter();
    steps
        .filter_map(|((root, edition), files)| rustfmt(&diff.base, root, edition)?.on(files))
        .collect()
}

fn wider_steps(diff: &Diff) -> Result<Vec<Step>, GitError> {
    if !diff.changed().any(|file| matters(file, &["rs"])) {
        return Ok(Vec::new());
    }
    let all = Manifests::read(&[&diff.head, &diff.base]);
    let (mut changed, mut with_new_tests, mut shared) =
        (BTreeSet::new(), HashSet::new(), HashSet::new());
    for file in diff.changed().filter(|file| matters(file, &["rs"])) {
        if matches!(path::name(file), "Cargo.toml" | "Cargo.lock") {
            shared.insert(path::parent(file));
        }
        if let Some(package) = all.package_of(file) {
            changed.insert(package);
            if !with_new_tests.contains(package) && proof::rust::has_new_tests(diff, file)? {
                with_new_tests.insert(package);
            }
        }
    }
    let mut graph = Graph::default();
    let packages = || {
        all.by_dir
            .keys()
            .copied()
            .filter(|dir| all.roots.contains_key(dir))
    };
    for dir in packages() {
        graph.add(dir, all.dependencies(dir, all.roots[dir]));
    }
    let mut affected = graph.reach(changed.iter().copied(), |dir| vec![dir.into()]);
    let near: HashSet<_> = affected.iter().copied().collect();
    affected
        .extend(packages().filter(|dir| shared.contains(all.roots[dir]) && !near.contains(dir)));

    let mut workspaces = BTreeMap::<_, (Vec<_>, usize)>::new();
    for (index, dir) in affected.into_iter().enumerate() {
        let (targets, distant) = workspaces.entry(all.roots[dir]).or_default();
        if index >= changed.len() + MAX_DEPENDENTS {
            *distant += 1;
            continue;
        }
        let name = all.by_dir[dir]["package"]["name"].as_str().unwrap_or("");
        targets.push(Target {
            file: path::join(dir, "Cargo.toml"),
            package: Some(format!("-p {}", quote(name.trim_start_matches('-')))),
            has_new_tests: with_new_tests.contains(dir),
        });
    }
    let mut steps = Vec::new();
    for (root, (targets, distant)) in workspaces {
        let tools = cargo_tools(&diff.base, root).into_iter();
        let planned = tools.filter_map(|tool| tool.on(targets.clone()));
        steps.extend(planned.map(|step| Step { distant, ..step }));
    }
    Ok(steps)
}
