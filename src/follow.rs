//! Follows a run to its end, through restarts of the scheduler.

use std::time::Duration;

use anyhow::{Result, anyhow};
use outrider_proto::BadInput;
use outrider_proto::v1::watch_response::Update;
use outrider_proto::v1::{Run, WatchRequest};

use crate::client::{Api, Server, refusal, reply};
use crate::local::Needs;

const RETRY: Duration = Duration::from_secs(1);
const MAX_FAILURES_IN_A_ROW: u32 = 60;

pub async fn follow(
    server: &Server,
    api: Api,
    run_id: &str,
    mut on_update: impl FnMut(&Update),
) -> Result<Run> {
    let mut request = WatchRequest {
        run_id: run_id.into(),
        ..WatchRequest::default()
    };
    let mut connection = Ok(api);
    let mut failures = 0;
    loop {
        let watch = async {
            let mut updates = reply(connection?.watch(request.clone()).await)?;
            while let Some(update) = updates
                .message()
                .await
                .map_err(refusal)?
                .and_then(|response| response.update)
            {
                failures = 0;
                on_update(&update);
                match update {
                    Update::Event(event) => request.after_sequence = event.sequence,
                    Update::Run(run) if run.status.is_some() => return Ok(*run),
                    Update::Run(_) => {}
                }
            }
            Err(anyhow!("the scheduler ended the watch"))
        };
        let error = tokio::select! {
            watched = watch => match watched {
                Ok(run) => return Ok(run),
                Err(error) => error,
            },
            () = local_process_dies(server) => anyhow!("a process of the local stack keeps dying"),
        };
        failures += 1;
        if error.is::<BadInput>() {
            return Err(error);
        } else if matches!(server, Server::Local(stack) if stack.was_stopped()) {
            return Err(anyhow!(
                "The local stack was stopped. Run {run_id} goes on after `outrider up`."
            ));
        } else if failures > MAX_FAILURES_IN_A_ROW {
            return Err(error.context(format!(
                "Lost sight of run {run_id}. Look for it with `outrider runs show {run_id}`"
            )));
        }
        tokio::time::sleep(RETRY).await;
        connection = server.connect(Needs::Revival).await;
    }
}

async fn local_process_dies(server: &Server) {
    loop {
        tokio::time::sleep(RETRY).await;
        if matches!(server, Server::Local(stack) if !stack.is_whole()) {
            return;
        }
    }
}
