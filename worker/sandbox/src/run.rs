//! The life of one container, from creation to removal.

use std::future::pending;
use std::pin::pin;
use std::time::Duration;

use bollard::container::AttachContainerResults;
use bollard::models::ContainerCreateBody;
use futures::FutureExt;
use rustix::process::Signal;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::time::{Instant, sleep};

use crate::container::Container;
use crate::disk::DiskQuota;
use crate::output::Output;
use crate::{Ending, Engine, Error, Exit, Spec, config, mounts, processes};

impl Engine {
    /// Runs `spec` until it exits, hits a limit, or `stop` completes.
    ///
    /// `on_stdout_line` gets each line without its newline, cut to
    /// [`MAX_LINE_BYTES`](crate::MAX_LINE_BYTES). On return the container is gone, unless
    /// the error says that removing it failed. Dropping the future removes it in the
    /// background.
    #[tracing::instrument(
        name = "sandbox.run",
        skip_all,
        fields(run = spec.owner.run, attempt = spec.owner.attempt, image = spec.image)
    )]
    pub async fn run(
        &self,
        spec: Spec,
        on_stdout_line: impl FnMut(&[u8]) + Send,
        stop: impl Future<Output = ()> + Send,
    ) -> Result<Exit, Error> {
        let config = config::locked_down(&spec, self.describe())?;
        mounts::refuse_symlinks(&spec.mounts)?;
        let (container, quota) = tokio::join!(
            Container::create(self.docker(), config.clone()),
            DiskQuota::starting_now(&spec.mounts, spec.limits.disk_bytes),
        );
        let container = container?;

        let mut output = Output::new(spec.limits.output_bytes, on_stdout_line);
        let supervised = async {
            let session = Session {
                engine: self,
                spec: &spec,
                container: &container,
                quota: &quota?,
            };
            session.supervise(&config, &mut output, stop).await
        };
        let ending = supervised.await;
        container.remove().await?;
        Ok(Exit {
            ending: ending?,
            stderr_tail: output.finish(),
        })
    }
}

struct Session<'a> {
    engine: &'a Engine,
    spec: &'a Spec,
    container: &'a Container,
    quota: &'a DiskQuota,
}

impl Session<'_> {
    /// Starts the container and returns at the first reason to end it.
    async fn supervise(
        &self,
        config: &ContainerCreateBody,
        output: &mut Output<impl FnMut(&[u8])>,
        stop: impl Future<Output = ()>,
    ) -> Result<Ending, Error> {
        let Self {
            spec, container, ..
        } = self;
        let (
            created,
            AttachContainerResults {
                input,
                output: frames,
            },
        ) = tokio::try_join!(
            container.inspect(),
            container.attach(!spec.stdin.is_empty())
        )?;
        config::check_applied(config, &created)?;

        let mut stop = pin!(stop);
        if stop.as_mut().now_or_never().is_some() {
            return Ok(Ending::Stopped);
        }
        let starting = Instant::now();
        container.start().await?;

        let enforced = self.engine.describe().enforced;
        let cut_short = tokio::select! {
            biased;
            () = stop => Some(Ending::Stopped),
            () = sleep(spec.limits.time) => Some(Ending::TimedOut),
            ending = self.quota.watch() => Some(ending?),
            ending = processes::watch(container, &spec.limits, enforced) => Some(ending?),
            ending = feed(input, &spec.stdin) => ending,
            ending = output.drain(frames) => ending?,
        };
        match cut_short {
            Some(ending) => Ok(ending),
            None => self.explain_exit(starting.elapsed()).await,
        }
    }

    async fn explain_exit(&self, elapsed: Duration) -> Result<Ending, Error> {
        // A short command can overfill the disk between two rounds of the watchdog.
        let (status, disk_full) = tokio::try_join!(self.container.wait(), self.quota.is_spent())?;
        let killed_by = |signal: Signal| status == 128 + i64::from(signal.as_raw());
        if disk_full || killed_by(Signal::XFSZ) {
            return Ok(Ending::DiskFull);
        }
        // The container's own timer wins when Docker is slow to confirm the start.
        if killed_by(Signal::KILL) && elapsed > self.spec.limits.time {
            return Ok(Ending::TimedOut);
        }
        // Docker flags the death of any process, which the command may have survived.
        if status != 0 {
            let state = self.container.inspect().await?.state;
            if state.and_then(|state| state.oom_killed) == Some(true) {
                return Ok(Ending::OutOfMemory);
            }
        }
        Ok(Ending::Exited(status))
    }
}

/// Writes and closes stdin. Never completes, since that does not end a run.
async fn feed<T>(mut input: impl AsyncWrite + Unpin, bytes: &[u8]) -> T {
    // A command is free to exit without reading, so a failed write is no error.
    if !bytes.is_empty() && input.write_all(bytes).await.is_ok() {
        input.shutdown().await.ok();
    }
    pending().await
}
