use std::fs;
use std::future::pending;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use outrider_environment::{Environment, Environments, Request, Settings};
use outrider_sandbox::{Ending, Engine, Limits, Mount, Owner, Spec, User, tree};
use outrider_sandbox_images::Base;
use tempfile::TempDir;

pub type Files<'a> = &'a [(&'a str, &'a str)];

/// A repository of its own name, so that only toolchains come from earlier tests.
pub struct Rig {
    pub engine: Engine,
    pub image: String,
    pub cache: PathBuf,
    pub settings: Settings,
    pub python_version: &'static str,
    pub setup_command: Option<String>,
    pub repository: String,
    pub progress: Mutex<Vec<String>>,
    pub dir: TempDir,
}

impl Rig {
    pub async fn new(files: Files<'_>) -> Self {
        let engine = Engine::connect().await.unwrap();
        let shared = Path::new(env!("CARGO_TARGET_TMPDIR"));
        let image =
            outrider_sandbox_images::ensure(engine.docker(), &Base::Bootstrap, shared, &|_| ());
        let dir = tempfile::tempdir().unwrap();
        let rig = Self {
            image: image.await.unwrap(),
            engine,
            cache: shared.join("environments"),
            settings: Settings::from_env(),
            python_version: "3.11",
            setup_command: None,
            repository: dir.path().display().to_string(),
            progress: Mutex::default(),
            dir,
        };
        rig.commit(files);
        rig
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn git(&self, work_tree: &Path, args: &[&str]) -> String {
        let mut git = outrider_git::command(&self.path("git"));
        git.env("GIT_WORK_TREE", work_tree)
            .current_dir(work_tree)
            .args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]);
        let output = git.args(args).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn commit(&self, files: Files) {
        let origin = self.path("origin");
        write(&origin, files);
        self.git(&origin, &["init", "--quiet"]);
        self.git(&origin, &["add", "--all"]);
        self.git(&origin, &["commit", "--quiet", "--message=Change"]);
    }

    fn owner(&self) -> Owner {
        Owner {
            installation: self.dir.path().display().to_string(),
            worker: "worker".into(),
            run: "run".into(),
            attempt: 1,
        }
    }

    pub async fn containers(&self) -> usize {
        let installation = self.owner().installation;
        self.engine.containers(&installation).await.unwrap().len()
    }

    /// Whether or not the installs succeed.
    pub async fn try_ensure(&self) -> Environment {
        fn sendable<T: Send>(future: T) -> T {
            future
        }
        let git_dir = self.path("git");
        let request = Request {
            repository: &self.repository,
            git_dir: &git_dir,
            commit: "HEAD",
            image: &self.image,
            python_version: self.python_version,
            setup_command: self.setup_command.as_deref(),
            owner: self.owner(),
            limits: Limits::default(),
        };
        let environments = Environments::new(&self.cache, 6 << 30);
        let environments = environments.with_settings(self.settings.clone());
        let progress = |line: &str| self.progress.lock().unwrap().push(line.into());
        let ensure = environments.ensure(&self.engine, request, &progress);
        sendable(ensure).await.unwrap()
    }

    /// Expects exactly these installs to succeed.
    pub async fn ensure(&self, names: &[&str]) -> Environment {
        let environment = self.try_ensure().await;
        for install in environment.installs() {
            if let Some(log) = &install.failure {
                panic!("{} failed:\n{log}", install.name);
            }
        }
        let installed: Vec<_> = environment.installs().iter().map(|it| &it.name).collect();
        assert_eq!(installed, names);
        environment
    }

    /// A checkout of the last commit with `edits` made.
    pub fn checkout(&self, name: &str, edits: Files) -> PathBuf {
        let work_tree = self.path(name);
        fs::create_dir(&work_tree).unwrap();
        self.git(&work_tree, &["checkout-index", "--all"]);
        write(&work_tree, edits);
        tree::hand_over(&work_tree, User::for_this_process()).unwrap();
        work_tree
    }

    /// The output of a script that must succeed, in a container like the agent's.
    pub async fn run(&self, environment: &Environment, work_tree: &Path, script: &str) -> String {
        let script = format!("exec 2>&1\n{script}");
        let mut spec = Spec {
            image: self.image.clone(),
            command: ["bash", "-euc", &script].map(String::from).into(),
            env: Vec::new(),
            stdin: Vec::new(),
            working_dir: "/workspace".into(),
            user: User::for_this_process(),
            mounts: vec![Mount {
                source: work_tree.into(),
                target: "/workspace".into(),
                writable: true,
            }],
            owner: self.owner(),
            limits: Limits::default(),
        };
        let scratch = work_tree.with_extension("scratch");
        environment.attach(&mut spec, work_tree, &scratch).unwrap();
        let mut output = String::new();
        let collect = |line: &[u8]| output += &(String::from_utf8_lossy(line) + "\n");
        let exit = self.engine.run(spec, collect, pending()).await.unwrap();
        assert_eq!(exit.ending, Ending::Exited(0), "{output}");
        output
    }

    /// What a commit of `work_tree` would add.
    pub fn untracked(&self, work_tree: &Path) -> String {
        self.git(work_tree, &["ls-files", "--others", "--exclude-standard"])
    }
}

pub fn write(root: &Path, files: Files) {
    for (name, text) in files {
        let path = root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
}

#[track_caller]
pub fn assert_says(text: &str, words: &str) {
    assert!(text.contains(words), "no {words:?} in:\n{text}");
}
