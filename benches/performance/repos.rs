//! The repositories that the runs work on.

use std::path::Path;

use crate::rig::{GitRepo, REPO, Rig, git};

const COMMITS: usize = 50;
const FILES_PER_FOLDER: usize = 20;

pub struct Repo {
    /// `OWNER/NAME` on the fake GitHub.
    pub name: String,
    pub label: String,
}

/// Puts them on the fake GitHub, which has the tiny one already.
pub fn add_all(rig: &Rig) -> Vec<Repo> {
    let add = |name: &str, kind, source: &Path| {
        let name = format!("acme/{name}");
        rig.github.add_repo(&name, source);
        describe(rig, name, kind)
    };
    let mut repos = vec![describe(rig, REPO.into(), "tiny")];
    for files in [1_000, 10_000] {
        let name = format!("generated-{files}");
        let source = generate(&rig.dir.path().join(&name), files);
        repos.push(add(&name, "generated", &source.path));
    }
    if let Some(path) = std::env::var_os("OUTRIDER_BENCH_REPO") {
        repos.push(add("real", "real", Path::new(&path)));
    }
    repos
}

fn describe(rig: &Rig, name: String, kind: &str) -> Repo {
    let listing = git(&rig.github.git_dir(&name), &["ls-tree", "-r", "HEAD"]);
    let label = format!("{kind}, {} files", listing.lines().count());
    Repo { name, label }
}

/// The first commit adds every file, and each later one rewrites one in a hundred.
fn generate(path: &Path, files: usize) -> GitRepo {
    let repo = GitRepo::empty(path.into());
    repo.git(&["config", "gc.auto", "0"]);
    for commit in 0..COMMITS {
        for file in (commit..files).step_by(if commit == 0 { 1 } else { 100 }) {
            let folder = file / FILES_PER_FOLDER;
            let name = format!("src/area_{}/part_{folder}/unit_{file}.py", folder / 10);
            repo.write(&name, &source_file(commit * files + file));
        }
        repo.commit(&[]);
    }
    repo.git(&["gc", "--quiet"]);
    repo
}

/// From 1 to 6 KB of Python, different for each `seed`.
pub fn source_file(seed: usize) -> String {
    let function = |number| {
        format!(
            "def scale_{seed}_{number}(rows, factor={number}):\n    \
             \"\"\"Return each row's weight, multiplied by the factor.\"\"\"\n    \
             if not rows:\n        \
             raise ValueError(\"there are no rows to scale\")\n    \
             return [row.weight * factor for row in rows]\n\n\n"
        )
    };
    (0..5 + seed * 7 % 23).map(function).collect()
}
