use std::fs;
use std::future::pending;
use std::os::unix::fs::lchown;
use std::path::{Path, PathBuf};

use outrider_sandbox::{Ending, Engine, Error, Limits, Mount, Owner, Spec, User};
use outrider_sandbox_images::Base;
use tempfile::TempDir;

/// A workspace, and a spec that mounts it, under an installation of its own.
pub struct Rig {
    pub engine: Engine,
    pub spec: Spec,
    pub dir: TempDir,
}

#[derive(Debug)]
pub struct Ran {
    pub ending: Ending,
    pub stdout: String,
    pub stderr: String,
}

impl Rig {
    pub async fn new() -> Self {
        let engine = Engine::connect().await.unwrap();
        let work_dir = Path::new(env!("CARGO_TARGET_TMPDIR"));
        let image =
            outrider_sandbox_images::ensure(engine.docker(), &Base::Bootstrap, work_dir, &|_| ());
        let dir = tempfile::tempdir().unwrap();
        let spec = Spec {
            image: image.await.unwrap(),
            command: vec!["true".into()],
            env: Vec::new(),
            stdin: Vec::new(),
            working_dir: "/workspace".into(),
            user: User::for_this_process(),
            mounts: Vec::new(),
            owner: Owner {
                installation: dir.path().display().to_string(),
                worker: "worker-1".into(),
                run: "run-1".into(),
                attempt: 3,
            },
            limits: Limits::default(),
        };
        let mut rig = Self { engine, spec, dir };
        rig.mount("workspace", "/workspace", true);
        rig
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// Makes the folder `name`, gives it to the container's user, and mounts it.
    pub fn mount(&mut self, name: &str, target: &str, writable: bool) {
        let source = self.path(name);
        fs::create_dir_all(&source).unwrap();
        self.give(&source);
        self.spec.mounts.push(Mount {
            source,
            target: target.into(),
            writable,
        });
    }

    pub fn give(&self, path: &Path) {
        lchown(path, Some(self.spec.user.uid), None).unwrap();
    }

    pub fn script(&self, script: &str) -> Spec {
        Spec {
            command: ["bash", "-euc", script].map(String::from).into(),
            ..self.spec.clone()
        }
    }

    /// Runs a spec, and checks that its container is gone however it ended.
    pub async fn try_run(&self, spec: Spec) -> Result<Ran, Error> {
        let mut lines = Vec::new();
        let collect = |line: &[u8]| lines.push(String::from_utf8_lossy(line).into_owned());
        let exit = self.engine.run(spec, collect, pending()).await;
        assert_eq!(self.containers().await, []);
        exit.map(|exit| Ran {
            ending: exit.ending,
            stdout: lines.join("\n"),
            stderr: exit.stderr_tail,
        })
    }

    pub async fn run(&self, script: &str) -> Ran {
        self.try_run(self.script(script)).await.unwrap()
    }

    /// The stdout of a script that must succeed.
    pub async fn stdout(&self, script: &str) -> String {
        let ran = self.run(script).await;
        assert_eq!(ran.ending, Ending::Exited(0), "{ran:?}");
        ran.stdout
    }

    pub async fn containers(&self) -> Vec<(String, Owner)> {
        self.engine
            .containers(&self.spec.owner.installation)
            .await
            .unwrap()
    }
}
