//! npm, pnpm and Yarn.

use std::cmp::Reverse;

use anyhow::Result;
use outrider_registry_proxy::Kind;

use super::{Ecosystem, Site, first_word, nearest};
use crate::recipe::Recipe;
use crate::source::{Source, file_name};
use crate::toolchain::{Wish, numbers, series};
use crate::{Environment, SCRATCH};

/// The release with long-term support that a repository gets unless it names one.
const DEFAULT_NODE: &str = "24.*";
const CODE_NAMES: &[(&str, u32)] = &[
    ("lts/gallium", 16),
    ("lts/hydrogen", 18),
    ("lts/iron", 20),
    ("lts/jod", 22),
    ("lts/krypton", 24),
];
const PUBLIC: [&str; 2] = ["https://registry.npmjs.org", "https://registry.yarnpkg.com"];
const NPM_LOCKS: [&str; 2] = ["package-lock.json", "npm-shrinkwrap.json"];
/// The other files that may hold a registry's address.
const WITH_ADDRESSES: [&str; 5] = [
    "pnpm-lock.yaml",
    "yarn.lock",
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
];

pub(super) struct Node;

/// With the major version that the repository needs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Manager {
    Npm,
    Pnpm(Option<u32>),
    Yarn(u32),
}

impl Ecosystem for Node {
    fn name(&self) -> &'static str {
        "Node"
    }

    fn registry(&self) -> Kind {
        Kind::Npm
    }

    fn marks_project(&self, path: &str) -> bool {
        path == "package.json"
    }

    fn is_manifest(&self, path: &str) -> bool {
        let name = file_name(path);
        matches!(name, "package.json" | "pnpm-workspace.yaml" | ".pnpmfile.cjs")
            || NPM_LOCKS.contains(&name)
            || WITH_ADDRESSES.contains(&name)
            || (path.contains("patches/") && name.ends_with(".patch"))
            // An install script generates Prisma's client into `node_modules`.
            || name.ends_with(".prisma")
    }

    fn toolchains(&self, source: &Source, folders: &[String], _: &str) -> Result<Vec<Wish>> {
        let mut wishes: Vec<Wish> = Vec::new();
        for folder in folders {
            let node = wish(&nearest(source, folder, &[".nvmrc", ".node-version"])?);
            for wish in [Some(node), manager(source, folder)?.wish()]
                .into_iter()
                .flatten()
            {
                if wishes.iter().all(|known| known.package != wish.package) {
                    wishes.push(wish);
                }
            }
        }
        Ok(wishes)
    }

    fn activate(&self, _: &str, environment: &mut Environment) {
        environment.set("npm_config_offline", "true");
        environment.set("npm_config_update_notifier", "false");
        environment.set("npm_config_cache", &format!("{SCRATCH}/npm"));
        // pnpm would download another version of itself, or install again.
        for prefix in ["npm_config", "pnpm_config"] {
            for setting in [
                "manage_package_manager_versions",
                "package_manager_strict",
                "verify_deps_before_run",
            ] {
                environment.set(&format!("{prefix}_{setting}"), "false");
            }
        }
        environment.set("YARN_NODE_LINKER", "node-modules");
        environment.set("YARN_ENABLE_TELEMETRY", "false");
        environment.set("YARN_GLOBAL_FOLDER", &format!("{SCRATCH}/yarn"));
        environment.set("YARN_INSTALL_STATE_PATH", &format!("{SCRATCH}/yarn.gz"));
    }

    fn prepare(&self, site: &Site, recipe: &mut Recipe) -> Result<()> {
        let mut addresses = Vec::new();
        let (mut npmrc, mut yarn_scopes) = (String::new(), serde_json::Map::new());
        for registry in site.registries {
            let door = recipe.admit(registry);
            addresses.push((registry.url().to_string(), door.clone()));
            if let Some(scope) = registry.name() {
                npmrc += &format!("{scope}:registry={door}\n");
                let server = serde_json::json!({"npmRegistryServer": door});
                yarn_scopes.insert(scope.trim_start_matches('@').into(), server);
            } else {
                npmrc += &format!("registry={door}\n");
                for name in ["npm_config_registry", "YARN_NPM_REGISTRY_SERVER"] {
                    recipe.export(name, &door);
                }
                addresses.extend(PUBLIC.map(|public| (public.into(), door.clone())));
            }
        }
        let home = outrider_sandbox::HOME;
        recipe.write(&format!("{home}/.npmrc"), npmrc);
        let yarnrc = serde_json::json!({"npmScopes": yarn_scopes});
        recipe.write(&format!("{home}/.yarnrc.yml"), yarnrc.to_string());
        recipe.export("YARN_UNSAFE_HTTP_WHITELIST", "127.0.0.1");
        recipe.export("npm_config_offline", "false");
        recipe.export("npm_config_prefix", site.home);

        addresses.sort_by_key(|(address, _)| Reverse(address.len()));
        for folder in site.folders {
            for name in NPM_LOCKS.iter().chain(&WITH_ADDRESSES) {
                let mut text = site.source.text(&format!("{folder}{name}"))?;
                let mut is_changed = false;
                for (from, to) in &addresses {
                    let (from, to) = (from.trim_end_matches('/'), to.trim_end_matches('/'));
                    if text.contains(from) {
                        (text, is_changed) = (text.replace(from, to), true);
                    }
                }
                if is_changed {
                    recipe.replace(&format!("{folder}{name}"), text);
                }
            }
        }
        Ok(())
    }

    fn install(&self, source: &Source, folder: &str, recipe: &mut Recipe) -> Result<()> {
        let has = |name: &str| source.has(&format!("{folder}{name}"));
        let manager = manager(source, folder)?;
        let command = match manager {
            Manager::Npm if NPM_LOCKS.into_iter().any(has) => "npm ci --no-audit --no-fund",
            Manager::Npm => "npm install --no-audit --no-fund",
            Manager::Pnpm(_) if has("pnpm-lock.yaml") => "pnpm install --frozen-lockfile",
            Manager::Pnpm(_) => "pnpm install",
            Manager::Yarn(1) => "yarn install --frozen-lockfile --ignore-engines --non-interactive",
            // A newer Yarn brings an older lockfile's format up to date, and keeps its versions.
            Manager::Yarn(_) => "yarn install --no-immutable",
        };
        let without_scripts = match manager {
            Manager::Yarn(2..) => "--mode=skip-build",
            _ => "--ignore-scripts",
        };
        let words = ["install_node_packages", without_scripts].into_iter();
        recipe.step(&words.chain(command.split(' ')).collect::<Vec<_>>());
        Ok(())
    }
}

/// `file` is an `.nvmrc`.
pub(super) fn wish(file: &str) -> Wish {
    let asked = first_word(file).map(|word| word.to_lowercase());
    let asked = asked.filter(|word| !matches!(&**word, "lts/*" | "node" | "stable" | "latest"));
    let version = asked.as_deref().and_then(|asked| {
        let named = CODE_NAMES.iter().find(|(name, _)| *name == asked);
        named.map_or_else(
            || numbers(asked.trim_end_matches(".x")),
            |(_, major)| Some(vec![*major]),
        )
    });
    let major = version.as_ref().filter(|numbers| numbers.len() > 1);
    let major = major.map(|numbers| series(&numbers[..1]));
    Wish {
        package: "nodejs",
        program: "node",
        asked,
        exact: version.as_deref().map(series),
        fallbacks: major
            .into_iter()
            .chain([DEFAULT_NODE, "*"].map(String::from))
            .collect(),
        note: None,
    }
}

/// `packageManager` decides, and otherwise the lockfile.
pub(super) fn manager(source: &Source, folder: &str) -> Result<Manager> {
    let path = |name| format!("{folder}{name}");
    let manifest = source.json(&path("package.json"))?;
    let declared = manifest["packageManager"].as_str().and_then(|declared| {
        let (name, version) = declared.split_once('@')?;
        Some((name, version.split('.').next()?.parse().ok()?))
    });
    Ok(match declared {
        Some(("npm", _)) => Manager::Npm,
        Some(("pnpm", major)) => Manager::Pnpm(Some(major)),
        Some(("yarn", major)) => Manager::Yarn(major),
        _ if source.has(&path("pnpm-lock.yaml")) => {
            let lock = source.text(&path("pnpm-lock.yaml"))?;
            let format = lock.strip_prefix("lockfileVersion:").unwrap_or_default();
            Manager::Pnpm(match format.trim_start_matches([' ', '\'', '"']).get(..2) {
                Some("5.") => Some(7),
                Some("6.") => Some(8),
                _ => None,
            })
        }
        _ if source.has(&path("yarn.lock")) => {
            let is_modern = source.text(&path("yarn.lock"))?.contains("__metadata:");
            Manager::Yarn(if is_modern { 4 } else { 1 })
        }
        _ => Manager::Npm,
    })
}

impl Manager {
    fn wish(self) -> Option<Wish> {
        let (package, major, usual) = match self {
            Self::Npm => return None,
            Self::Pnpm(major) => ("pnpm", major, "10.*"),
            Self::Yarn(major) => ("yarn", Some(major), "4.*"),
        };
        Some(Wish {
            package,
            program: package,
            asked: major.map(|major| major.to_string()),
            exact: major.map(|major| series(&[major])),
            fallbacks: vec![usual.into()],
            note: None,
        })
    }
}
