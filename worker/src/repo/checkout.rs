//! A run's own repository. Its git folder lies outside the work tree, where no container can write.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use jiff::Timestamp;
use outrider_gates::ChangedFile;
use outrider_sandbox::{User, tree};
use serde::{Deserialize, Serialize};

use super::git::Git;
use crate::blocking;
use crate::halt::Halt;

/// Outranks every `.gitattributes`, so that files keep their bytes on the way in and out.
const RAW_BYTES: &str = "* -text -eol -filter -ident -working-tree-encoding !diff\n";

/// Left out of the change unless the repository tracks them.
const CACHES: &str = "__pycache__/\n*.py[co]\n*.egg-info/\n.pytest_cache/\n.mypy_cache/\n.ruff_cache/\n\
    .hypothesis/\n.tox/\n.nox/\n.venv/\n.coverage\nnode_modules/\nCargo.lock\n/.remyx-recommendation/\n";

#[derive(Clone)]
pub struct Checkout {
    clone_dir: PathBuf,
    git_dir: PathBuf,
    work_tree: PathBuf,
    pub(super) index: PathBuf,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Author {
    pub name: String,
    pub email: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct DiffStat {
    pub files: u64,
    pub added: u64,
    pub deleted: u64,
}

impl Checkout {
    pub fn at(dir: &Path) -> Self {
        Self {
            clone_dir: dir.join("repo"),
            git_dir: dir.join("repo/.git"),
            work_tree: dir.join("tree"),
            index: dir.join("repo/.git/index"),
        }
    }

    /// Another work tree of the same repository, with an index of its own.
    pub fn beside(&self, dir: &Path) -> Self {
        Self {
            work_tree: dir.join("tree"),
            index: dir.join("index"),
            ..self.clone()
        }
    }

    pub(super) fn clone_dir(&self) -> &PathBuf {
        &self.clone_dir
    }

    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    pub fn work_tree(&self) -> &Path {
        &self.work_tree
    }

    pub(super) fn git(&self, subcommand: &'static str) -> Git {
        Git::new(
            &self.git_dir,
            &["checkout.workers=0", "core.quotePath=false"],
            subcommand,
        )
        .with(|git| {
            git.env("GIT_WORK_TREE", &self.work_tree)
                .env("GIT_INDEX_FILE", &self.index)
                .current_dir(&self.work_tree)
        })
    }

    /// Readies a fresh clone, with HEAD at `commit`.
    pub fn configure(&self, commit: &str) -> std::io::Result<()> {
        fs::create_dir_all(self.git_dir.join("info"))?;
        fs::write(self.git_dir.join("info/attributes"), RAW_BYTES)?;
        fs::write(self.git_dir.join("info/exclude"), CACHES)?;
        fs::write(self.git_dir.join("HEAD"), format!("{commit}\n"))
    }

    /// Replaces all that is in the work tree with `tree`, and `patch` on top.
    pub async fn populate(&self, tree: &str, patch: Option<&Path>) -> Result<(), Halt> {
        let old = [self.work_tree.clone(), self.index.clone()];
        blocking(move || old.iter().try_for_each(|path| tree::remove(path))).await?;
        fs::create_dir_all(&self.work_tree)?;
        if let Some(patch) = patch {
            self.git("read-tree").args([tree]).run().await?;
            self.git("apply")
                .args(["--cached", "--whitespace=nowarn"])
                .args([patch])
                .run()
                .await?;
            self.git("checkout-index")
                .args(["--all", "--index"])
                .run()
                .await?;
        } else {
            self.git("read-tree")
                .args(["--reset", "-u", tree])
                .run()
                .await?;
        }
        let work_tree = self.work_tree.clone();
        if blocking(move || tree::hand_over(&work_tree, User::for_this_process())).await? {
            // A new owner makes every file look changed, to each `git status` that the agent runs.
            self.git("update-index")
                .args(["-q", "--refresh"])
                .run()
                .await?;
        }
        Ok(())
    }

    /// The tree that the index holds.
    pub async fn tree(&self) -> Result<String, Halt> {
        Ok(self.git("write-tree").text().await?)
    }

    /// Takes the edits back out of the index.
    pub async fn undo(&self, edits: &[ChangedFile]) -> Result<(), Halt> {
        let entry = |mode: &str, oid: &str, edit: &ChangedFile| {
            [
                mode.as_bytes(),
                b" ",
                oid.as_bytes(),
                b"\t",
                &edit.path,
                b"\0",
            ]
            .concat()
        };
        let removals = edits
            .iter()
            .filter_map(|edit| Some(entry("0", &edit.new.as_ref()?.oid, edit)));
        let restorations = edits.iter().filter_map(|edit| {
            edit.old
                .as_ref()
                .map(|old| entry(old.mode.octal(), &old.oid, edit))
        });
        let entries: Vec<u8> = removals.chain(restorations).flatten().collect();
        Ok(self
            .git("update-index")
            .args(["-z", "--index-info"])
            .input(entries)
            .run()
            .await?)
    }

    /// Writes a patch that turns `from` into `to` exactly.
    pub async fn write_patch(&self, from: &str, to: &str, file: &Path) -> Result<(), Halt> {
        let file = fs::File::create(file)?;
        let diff =
            self.git("diff-tree")
                .args(["-r", "--patch", "--binary", "--find-renames", from, to]);
        Ok(diff.with(|git| git.stdout(file)).run().await?)
    }

    pub async fn diff_stat(&self, from: &str, to: &str) -> Result<DiffStat, Halt> {
        let rows = self
            .git("diff-tree")
            .args(["-r", "--numstat", "--find-renames", from, to])
            .bytes()
            .await?;
        Ok(rows.lines().fold(DiffStat::default(), |stat, row| {
            // A binary file has dashes for its counts.
            let mut counts = row
                .fields()
                .map(|count| count.to_str_lossy().parse().unwrap_or(0));
            let mut next = || counts.next().unwrap_or(0);
            DiffStat {
                files: stat.files + 1,
                added: stat.added + next(),
                deleted: stat.deleted + next(),
            }
        }))
    }

    pub async fn is_ancestor(&self, commit: &str, of: &str) -> Result<bool, Halt> {
        Ok(self
            .git("rev-list")
            .args(["--max-count=1", commit, "--not", of])
            .text()
            .await?
            .is_empty())
    }

    /// The same arguments give the same commit on any worker, which is how a push is recognised later.
    pub async fn commit(
        &self,
        tree: &str,
        parent: &str,
        message: &str,
        author: &Author,
        at: Timestamp,
    ) -> Result<String, Halt> {
        let date = format!("@{} +0000", at.as_second());
        let identity = ["AUTHOR", "COMMITTER"].into_iter().flat_map(|role| {
            [
                ("NAME", &author.name),
                ("EMAIL", &author.email),
                ("DATE", &date),
            ]
            .map(|(field, value)| (format!("GIT_{role}_{field}"), value))
        });
        let commit = self
            .git("commit-tree")
            .args([tree, "-p", parent])
            .with(|git| git.envs(identity));
        Ok(commit.input(message).text().await?)
    }
}
