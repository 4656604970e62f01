//! A fake GitHub with one repository, whose branch `feature` is a commit ahead of `trunk`.

use std::process::{Command, Output};

use jiff::Timestamp;
use outrider_fake_github::{FakeGitHub, Fault, USER_LOGIN};
use outrider_github::{AppKey, Auth, Error, GitHub, NewIssue, NewPull, Opened, Repo};
use tempfile::TempDir;

pub const REPO: &str = "acme/widgets";
pub const MARKER: &str = "<!-- outrider:run-1 -->";
pub const BODY: &str = "Caches the results.\n\n<!-- outrider:run-1 -->";
pub const PULL: NewPull = NewPull {
    title: "Add a cache",
    body: BODY,
    head: "feature",
    head_commit: "a commit that only some tests need",
    base: "trunk",
    marker: MARKER,
    draft: true,
};

pub fn issue() -> NewIssue<'static> {
    NewIssue {
        title: "Consider a cache",
        body: BODY,
        marker: MARKER,
        since: Timestamp::now(),
    }
}

pub async fn open_fence() -> Result<(), Error> {
    Ok(())
}

pub async fn open_pull(repo: &Repo, pull: NewPull<'_>) -> Result<Opened, Error> {
    repo.open_pull_once(pull, USER_LOGIN, false, open_fence)
        .await
}

pub async fn open_issue(repo: &Repo) -> Result<Opened, Error> {
    repo.open_issue_once(issue(), USER_LOGIN, false, open_fence)
        .await
}

pub fn answer(status: u16, headers: &[(&'static str, &str)], body: &str) -> Fault {
    Fault::Answer {
        status,
        headers: headers
            .iter()
            .map(|&(name, value)| (name, value.into()))
            .collect(),
        body: body.into(),
    }
}

#[macro_export]
macro_rules! assert_fails {
    ($result:expr, $pattern:pat $(if $guard:expr)?) => {
        match $result {
            Err($pattern) $(if $guard)? => {}
            other => panic!("expected {}, got {other:?}", stringify!($pattern)),
        }
    };
}

pub struct Rig {
    pub fake: FakeGitHub,
    pub work: Work,
}

impl Rig {
    pub async fn start() -> Self {
        let work = Work::new();
        work.commit("README.md", b"widgets");
        work.git(&["switch", "-c", "feature"]);
        work.commit("cache.py", b"CACHE = {}");
        work.git(&["switch", "trunk"]);
        let fake = FakeGitHub::start().await;
        fake.add_repo(REPO, work.dir.path());
        Self { fake, work }
    }

    pub fn user_auth(&self) -> Auth {
        Auth::Token(self.fake.token().into())
    }

    pub fn app_auth(&self) -> Auth {
        Auth::App(AppKey::new(&self.fake.app_id(), &self.fake.app_private_key_pem()).unwrap())
    }

    pub async fn sign_in(&self, auth: Auth) -> Result<Repo, Error> {
        GitHub::new(&self.fake.api_url(), auth)?
            .repo("acme", "widgets")
            .await
    }

    pub async fn as_user(&self) -> Repo {
        self.sign_in(self.user_auth()).await.unwrap()
    }

    pub async fn as_app(&self) -> Repo {
        self.sign_in(self.app_auth()).await.unwrap()
    }
}

/// A local repository with `trunk` checked out.
pub struct Work {
    pub dir: TempDir,
}

impl Work {
    pub fn new() -> Self {
        let work = Self {
            dir: tempfile::tempdir().unwrap(),
        };
        work.git(&["init", "--initial-branch=trunk"]);
        work
    }

    /// Returns the commit's ID.
    pub fn commit(&self, path: &str, content: &[u8]) -> String {
        let file = self.dir.path().join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, content).unwrap();
        self.git(&["add", "."]);
        self.git(&["commit", "-m", path]);
        self.git(&["rev-parse", "HEAD"])
    }

    /// Standard output of a command that must succeed.
    pub fn git(&self, args: &[&str]) -> String {
        let output = self.run(args);
        assert!(output.status.success(), "git {args:?}: {output:?}");
        String::from_utf8_lossy(&output.stdout).trim().into()
    }

    /// Standard error of a command that must fail.
    pub fn git_error(&self, args: &[&str]) -> String {
        let output = self.run(args);
        assert!(!output.status.success(), "git {args:?}: {output:?}");
        String::from_utf8_lossy(&output.stderr).into()
    }

    fn run(&self, args: &[&str]) -> Output {
        Command::new("git")
            .current_dir(&self.dir)
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_TERMINAL_PROMPT", "0")
            .args(["-c", "user.name=Test", "-c", "user.email=test@example.com"])
            .args(args)
            .output()
            .unwrap()
    }
}
