use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct GitRepo {
    pub path: PathBuf,
}

/// Runs git as a person with no settings, and returns what it printed.
#[track_caller]
pub fn git(dir: &Path, args: &[&str]) -> String {
    let mut git = Command::new("git");
    git.env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .current_dir(dir);
    let output = git
        .args([
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.invalid",
        ])
        .args(args)
        .output()
        .unwrap();
    assert!(output.status.success(), "git {args:?}: {output:?}");
    String::from_utf8_lossy(&output.stdout).trim_end().into()
}

impl GitRepo {
    pub fn empty(path: PathBuf) -> Self {
        fs::create_dir_all(&path).unwrap();
        git(&path, &["init", "--initial-branch=trunk"]);
        Self { path }
    }

    /// Its default branch is neither `main` nor `master`, so that nothing can pass by guessing.
    pub fn greeter(path: PathBuf) -> Self {
        let repo = Self::empty(path);
        repo.commit(&[("README.md", "# Greeter\n")]);
        repo.commit(&[("greeting.txt", "hello\n")]);
        repo
    }

    pub fn write(&self, name: &str, content: &str) {
        let file = self.path.join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
    }

    pub fn commit(&self, files: &[(&str, &str)]) -> String {
        files
            .iter()
            .for_each(|(name, content)| self.write(name, content));
        self.git(&["add", "--all"]);
        self.git(&["commit", "--message=Work"]);
        self.git(&["rev-parse", "HEAD"])
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        git(&self.path, args)
    }
}
