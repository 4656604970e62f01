use std::convert::Infallible;
use std::future::pending;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use outrider_checks::{
    Check, Ending, Job, Kind, Outcome, Proof, Ran, Runner, Subject, Verification,
};
use outrider_environment::{Environment, Environments, Request};
use outrider_sandbox::{self as sandbox, Engine, Limits, Mount, Owner, Spec, User};
use outrider_sandbox_images::Base;

use crate::repo::{Files, Repo};

/// A repository with its dependencies installed.
pub struct Rig {
    repo: Repo,
    pub time: Duration,
    pub spec: Spec,
    engine: Engine,
    environment: Environment,
    jobs: Mutex<usize>,
}

impl Rig {
    pub async fn new(files: Files<'_>) -> Self {
        let engine = Engine::connect().await.unwrap();
        let shared = Path::new(env!("CARGO_TARGET_TMPDIR"));
        let image =
            outrider_sandbox_images::ensure(engine.docker(), &Base::Bootstrap, shared, &|_| ());
        let repo = Repo::new(files);
        let name = repo.dir.path().display().to_string();
        let spec = Spec {
            image: image.await.unwrap(),
            command: vec!["bash".into()],
            env: Vec::new(),
            stdin: Vec::new(),
            working_dir: "/workspace".into(),
            user: User::for_this_process(),
            mounts: Vec::new(),
            owner: Owner {
                installation: name.clone(),
                worker: "checks".into(),
                run: "checks".into(),
                attempt: 1,
            },
            limits: Limits::default(),
        };
        let request = Request {
            repository: &name,
            git_dir: &repo.git_dir,
            commit: "HEAD",
            image: &spec.image,
            python_version: "3.11",
            setup_command: None,
            owner: spec.owner.clone(),
            limits: spec.limits,
        };
        let environments = Environments::new(&shared.join("environments"), 6 << 30);
        let environment = environments
            .ensure(&engine, request, &|_| ())
            .await
            .unwrap();
        for install in environment.installs() {
            assert_eq!(install.failure, None);
        }
        Self {
            repo,
            time: Subject::DEFAULT_TIME,
            spec,
            engine,
            environment,
            jobs: Mutex::new(0),
        }
    }

    fn subject<'a>(&'a self, head: &'a str) -> Subject<'a> {
        *self.jobs.lock().unwrap() = 0;
        Subject {
            git_dir: &self.repo.git_dir,
            base: &self.repo.base,
            head,
            time: self.time,
        }
    }

    pub fn tree(&self, edits: Files) -> String {
        self.repo.edited(&self.repo.base, edits)
    }

    pub async fn verify(&self, edits: Files<'_>) -> Found {
        let head = self.tree(edits);
        let verification = sendable(outrider_checks::verify(self.subject(&head), self))
            .await
            .unwrap();
        Found {
            verification,
            jobs: *self.jobs.lock().unwrap(),
        }
    }

    pub async fn fix(&self, edits: Files<'_>) -> Option<String> {
        let head = self.tree(edits);
        sendable(outrider_checks::fix(self.subject(&head), self))
            .await
            .unwrap()
    }
}

fn sendable<T: Send>(future: T) -> T {
    future
}

impl Runner for Rig {
    type Error = Infallible;

    async fn run(&self, job: Job, on_line: impl FnMut(&[u8]) + Send) -> Result<Ran, Infallible> {
        *self.jobs.lock().unwrap() += 1;
        let checkout = self.repo.checkout(&job.tree);
        let work_tree = checkout.path();
        // Old times, under which a build tool would take one tree's files for another's.
        let mut find = std::process::Command::new("find");
        find.arg(work_tree)
            .args(["-exec", "touch", "--date=2020-01-01", "{}", "+"]);
        assert!(find.status().unwrap().success());
        sandbox::tree::hand_over(work_tree, self.spec.user).unwrap();
        let mut spec = self.spec.clone();
        spec.stdin = job.script.into();
        spec.limits.time = job.time;
        spec.mounts.push(Mount {
            source: work_tree.into(),
            target: spec.working_dir.clone(),
            writable: true,
        });
        let scratch = self.repo.dir.path().join("scratch");
        self.environment
            .attach(&mut spec, work_tree, &scratch)
            .unwrap();
        let exit = self.engine.run(spec, on_line, pending()).await.unwrap();
        Ok(Ran {
            ending: match exit.ending {
                sandbox::Ending::Exited(status) => Ending::Exited(status),
                sandbox::Ending::TimedOut => Ending::TimedOut,
                other => Ending::OverLimit(format!("{other:?}")),
            },
            tree_after: job.keep_edits.then(|| self.repo.snapshot(work_tree)),
        })
    }
}

#[derive(Debug)]
pub struct Found {
    pub verification: Verification,
    pub jobs: usize,
}

impl Found {
    /// Asserts on the check whose command has `command` in it, and on all that it says.
    #[track_caller]
    pub fn has(&self, command: &str, outcome: Outcome, words: &str) -> &Check {
        let mut checks = self.verification.checks.iter();
        let check = checks.find(|check| check.command.contains(command));
        let check = check.unwrap_or_else(|| panic!("no {command}: {self:#?}"));
        let said = format!("{} {}", check.summary, check.failures.join("\n"));
        assert!(
            check.outcome == outcome && said.contains(words),
            "{self:#?}"
        );
        assert!(check.kind != Kind::Tests || self.verification.tests() >= outcome);
        check
    }

    /// Asserts that every check passed, and that something with `words` fails without the change.
    #[track_caller]
    pub fn is_proven_by(&self, words: &str) {
        let Verification { checks, proof } = &self.verification;
        let is_proven =
            matches!(proof, Proof::Proven { failing, .. } if failing.concat().contains(words));
        assert!(
            is_proven && checks.iter().all(|it| it.outcome == Outcome::Passed),
            "{self:#?}"
        );
    }

    #[track_caller]
    pub fn has_no_proof(&self, words: &str) {
        let proof = &self.verification.proof;
        assert!(
            matches!(proof, Proof::NotTried { reason } if reason.contains(words)),
            "{self:#?}"
        );
    }

    #[track_caller]
    pub fn proves_nothing(&self) {
        let proof = &self.verification.proof;
        assert!(
            matches!(proof, Proof::PassesWithoutChange { .. }),
            "{self:#?}"
        );
    }
}
