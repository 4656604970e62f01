//! Go modules.

use anyhow::Result;
use outrider_registry_proxy::Kind;

use super::{Ecosystem, Site, first_word};
use crate::Environment;
use crate::recipe::Recipe;
use crate::source::{Source, file_name};
use crate::toolchain::{Wish, numbers, series};

pub(super) struct Go;

impl Ecosystem for Go {
    fn name(&self) -> &'static str {
        "Go"
    }

    fn registry(&self) -> Kind {
        Kind::Go
    }

    fn marks_project(&self, path: &str) -> bool {
        matches!(path, "go.mod" | "go.work")
    }

    fn is_manifest(&self, path: &str) -> bool {
        let name = file_name(path);
        self.marks_project(name) || matches!(name, "go.sum" | "go.work.sum" | "modules.txt")
    }

    fn toolchains(&self, source: &Source, folders: &[String], _: &str) -> Result<Vec<Wish>> {
        let mut manifests = String::new();
        for folder in folders {
            for name in ["go.mod", "go.work"] {
                manifests += &(source.manifest(&format!("{folder}{name}"))? + "\n");
            }
        }
        Ok(folders
            .first()
            .map(|_| wish(&manifests))
            .into_iter()
            .collect())
    }

    fn activate(&self, home: &str, environment: &mut Environment) {
        environment.set("GOMODCACHE", &format!("{home}/go/modules"));
        environment.set("GOFLAGS", "-modcacherw -buildvcs=false");
        environment.set("GOPROXY", "off");
        // `go.sum` is still checked.
        environment.set("GOSUMDB", "off");
        environment.set("GOTOOLCHAIN", "local");
        // conda-forge's Go would look for conda-forge's compilers.
        environment.set("CC", "gcc");
        environment.set("CXX", "g++");
    }

    fn prepare(&self, site: &Site, recipe: &mut Recipe) -> Result<()> {
        let proxies = site.registries.iter().map(|proxy| recipe.admit(proxy));
        let list: Vec<_> = proxies.chain(["off".into()]).collect();
        recipe.export("GOPROXY", &list.join(","));
        recipe.export("GOBIN", &format!("{}/bin", site.home));
        Ok(())
    }

    fn install(&self, source: &Source, folder: &str, recipe: &mut Recipe) -> Result<()> {
        if !source.has(&format!("{folder}vendor/modules.txt")) {
            recipe.step(&["go", "mod", "download"]);
        }
        Ok(())
    }
}

/// The versions in `go` and `toolchain` lines are minimums, so the highest one counts.
pub(super) fn wish(manifests: &str) -> Wish {
    let versions = manifests.lines().filter_map(|line| {
        let (directive, rest) = line.trim().split_once([' ', '\t'])?;
        let version = matches!(directive, "go" | "toolchain").then(|| first_word(rest))??;
        let mut release = version.trim_start_matches("go").split(char::is_alphabetic);
        numbers(release.next()?).filter(|numbers| numbers.len() > 1)
    });
    let least = versions.max();
    let asked = least
        .as_deref()
        .map(|least| series(least).replace(".*", ""));
    let exact = least.zip(asked.as_ref());
    Wish {
        package: "go",
        program: "go",
        exact: exact.map(|(least, asked)| format!("{},>={asked}", series(&least[..2]))),
        asked,
        fallbacks: vec!["*".into()],
        note: None,
    }
}
