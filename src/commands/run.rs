//! `run` and `trigger`.

use std::process::ExitCode;

use anyhow::{Result, anyhow};
use outrider_proto::credentials::WorkerKey;
use outrider_proto::v1::{Run, RunRequest, SubmitRequest};
use outrider_proto::{RunId, Target, bad_input};
use outrider_sandbox::Engine;
use outrider_worker::access::Keys;
use tokio::signal::unix::{SignalKind, signal};

use crate::args::{Global, RunArgs};
use crate::client::{Api, Server, reply};
use crate::follow::follow;
use crate::local::{Needs, Stack};
use crate::show::{self, progress::Progress};
use crate::submission::Submission;

pub async fn run(args: RunArgs, global: &Global) -> Result<ExitCode> {
    let (server, submission) = read(args, global)?;
    report(&submit_and_follow(&server, submission).await?, global)
}

pub async fn trigger(args: RunArgs, global: &Global) -> Result<()> {
    let (server, submission) = read(args, global)?;
    let (mut api, request) = get_ready(&server, submission).await?;
    let id = reply(api.submit(request).await)?.run_id;
    show::note(&format!(
        "Submitted. Follow it with `outrider runs logs --follow {id}`."
    ));
    Ok(if global.json {
        show::json(&serde_json::json!({"run_id": id}))
    } else {
        show::line(&id)
    }?)
}

fn read(args: RunArgs, global: &Global) -> Result<(Server, Submission)> {
    let names_a_token = args.github_token.is_some();
    let submission = Submission::from_args(args)?;
    let server = Server::choose(global.server.as_deref())?;
    if names_a_token && matches!(server, Server::Remote(_)) {
        return Err(bad_input!(
            "With --server, runs use the workers' keys. Leave out --github-token."
        )
        .into());
    }
    Ok((server, submission))
}

pub async fn submit_and_follow(server: &Server, submission: Submission) -> Result<Run> {
    let (mut api, request) = get_ready(server, submission).await?;
    // From here on Ctrl-C must cancel, or the run would go on unseen.
    let mut interrupts = signal(SignalKind::interrupt())?;
    let Run { run_id, repo, .. } = reply(api.submit(request).await)?;
    show::note(&format!("Run {run_id} on {repo}"));
    let cancel_on_interrupt = async {
        interrupts.recv().await;
        show::note("\nCancelling. Press Ctrl-C again to stop waiting.");
        reply(
            server
                .connect(Needs::Revival)
                .await?
                .cancel(RunRequest {
                    run_id: run_id.clone(),
                })
                .await,
        )?;
        interrupts.recv().await;
        Err(anyhow!(
            "Stopped waiting. `outrider runs show {run_id}` tells how the run ended."
        ))
    };
    let mut progress = Progress::new();
    tokio::select! {
        finished = follow(server, api, &run_id, |update| progress.update(update)) => finished,
        gave_up = cancel_on_interrupt => gave_up,
    }
}

pub fn report(run: &Run, global: &Global) -> Result<ExitCode> {
    if !global.json {
        show::line(&format!("\n{}", show::run::outcome(run)))?;
    } else {
        show::note(&console::strip_ansi_codes(&show::run::outcome(run)));
        show::json(&show::run::json(run))?;
    }
    Ok(ExitCode::from(u8::try_from(run.exit_code()).unwrap_or(1)))
}

/// Keys go only to the local stack, whose worker is the user's own.
async fn get_ready(server: &Server, submission: Submission) -> Result<(Api, SubmitRequest)> {
    let run_id = RunId::random();
    let mut sealed_credentials = String::new();
    if let Server::Local(stack) = server {
        check_locally(stack, &submission).await?;
        sealed_credentials =
            WorkerKey::load_or_create(stack.home.path())?.seal(&run_id, &submission.credentials)?;
    }
    let request = SubmitRequest {
        repo: submission.target.to_string(),
        inputs: submission.given.into_iter().collect(),
        run_id: run_id.to_string(),
        sealed_credentials,
    };
    Ok((server.connect(Needs::Worker).await?, request))
}

/// The worker checks the same again. Here it is said before anything is installed or started.
async fn check_locally(stack: &Stack, submission: &Submission) -> Result<()> {
    if submission.inputs.lacks_brief() {
        return Ok(());
    }
    if !stack.worker_holds_keys() {
        let keys = Keys {
            run: submission.credentials.clone(),
            ..Keys::default()
        };
        keys.model(&submission.inputs)?;
        if let Target::Hosted { server, .. } = &submission.target {
            keys.github(server.as_ref())?;
        }
    }
    connect_to_docker().await.map(drop)
}

pub async fn connect_to_docker() -> Result<Engine> {
    Ok(Engine::connect()
        .await
        .map_err(|error| bad_input!("{:#}.", anyhow::Error::from(error)))?)
}
