use std::fs;
use std::path::PathBuf;

use outrider_orientation::{Extras, Repository, gather, render};
use tempfile::TempDir;

pub struct Work(TempDir);

impl Work {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let work = Self(tempfile::tempdir().unwrap());
        work.git(&["init"]);
        for (path, text) in files {
            work.write(path, text);
        }
        work
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    pub fn git(&self, args: &[&str]) {
        let mut git = outrider_git::command(&self.path(".git"));
        git.current_dir(&self.0).env("GIT_WORK_TREE", self.0.path());
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]);
        let output = git.args(args).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    pub fn commit(&self) -> Repository {
        self.git(&["add", "."]);
        self.git(&["commit", "--allow-empty", "-m", "Files"]);
        gather(&self.path(".git"), "HEAD").unwrap()
    }

    pub fn page(&self) -> String {
        render(&self.commit(), &Extras::default())
    }
}

#[track_caller]
pub fn assert_shows(page: &str, shown: &[&str], hidden: &[&str]) {
    for text in shown {
        assert!(page.contains(text), "no {text:?} in:\n{page}");
    }
    for text in hidden {
        assert!(!page.contains(text), "{text:?} in:\n{page}");
    }
}
