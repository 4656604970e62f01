//! Runs the repository's own checks: each job in a fresh container, on a fresh checkout of its tree.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};

use outrider_checks::{Ending, Job, Ran, Runner, Subject};
use outrider_proto::store::{Content, EventKind};
use outrider_sandbox as sandbox;

use super::prepare::Base;
use super::rounds::Round;
use super::{Run, install};
use crate::agent::Transcript;
use crate::halt::Halt;
use crate::repo::Checkout;
use crate::text::withheld::{KeyBody, WITHHELD};
use crate::workspace::{self, mounts_of};

/// The script comes on stdin, which the checks themselves must not read.
const RUN_SCRIPT: &str = "cat >/tmp/job.sh && exec bash /tmp/job.sh </dev/null 2>&1";

pub struct Jobs<'a> {
    run: &'a Run<'a>,
    base: &'a Base,
    checkout: Checkout,
    /// Holds the jobs' checkouts, and the build output that they share.
    dir: PathBuf,
    log_name: String,
    log: Mutex<Transcript>,
    count: AtomicU32,
}

impl<'a> Jobs<'a> {
    pub async fn new(
        run: &'a Run<'a>,
        base: &'a Base,
        stage: &str,
        round: Round,
    ) -> Result<Self, Halt> {
        let name = round.name(stage);
        let dir = run.workspace.scratch(&format!("{name}-jobs"))?;
        workspace::remove(dir.clone()).await?;
        std::fs::create_dir(&dir)?;
        let log_name = format!("{name}.log");
        let log = Transcript::create(&dir.join(&log_name), run.claim.scanner.clone())?;
        Ok(Self {
            run,
            base,
            checkout: run.workspace.checkout(),
            dir,
            log_name,
            log: log.into(),
            count: AtomicU32::default(),
        })
    }

    pub fn subject<'s>(&'s self, head: &'s str) -> Subject<'s> {
        Subject {
            git_dir: self.checkout.git_dir(),
            base: &self.base.start_tree,
            head,
            time: self.run.inputs.test_timeout,
        }
    }

    /// Keeps the log, and gives what `done` holds, or the reason why the checks could not run.
    pub async fn finish<T>(
        self,
        done: Result<T, outrider_checks::Error<Halt>>,
    ) -> Result<Result<T, String>, Halt> {
        let claim = self.run.claim;
        let log = self.log.into_inner();
        log.unwrap_or_else(PoisonError::into_inner).finish()?;
        if self.count.into_inner() > 0 {
            let file = self.dir.join(&self.log_name);
            claim.keep(&self.log_name, Content::File(&file)).await?;
        }
        workspace::remove(self.dir).await?;
        let reason = match done {
            Ok(done) => return Ok(Ok(done)),
            Err(outrider_checks::Error::Git(error)) => error.to_string(),
            Err(outrider_checks::Error::Runner(halt)) => halt.into_failure()?,
        };
        Ok(Err(claim.showable(&reason)))
    }

    fn log(&self, line: &[u8]) {
        let mut log = self.log.lock().unwrap_or_else(PoisonError::into_inner);
        log.append(line);
    }
}

impl Runner for Jobs<'_> {
    type Error = Halt;

    async fn run(&self, job: Job, mut on_line: impl FnMut(&[u8]) + Send) -> Result<Ran, Halt> {
        let run = self.run;
        run.claim.say(EventKind::Action, &job.label);
        self.log(format!("==> {}", job.label).as_bytes());
        let number = self.count.fetch_add(1, Ordering::Relaxed);
        let dir = self.dir.join(number.to_string());
        let checkout = self.checkout.beside(&dir);
        checkout.populate(&job.tree, None).await?;

        let mut spec = run.container(mounts_of(&checkout, true)?, job.time).await?;
        spec.command = ["bash", "-c", RUN_SCRIPT].map(String::from).into();
        spec.stdin = job.script.into_bytes();
        if let Ok(environment) = install::environment(run, self.base).await? {
            environment.attach(&mut spec, checkout.work_tree(), &self.dir.join("build"))?;
        }
        let mut key = KeyBody::default();
        let on_line = |line: &[u8]| {
            let line = if key.holds(line) {
                WITHHELD.as_bytes()
            } else {
                line
            };
            self.log(line);
            on_line(line);
        };
        let mut interruption = None;
        let stop = async { interruption = Some(run.claim.interruption().await) };
        let exit = Box::pin(run.worker.engine().await?.run(spec, on_line, stop)).await;
        if let Some(halt) = interruption {
            return Err(halt);
        }
        let ending = ending(exit?.ending);
        let tree_after = match job.keep_edits {
            true => Some(checkout.snapshot().await?.tree),
            false => None,
        };
        workspace::remove(dir).await?;
        Ok(Ran { ending, tree_after })
    }
}

fn ending(ending: sandbox::Ending) -> Ending {
    let over = |what: &str| Ending::OverLimit(what.into());
    match ending {
        sandbox::Ending::Exited(code) => Ending::Exited(code),
        sandbox::Ending::TimedOut | sandbox::Ending::Stopped => Ending::TimedOut,
        sandbox::Ending::OutOfMemory => over("memory"),
        sandbox::Ending::TooManyProcesses => over("processes"),
        sandbox::Ending::DiskFull => over("disk"),
        sandbox::Ending::TooMuchOutput => over("output"),
    }
}
