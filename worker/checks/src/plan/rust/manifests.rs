//! A tree's Cargo packages, and the workspaces that they form.

use std::collections::{BTreeMap, HashMap, HashSet};

use globset::{GlobBuilder, GlobSet};
use serde_json::Value;

use crate::git::Tree;
use crate::path;
use crate::plan::is_vendored;
use crate::settings::{from_toml, strings};

/// Every manifest, by its folder.
pub struct Manifests<'a> {
    pub by_dir: BTreeMap<&'a str, Value>,
    /// From each package that Cargo would build to its workspace.
    pub roots: HashMap<&'a str, &'a str>,
}

impl<'a> Manifests<'a> {
    /// Where the first tree's manifest is broken, the next one's stands in, so that Cargo can say so.
    pub fn read(trees: &[&'a Tree]) -> Self {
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
            .range(root..)
            .map(|(dir, _)| *dir)
            .take_while(|dir| dir.starts_with(root))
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
    pub fn dependencies(&self, dir: &str, root: &str) -> Vec<String> {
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

    pub fn package_of(&self, file: &str) -> Option<&'a str> {
        let found = path::upwards(path::parent(file)).find_map(|dir| self.roots.get_key_value(dir));
        found.map(|(dir, _)| *dir)
    }

    pub fn edition(&self, dir: &str) -> &str {
        let own = &self.by_dir[dir]["package"]["edition"];
        let shared = &self.by_dir[self.roots[dir]]["workspace"]["package"]["edition"];
        (if own.is_object() { shared } else { own })
            .as_str()
            .unwrap_or("2015")
    }
}
