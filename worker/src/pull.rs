//! The pull loop: one pull for each free slot.

use std::sync::Arc;
use std::time::Duration;

use outrider_proto::RunId;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::{Worker, attempt, reaper};

impl Worker {
    /// Takes jobs until `shutdown`, then puts its runs back on the queue and returns.
    pub async fn serve(self: Arc<Self>, shutdown: CancellationToken) {
        let attempts = TaskTracker::new();
        tokio::select! {
            () = shutdown.cancelled() => {}
            () = self.take_jobs(&attempts, &shutdown) => {}
            () = reaper::keep_clean(&self) => {}
        }
        attempts.close();
        attempts.wait().await;
    }

    async fn take_jobs(self: &Arc<Self>, attempts: &TaskTracker, shutdown: &CancellationToken) {
        let slots = Arc::new(Semaphore::new(self.config.slots));
        while let Ok(slot) = slots.clone().acquire_owned().await {
            let job = match self.store.queue.pull().await {
                Ok(Some(job)) => job,
                Ok(None) => continue,
                Err(error) => {
                    tracing::warn!("cannot pull a job: {error:#}");
                    tokio::time::sleep(Duration::from_secs(1)).await;
                    continue;
                }
            };
            // A lease can lapse while its attempt lives on here. That attempt answers for the job.
            let Some(active) = ActiveRun::begin(self, &job.run) else {
                continue;
            };
            let shutdown = shutdown.clone();
            attempts.spawn(async move {
                attempt::work_on(active, job, &shutdown).await;
                drop(slot);
            });
        }
    }
}

/// Marks a run's folder as in use by this process.
pub struct ActiveRun {
    pub worker: Arc<Worker>,
    run: RunId,
}

impl ActiveRun {
    fn begin(worker: &Arc<Worker>, run: &RunId) -> Option<Self> {
        let is_new = worker.active().insert(run.clone());
        is_new.then(|| Self {
            worker: worker.clone(),
            run: run.clone(),
        })
    }
}

impl Drop for ActiveRun {
    fn drop(&mut self) {
        self.worker.active().remove(&self.run);
    }
}
