//! Rust: the changed packages, and those in their workspace that depend on them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use globset::{GlobBuilder, GlobSet};
use serde_json::Value;

use super::graph::Graph;
use super::{
    Language, automation, has_above, is_vendored, main_projects, matters, written_by_project,
};
use crate::git::{Diff, Tree};
use crate::read::Format;
use crate::settings::{from_toml, strings};
use crate::step::{Step, Target, Tool};
use crate::text::{quote, regex};
use crate::{GitError, Kind, path, proof};

pub(super) const RUST: Language = Language {
    name: "Rust",
    extensions: &["rs"],
    tools,
    file_steps,
    wider_steps,
};

const MAX_DEPENDENTS: usize = 12;

/// Every manifest, by its folder.
struct Manifests<'a> {
    by_dir: BTreeMap<&'a str, Value>,
    /// From each package that Cargo would build to its workspace.
    roots: HashMap<&'a str, &'a str>,
}

impl<'a> Manifests<'a> {
    /// Where the first tree's manifest is broken, the next one's stands in, so that Cargo can say so.
    fn read(trees: &[&'a Tree]) -> Self {
        let mut by_dir = BTreeMap::new();
        for dir in trees[0].folders_with("Cargo.toml") {
            let mut versions = trees
                .iter()
                .filter_map(|it| from_toml(it.setting(dir, "Cargo.toml")));
            if let Some(manifest) = versions.next().filter(|_| !is_vendored(dir)) {
                by_dir.insert(dir, manifest);
            }
        }
        let mut all = Self {
            by_dir,
            roots: HashMap::new(),
        };
        let mut members = HashMap::new();
        for (&dir, manifest) in all
            .by_dir
            .iter()
            .filter(|(_, it)| it["package"]["name"].is_string())
        {
            let root = all.workspace_of(dir);
            let is_fixture =
                manifest.get("workspace").is_none() && path::belongs_to_tests(&format!("{dir}/x"));
            if members
                .entry(root)
                .or_insert_with(|| all.members(root))
                .contains(dir)
                && !(is_fixture && root == dir)
            {
                all.roots.insert(dir, root);
            }
        }
        all
    }

    fn workspace_of(&self, dir: &'a str) -> &'a str {
        let claims = |root: &&str| {
            let workspace = self.by_dir.get(root).and_then(|it| it.get("workspace"));
            workspace.is_some_and(|workspace| {
                let excluded = strings(&workspace["exclude"]);
                !excluded
                    .iter()
                    .any(|place| path::below(&path::join(root, place), dir).is_some())
            })
        };
        path::upwards(dir).find(claims).unwrap_or(dir)
    }

    /// Those that are listed, and what they depend on by path.
    fn members(&self, root: &'a str) -> HashSet<&'a str> {
        let listed = strings(&self.by_dir[root]["workspace"]["members"]);
        let globs = listed.iter().filter_map(|member| {
            GlobBuilder::new(&path::join("", member))
                .literal_separator(true)
                .build()
                .ok()
        });
        let globs = GlobSet::new(globs).unwrap_or_default();
        let is_listed = |dir: &&str| path::below(root, dir).is_some_and(|it| globs.is_match(it));
        let mut queue: Vec<_> = self
            .by_dir
            .keys()
            .copied()
            .filter(is_listed)
            .chain([root])
            .collect();
        let mut members = HashSet::new();
        while let Some(dir) = queue.pop() {
            if members.insert(dir) {
                let known = |place: String| Some(*self.by_dir.get_key_value(&*place)?.0);
                queue.extend(self.dependencies(dir, root).into_iter().filter_map(known));
            }
        }
        members
    }

    /// The folders of a package's path dependencies.
    fn dependencies(&self, dir: &str, root: &str) -> Vec<String> {
        let manifest = &self.by_dir[dir];
        let platforms = manifest["target"]
            .as_object()
            .into_iter()
            .flat_map(|it| it.values());
        let kinds = ["dependencies", "dev-dependencies", "build-dependencies"];
        let tables = platforms
            .chain([manifest])
            .flat_map(|it| kinds.map(|kind| it[kind].as_object()));
        let place = |(name, dependency): (&String, &Value)| match dependency.get("workspace") {
            Some(_) => {
                let shared = &self.by_dir[root]["workspace"]["dependencies"][name];
                Some(path::join(root, shared["path"].as_str()?))
            }
            None => Some(path::join(dir, dependency["path"].as_str()?)),
        };
        tables.flatten().flatten().filter_map(place).collect()
    }

    fn package_of(&self, file: &str) -> Option<&'a str> {
        let found = path::upwards(path::parent(file)).find_map(|dir| self.roots.get_key_value(dir));
        found.map(|(dir, _)| *dir)
    }

    fn edition(&self, dir: &str) -> &str {
        let own = &self.by_dir[dir]["package"]["edition"];
        let shared = &self.by_dir[self.roots[dir]]["workspace"]["package"]["edition"];
        (if own.is_object() { shared } else { own })
            .as_str()
            .unwrap_or("2015")
    }
}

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
