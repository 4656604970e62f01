use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

/// Names and texts. The text [`DELETED`] removes a file.
pub type Files<'a> = &'a [(&'a str, &'a str)];
pub const DELETED: &str = "\0";

/// A repository with one commit.
pub struct Repo {
    pub dir: TempDir,
    pub git_dir: PathBuf,
    pub base: String,
}

impl Repo {
    pub fn new(files: Files) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let mut repo = Self {
            git_dir: dir.path().join("git"),
            base: String::new(),
            dir,
        };
        let origin = repo.dir.path();
        repo.git(origin, &["init", "--quiet"]);
        let empty = repo.git(origin, &["write-tree"]);
        repo.base = repo.edited(&empty, files);
        let commit = repo.git(origin, &["commit-tree", "-mBase", &repo.base]);
        repo.git(origin, &["update-ref", "HEAD", &commit]);
        repo
    }

    pub fn git(&self, work_tree: &Path, args: &[&str]) -> String {
        let mut git = outrider_git::command(&self.git_dir);
        git.env("GIT_WORK_TREE", work_tree)
            .current_dir(work_tree)
            .args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]);
        let output = git.args(args).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim_end().into()
    }

    pub fn checkout(&self, tree: &str) -> TempDir {
        let work_tree = tempfile::tempdir_in(&self.dir).unwrap();
        self.git(work_tree.path(), &["read-tree", tree]);
        self.git(work_tree.path(), &["checkout-index", "--all"]);
        work_tree
    }

    pub fn snapshot(&self, work_tree: &Path) -> String {
        self.git(work_tree, &["add", "--all"]);
        self.git(work_tree, &["write-tree"])
    }

    pub fn edited(&self, tree: &str, edits: Files) -> String {
        let work_tree = self.checkout(tree);
        for (name, text) in edits {
            let file = work_tree.path().join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            match *text {
                DELETED => fs::remove_file(file).unwrap(),
                text => fs::write(file, text).unwrap(),
            }
        }
        self.snapshot(work_tree.path())
    }
}
