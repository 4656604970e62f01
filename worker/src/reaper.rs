//! Removes what dead attempts left behind: this installation's containers, and this worker's folders.

use std::time::Duration;

use futures::TryFutureExt;
use outrider_proto::RunId;

use crate::Worker;
use crate::halt::Halt;
use crate::workspace::Workspace;

pub async fn keep_clean(worker: &Worker) {
    loop {
        // Containers go first, so that nothing writes to a folder while it is removed.
        let cleaned = remove_orphans(worker).and_then(|()| remove_folders(worker));
        if let Err(halt) = cleaned.await {
            tracing::warn!(?halt, "cannot clean up");
        }
        tokio::time::sleep(Duration::from_mins(1)).await;
    }
}

/// Removes each container whose attempt no longer holds its run.
async fn remove_orphans(worker: &Worker) -> Result<(), Halt> {
    let engine = worker.engine().await?;
    for (container, owner) in engine.containers(worker.store.queue.installation()).await? {
        let run = worker
            .store
            .runs
            .get(&owner.run.parse()?)
            .await
            .map_err(Halt::unavailable)?;
        if !run.is_some_and(|run| run.is_held_by(owner.attempt)) {
            tracing::info!(
                run = owner.run,
                attempt = owner.attempt,
                "removing an orphaned container"
            );
            engine.remove(&container).await?;
        }
    }
    Ok(())
}

/// Removes what is left of a run's containers up to `attempt`, so that nothing writes to its folder.
pub async fn remove_containers_of(worker: &Worker, run: &RunId, attempt: u32) -> Result<(), Halt> {
    let remove = async {
        let engine = worker.engine().await?;
        for (container, owner) in engine.containers(worker.store.queue.installation()).await? {
            if owner.run == run.as_str() && owner.attempt <= attempt {
                engine.remove(&container).await?;
            }
        }
        anyhow::Ok(())
    };
    remove.await.map_err(Halt::unavailable)
}

/// An unfinished run's folder stays: it may hold a paid session that is not stored yet.
async fn remove_folders(worker: &Worker) -> Result<(), Halt> {
    for entry in std::fs::read_dir(worker.runs_dir())? {
        let entry = entry?;
        let Ok(id) = entry.file_name().to_string_lossy().parse::<RunId>() else {
            continue;
        };
        let run = worker
            .store
            .runs
            .get(&id)
            .await
            .map_err(Halt::unavailable)?;
        if run.is_none_or(|run| run.is_finished()) && !worker.active().contains(&id) {
            Workspace::new(entry.path()).remove().await;
        }
    }
    Ok(())
}
