//! `runs list|show|logs|diff|artifact|cancel`.

use std::io::{IsTerminal, Write};

use anyhow::Result;
use futures::TryStreamExt;
use outrider_proto::text::printable;
use outrider_proto::v1::watch_response::Update;
use outrider_proto::v1::{ListRequest, ReadArtifactRequest, Run, RunRequest, WatchRequest};
use serde_json::json;

use crate::args::{Global, RunsCommand};
use crate::client::{Api, Server, refusal, reply};
use crate::follow::follow;
use crate::local::Needs;
use crate::show;

pub async fn runs(command: RunsCommand, global: &Global) -> Result<()> {
    let server = Server::choose(global.server.as_deref())?;
    let waits_for_a_worker = matches!(
        command,
        RunsCommand::Cancel(_) | RunsCommand::Logs { follow: true, .. }
    );
    let mut api = server
        .connect(if waits_for_a_worker {
            Needs::Worker
        } else {
            Needs::Scheduler
        })
        .await?;
    let print = |run: &Run, text: fn(&Run) -> String| {
        if global.json {
            show::json(&show::run::json(run))
        } else {
            show::line(&text(run))
        }
    };
    match command {
        RunsCommand::List { limit } => {
            let runs = reply(
                api.list(ListRequest {
                    limit,
                    unfinished_only: false,
                })
                .await,
            )?
            .runs;
            if global.json {
                show::json(&json!({"runs": runs.iter().map(show::run::json).collect::<Vec<_>>()}))?;
            } else if runs.is_empty() {
                show::note("There are no runs yet. Try `outrider demo`.");
            } else {
                show::line(&show::run::table(&runs))?;
            }
        }
        RunsCommand::Show(run) => print(
            &reply(api.get(RunRequest { run_id: run.id }).await)?,
            show::run::details,
        )?,
        RunsCommand::Logs { run, follow } => logs(&server, api, run.id, follow, global).await?,
        RunsCommand::Diff(run) => artifact(api, run.id, "change.patch".into(), global).await?,
        RunsCommand::Artifact { run, name } => artifact(api, run.id, name, global).await?,
        RunsCommand::Cancel(run) => {
            let run = reply(api.cancel(RunRequest { run_id: run.id }).await)?;
            show::note(if run.cancel_requested {
                "Cancelling."
            } else {
                "The run had already ended."
            });
            print(
                &follow(&server, api, &run.run_id, |_| ()).await?,
                show::run::outcome,
            )?;
        }
    }
    Ok(())
}

async fn logs(
    server: &Server,
    mut api: Api,
    run_id: String,
    keeps_following: bool,
    global: &Global,
) -> Result<()> {
    let mut events = Vec::new();
    let mut on_update = |update: &Update| match update {
        Update::Event(event) if global.json => events.push(event.clone()),
        Update::Event(event) => drop(show::line(&show::run::event(event))),
        Update::Run(run) if run.status.is_some() && !global.json => {
            drop(show::line(&format!("\n{}", show::run::outcome(run))))
        }
        Update::Run(_) => {}
    };
    if keeps_following {
        follow(server, api, &run_id, on_update).await?;
    } else {
        let mut updates = reply(
            api.watch(WatchRequest {
                run_id,
                after_sequence: 0,
                history_only: true,
            })
            .await,
        )?;
        while let Some(response) = updates.message().await.map_err(refusal)? {
            response.update.iter().for_each(&mut on_update);
        }
    }
    if global.json {
        show::json(&json!({"events": events}))?;
    }
    Ok(())
}

/// A file or pipe gets the exact bytes. A terminal gets text that cannot drive it.
async fn artifact(mut api: Api, run_id: String, name: String, global: &Global) -> Result<()> {
    let chunks = reply(
        api.read_artifact(ReadArtifactRequest {
            run_id,
            name: name.clone(),
        })
        .await,
    )?;
    let mut chunks = chunks.map_ok(|chunk| chunk.data).map_err(refusal);
    let mut stdout = std::io::stdout();
    if !global.json && !stdout.is_terminal() {
        while let Some(chunk) = chunks.try_next().await? {
            stdout.write_all(&chunk)?;
        }
        return Ok(stdout.flush()?);
    }
    let bytes = chunks.try_concat().await?;
    let text = String::from_utf8_lossy(&bytes);
    Ok(if global.json {
        show::json(&json!({"name": name, "text": text}))
    } else {
        show::line(printable(&text).trim_end())
    }?)
}
