//! A user's machine in a temporary folder, with a repository on a fake GitHub.

mod cluster;
pub mod papers;
pub mod projects;
mod repo;
mod script;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

pub use cluster::{Cluster, Cut};
use outrider_fake_github::{FakeGitHub, Pull};
use outrider_sandbox_images::Base;
use outrider_scripted_arxiv::ScriptedArxiv;
use outrider_scripted_model::{Request, ScriptedModel};
pub use repo::{GitRepo, git};
pub use script::{ACK, EDIT, Script, is_selection, repair_prompts, review};
use serde_json::Value;
use tempfile::TempDir;
use tokio::process::{Child, Command};

pub const REPO: &str = "acme/widgets";
pub const BRIEF: &str = "Add a farewell to the greeter";
pub const BRANCH: &str = "remyx-recommendation/say-goodbye-too";
pub const MODEL_KEY: &str = "dummy-model-key-7f3a9c41e8b2";
/// Only a hung test waits this long.
const PATIENCE: Duration = Duration::from_mins(3);

pub struct Rig {
    pub dir: TempDir,
    pub source: GitRepo,
    pub github: FakeGitHub,
    pub model: ScriptedModel,
    pub arxiv: ScriptedArxiv,
    env: Vec<(String, String)>,
}

/// What a command printed, and how it exited.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

fn show_step(step: &str) {
    // Unlike `eprintln`, this is not held back by the test harness.
    std::io::Write::write_all(&mut std::io::stderr(), format!("{step}\n").as_bytes()).ok();
}

/// Installs NATS, once for all tests, and returns its program.
async fn install_nats() -> PathBuf {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR"));
    outrider_nats_install::ensure(cache, &show_step)
        .await
        .unwrap()
}

/// Builds the sandbox image too.
pub async fn install() -> PathBuf {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let engine = outrider_sandbox::Engine::connect().await.unwrap();
    outrider_sandbox_images::ensure(engine.docker(), &Base::Bootstrap, cache, &show_step)
        .await
        .unwrap();
    install_nats().await
}

impl Rig {
    pub async fn new(script: Script) -> Self {
        Self::with_repo(script, |_| ()).await
    }

    /// `shape` changes the repository before GitHub gets its copy.
    pub async fn with_repo(script: Script, shape: impl FnOnce(&GitRepo)) -> Self {
        install().await;
        Self::without_sandbox(script, shape).await
    }

    /// For commands that need no Docker.
    pub async fn without_sandbox(script: Script, shape: impl FnOnce(&GitRepo)) -> Self {
        let nats = install_nats().await;
        let dir = tempfile::tempdir().unwrap();
        let source = GitRepo::greeter(dir.path().join("widgets"));
        shape(&source);
        let github = FakeGitHub::start().await;
        github.add_repo(REPO, &source.path);
        let model = ScriptedModel::start(move |request| script.reply(request))
            .await
            .unwrap();
        let path = format!(
            "{}:{}",
            nats.parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        let mut rig = Self {
            env: Vec::new(),
            dir,
            source,
            github,
            model,
            arxiv: ScriptedArxiv::start().await.unwrap(),
        };
        rig.env
            .extend(std::env::vars().filter(|(name, _)| name.starts_with("DOCKER_")));
        rig.set("PATH", path);
        rig.set("HOME", rig.dir.path().display().to_string());
        rig.set("OUTRIDER_HOME", rig.home().display());
        rig.set("OUTRIDER_SANDBOX_BASE", "bootstrap");
        rig.set("ANTHROPIC_BASE_URL", rig.model.url().to_string());
        rig.set("ANTHROPIC_API_KEY", MODEL_KEY);
        rig.set("GITHUB_API_URL", rig.github.api_url());
        rig.set("GITHUB_TOKEN", rig.github.token());
        rig.set("OUTRIDER_ARXIV_OAI_URL", rig.arxiv.oai_url());
        rig.set("OUTRIDER_ARXIV_INTERVAL_MS", 5);
        // It answers 404 for the other services, so that no test can reach outside.
        for name in [
            "OUTRIDER_ARXIV_URL",
            "OUTRIDER_HUGGING_FACE_URL",
            "OUTRIDER_GITHUB_COM_API_URL",
            "REMYX_API_BASE",
        ] {
            rig.set(name, rig.arxiv.url());
        }
        rig
    }

    /// Lets the worker reach package registries as this machine does, with toolchains shared by all tests.
    pub fn use_package_registries(&mut self) {
        const SETTINGS: [&str; 9] = [
            "HOME", "XDG_", "PIP_", "UV_", "CARGO_", "CONDA", "SSL_", "HTTPS_", "NO_PROXY",
        ];
        let is_setting = |name: &str| {
            let name = name.to_uppercase();
            SETTINGS.iter().any(|start| name.starts_with(start))
        };
        self.env
            .extend(std::env::vars().filter(|(name, _)| is_setting(name)));
        let shared = Path::new(env!("CARGO_TARGET_TMPDIR")).join("environments");
        fs::create_dir_all(&shared).unwrap();
        fs::create_dir_all(self.home().join("cache")).unwrap();
        std::os::unix::fs::symlink(shared, self.home().join("cache/environments")).unwrap();
    }

    pub fn home(&self) -> PathBuf {
        self.dir.path().join("home")
    }

    /// Sets a variable for every later command. A blank one counts as unset.
    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.env.push((name.into(), value.to_string()));
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let file = self.dir.path().join(name);
        fs::write(&file, content).unwrap();
        file.display().to_string()
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(self.env.iter().cloned())
            .current_dir(&self.dir);
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_outrider"));
        command.args(args);
        command
    }

    pub async fn outrider(&self, args: &[&str]) -> Ran {
        finish(self.command(args).spawn().unwrap()).await
    }

    /// Starts the usual brief on the usual repository.
    pub fn start_run(&self, flags: &[&str]) -> Child {
        self.command(&["run", "--repo", REPO, "--brief", BRIEF, "--json"])
            .args(flags)
            .spawn()
            .unwrap()
    }

    pub async fn run(&self, flags: &[&str]) -> Ran {
        finish(self.start_run(flags)).await
    }

    pub async fn diff_of(&self, run: &Value) -> Ran {
        self.outrider(&["runs", "diff", text(&run["run_id"])]).await
    }

    /// Runs git in GitHub's copy of the repository.
    pub fn on_github(&self, args: &[&str]) -> String {
        git(&self.github.git_dir(REPO), args)
    }

    pub fn pushed_branches(&self) -> String {
        self.on_github(&[
            "for-each-ref",
            "--format=%(refname:short)",
            "refs/heads/remyx-recommendation",
        ])
    }

    pub fn files_changed_on(&self, branch: &str) -> String {
        self.on_github(&["diff", "--name-only", &format!("trunk...{branch}")])
    }

    #[track_caller]
    pub fn only_pull(&self) -> Pull {
        let mut pulls = self.github.pulls(REPO);
        assert_eq!(pulls.len(), 1, "{pulls:?}");
        pulls.remove(0)
    }

    #[track_caller]
    pub fn assert_nothing_published(&self) {
        assert_eq!(self.pushed_branches(), "");
        assert_eq!(
            (
                self.github.pulls(REPO).len(),
                self.github.issues(REPO).len()
            ),
            (0, 0)
        );
    }

    /// How many implementing and reviewing sessions have begun.
    pub fn sessions(&self) -> (usize, usize) {
        let first_calls: Vec<_> = self
            .model
            .requests()
            .into_iter()
            .filter(|request| request.turn() == 0)
            .collect();
        let reviews = first_calls
            .iter()
            .filter(|request| script::is_review(request))
            .count();
        (first_calls.len() - reviews, reviews)
    }

    /// What each of the implementer's commands printed.
    pub fn command_outputs(&self) -> Vec<String> {
        let requests = self.model.requests();
        requests
            .iter()
            .rfind(|request| !script::is_review(request))
            .map(Request::tool_results)
            .unwrap_or_default()
    }

    /// Waits until the implementer has run `count` commands.
    pub async fn until_commands_ran(&self, count: usize) {
        until(|| self.command_outputs().len() >= count).await;
    }

    /// Looks in every file of Outrider's home: NATS's store, logs, caches and results.
    pub async fn assert_stored_nowhere(&self, secret: &str) {
        // The worker clears a run's folder just after the run has ended.
        let runs = self.home().join("workers/0/runs");
        until(|| fs::read_dir(&runs).into_iter().flatten().count() == 0).await;
        let grep = std::process::Command::new("grep")
            .args(["-rlF", "-D", "skip", "--", secret])
            .arg(self.home())
            .output()
            .unwrap();
        assert_eq!(String::from_utf8_lossy(&grep.stdout), "");
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.command(&["down"]).as_std_mut().output().ok();
        if std::thread::panicking() {
            eprintln!(
                "{}",
                fs::read_to_string(self.home().join("logs/worker.log")).unwrap_or_default()
            );
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    /// The run as JSON, once its status and exit code are as expected.
    #[track_caller]
    pub fn ended(&self, status: &str, code: i32) -> Value {
        let run = self.json();
        assert_eq!(
            (text(&run["status"]), self.code),
            (status, code),
            "{}\n{}",
            self.stderr,
            self.stdout
        );
        run
    }
}

pub async fn finish(child: Child) -> Ran {
    let output = soon(child.wait_with_output()).await.unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into();
    Ran {
        code: output.status.code().unwrap_or(-1),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    }
}

pub async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, future)
        .await
        .expect("waited too long")
}

pub async fn until(is_so: impl Fn() -> bool) {
    soon(async {
        while !is_so() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    })
    .await;
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A run's result for one gate.
#[track_caller]
pub fn check<'a>(run: &'a Value, gate: &str) -> &'a Value {
    let mut checks = run["checks"].as_array().unwrap().iter();
    let found = checks.find(|check| check["gate"] == gate);
    found.unwrap_or_else(|| panic!("no {gate} in {run:#}"))
}

#[track_caller]
pub fn assert_verdicts(run: &Value, expected: &[(&str, &str)]) {
    for (gate, verdict) in expected {
        assert_eq!(check(run, gate)["verdict"], *verdict, "{gate} in {run:#}");
    }
}

pub fn stages(run: &Value) -> Vec<&str> {
    let stages = run["stages"].as_array().unwrap().iter();
    stages.map(|stage| text(&stage["name"])).collect()
}

pub fn signal(pid: u32, signal: rustix::process::Signal) {
    let pid = rustix::process::Pid::from_raw(pid.try_into().unwrap()).unwrap();
    rustix::process::kill_process(pid, signal).unwrap();
}

/// The ids of a run's containers, running or not.
pub fn containers_of(run_id: &str) -> String {
    let label = format!("label=outrider.run={run_id}");
    let listed = std::process::Command::new("docker")
        .args(["ps", "--all", "--quiet", "--filter", &label])
        .output()
        .unwrap();
    assert!(listed.status.success());
    String::from_utf8_lossy(&listed.stdout).into()
}

/// Has the shape of a GitHub token. It is put together here so that none stands in the source.
pub fn token_shaped() -> String {
    ["ghp", "q7Zk2Lm9Xw4Rt8Vb1Nc6Hs3Jd5Fg0PyA7eUi"].join("_")
}

#[macro_export]
macro_rules! assert_has {
    ($text:expr, $($part:expr),+ $(,)?) => {{
        let text = $text.to_string();
        $(assert!(text.contains($part), "{:?} is not in:\n{text}", $part);)+
    }};
}
