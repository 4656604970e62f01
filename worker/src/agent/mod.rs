//! One agent session: a container, its gateway, and what came of it.

mod claude;
mod exploration;
mod folder;
mod guard;
pub mod tools;
mod transcript;

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use outrider_environment::Environment;
use outrider_gateway::{Closed, Gateway, ProviderErrorKind, Session, Stop, Upstream};
use outrider_proto::store::{Content, EventKind};
use outrider_proto::text::one_line;
use outrider_sandbox::{Ending, Exit, Mount, Spec, tree};
use outrider_sandbox_images::GATEWAY_SOCKET;
use serde::{Deserialize, Serialize};

use self::claude::{Answer, Line};
pub use self::exploration::Exploration;
pub use self::folder::SessionFolder;
pub use self::transcript::Transcript;
use crate::halt::Halt;
use crate::pipeline::Run;
use crate::workspace::mounts_of;

pub struct Task<'a> {
    pub prompt: String,
    pub role: Role<'a>,
}

pub enum Role<'a> {
    /// May run commands and edit the checkout.
    Implementer {
        environment: Option<&'a Environment>,
        /// Whether it goes on with the conversation of its last session.
        continues: bool,
    },
    /// May only read, and answers with JSON of this schema.
    Reader {
        schema: &'static str,
        max_turns: u32,
        /// A shorter limit than the run's own.
        time: Duration,
        /// From [`tools::serve`].
        tools: Option<axum::Router>,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum SessionEnd {
    Finished {
        text: String,
        structured: Option<serde_json::Value>,
    },
    Failed {
        reason: String,
        next_step: String,
        /// Whether any other session would fail in the same way.
        is_lasting: bool,
    },
    OverBudget,
}

impl SessionEnd {
    /// Some models answer with the JSON as text, bare, fenced or in prose, in place of calling the tool.
    pub fn json(&self) -> Option<serde_json::Value> {
        let Self::Finished { text, structured } = self else {
            return None;
        };
        let starts = text.match_indices('{').take(100);
        let objects = starts.filter_map(|(at, _)| {
            let mut values = serde_json::Deserializer::from_str(&text[at..]).into_iter();
            Some((values.next()?.ok()?, values.byte_offset()))
        });
        let longest = || Some(objects.max_by_key(|(_, length)| *length)?.0);
        structured.clone().or_else(longest)
    }
}

/// Sets up `task` and runs it, unless this worker has already seen the session end.
#[tracing::instrument(name = "session", skip(run, task))]
pub async fn run<'t>(
    run: &Run<'_>,
    name: &str,
    task: impl Future<Output = Result<Task<'t>, Halt>>,
) -> Result<SessionEnd, Halt> {
    let folder = SessionFolder::of(run.workspace, name);
    let end = match folder.receipt() {
        Some(receipt) => receipt.end,
        None => {
            let ended = Box::pin(converse(run, task.await?, &folder)).await;
            if let Ok(end) = &ended {
                folder.write_receipt(end.clone(), run.budget.usage())?;
            }
            run.record_spend().await?;
            ended?
        }
    };
    run.claim
        .keep(&folder.artifact_name(), Content::File(&folder.transcript()))
        .await?;
    Ok(end)
}

async fn converse(
    run: &Run<'_>,
    task: Task<'_>,
    folder: &SessionFolder,
) -> Result<SessionEnd, Halt> {
    let claim = run.claim;
    let door = folder.door();
    fs::create_dir_all(&door)?;
    let (mut local, mut denials) = guard::routes();
    if let Role::Reader {
        tools: Some(tools), ..
    } = &task.role
    {
        local = local.merge(tools.clone());
    }
    let spec = container(run, task, &door).await?;
    let time = spec.limits.time;
    let session = Session {
        upstream: Upstream {
            base_url: run.model.base_url.clone(),
            key: run.model.key.clone(),
            auth: run.model.auth,
        },
        model: run.model.model.clone(),
        budget: run.budget.clone(),
        local,
    };
    let socket = door.join(Path::new(GATEWAY_SOCKET).file_name().unwrap_or_default());
    let gateway = Gateway::serve(&socket, session)
        .await
        .context("cannot open the gateway")?;

    let mut transcript = Transcript::create(&folder.transcript(), claim.scanner.clone())?;
    let mut answer = None;
    let on_line = |line: &[u8]| {
        transcript.append(line);
        match claude::read(line) {
            Line::Actions(actions) => actions.iter().for_each(|action| {
                claim.say(EventKind::Action, &one_line(&claim.showable(action), 200));
            }),
            Line::Answer(said) => {
                if !said.is_error {
                    folder
                        .write_receipt(said.clone().into(), run.budget.usage())
                        .ok();
                }
                answer = Some(said);
            }
            Line::Other => {}
        }
    };
    let mut interruption = None;
    let stop = async {
        let mut spending = run.budget.subscribe();
        loop {
            tokio::select! {
                halt = claim.interruption() => break interruption = Some(halt),
                _ = gateway.stopped() => break,
                Some(denial) = denials.recv() => claim.note(&format!("The command guard said: {denial}")),
                // A write that fails here is made good after the session.
                Ok(()) = spending.changed() => drop(run.record_spend().await),
            }
        }
    };
    let exit = Box::pin(run.worker.engine().await?.run(spec, on_line, stop)).await;
    let closed = gateway.close().await;
    transcript.finish()?;
    for refusal in &closed.refusals {
        claim.note(&format!("The gateway refused a request: {refusal}"));
    }
    match (interruption, answer) {
        // It is paid for, and the next attempt may be on another machine.
        (Some(Halt::ShuttingDown), Some(answer)) if !answer.is_error => Ok(answer.into()),
        (Some(halt), _) => Err(halt),
        (None, answer) => Ok(conclude(run, time, &exit?, answer, &closed)),
    }
}

async fn container(run: &Run<'_>, task: Task<'_>, door: &Path) -> Result<Spec, Halt> {
    let (workspace, model) = (run.workspace, &run.model.model);
    let checkout = workspace.checkout();
    let writable = matches!(task.role, Role::Implementer { .. });
    let mounts = mounts_of(&checkout, writable)?;
    let time = match task.role {
        Role::Reader { time, .. } => time.min(run.inputs.session_time_limit()),
        Role::Implementer { .. } => run.inputs.session_time_limit(),
    };
    let mut spec = run.container(mounts, time).await?;
    let door_inside = Path::new(GATEWAY_SOCKET).parent().unwrap_or(Path::new("/"));
    spec.mounts.push(Mount {
        source: door.into(),
        target: door_inside.display().to_string(),
        writable: false,
    });
    spec.command = claude::command(model, &task.role, &run.claim.run);
    spec.env.extend(claude::environment(model, writable));
    spec.stdin = task.prompt.into_bytes();

    if let Role::Implementer { environment, .. } = task.role {
        let conversation = workspace.conversation();
        fs::create_dir_all(&conversation)?;
        tree::hand_over(&conversation, spec.user)?;
        spec.mounts.push(workspace.bundle_mount()?);
        spec.mounts.push(claude::conversation_mount(conversation));
        if let Some(environment) = environment {
            let build = workspace.scratch("agent-build")?;
            environment.attach(&mut spec, checkout.work_tree(), &build)?;
        }
    }
    Ok(spec)
}

/// Success needs a clean exit and a result without the error flag. Either alone can mislead.
fn conclude(
    run: &Run<'_>,
    time: Duration,
    exit: &Exit,
    answer: Option<Answer>,
    closed: &Closed,
) -> SessionEnd {
    let is_lasting = closed.last_provider_error.as_ref().is_some_and(|error| {
        matches!(
            error.kind,
            ProviderErrorKind::BadKey | ProviderErrorKind::NoCredit
        )
    });
    let failed = |reason: String, next_step: &str| SessionEnd::Failed {
        reason: run.claim.showable(&reason),
        next_step: next_step.into(),
        is_lasting,
    };
    let over_limit = |what: &str, remedy| failed(format!("The agent was stopped: {what}."), remedy);
    match (
        exit.ending,
        answer,
        closed.stop,
        &closed.last_provider_error,
    ) {
        (Ending::Exited(0), Some(answer), ..) if !answer.is_error => answer.into(),
        (_, _, Some(Stop::BudgetExceeded), _) => SessionEnd::OverBudget,
        (Ending::OutOfMemory, ..) => over_limit(
            "it ran out of memory",
            "Raise OUTRIDER_SANDBOX_MEMORY_MB on the worker.",
        ),
        (Ending::DiskFull, ..) => over_limit(
            "it wrote too much to disk, or the worker's disk is nearly full",
            "Free some space on the worker, or raise OUTRIDER_SANDBOX_DISK_MB.",
        ),
        (Ending::TooManyProcesses, ..) => over_limit(
            "it started too many processes",
            "Read its log for what it ran.",
        ),
        (Ending::TooMuchOutput, ..) => {
            over_limit("it printed too much", "Read its log for what it ran.")
        }
        (.., Some(error)) => {
            let key = run.model.key_name;
            let (what, next_step) = match error.kind {
                ProviderErrorKind::BadKey => (
                    format!("rejected {key}"),
                    format!("Check {key}, and that it is for {}.", run.model.base_url),
                ),
                ProviderErrorKind::NoCredit => (
                    "has no credit left for this key".into(),
                    "Add credit and run again.".into(),
                ),
                ProviderErrorKind::RateLimited => (
                    "is limiting the rate of calls".into(),
                    "Run again later.".into(),
                ),
                ProviderErrorKind::Unavailable => (
                    "is unavailable".into(),
                    format!("Check {}, or run again later.", run.model.base_url),
                ),
                ProviderErrorKind::Rejected => (
                    "refused the call".into(),
                    "Check --model and --provider.".into(),
                ),
            };
            failed(
                format!(
                    "The model provider {what} ({}: {}).",
                    error.status, error.message
                ),
                &next_step,
            )
        }
        (Ending::TimedOut, ..) => {
            let limit = format!("it reached the time limit of {} s", time.as_secs());
            over_limit(&limit, "Narrow the task, or raise --agent-timeout.")
        }
        (ending, answer, ..) => {
            let said = answer
                .map(|answer| answer.text)
                .filter(|text| !text.is_empty());
            let how = match ending {
                Ending::Exited(code) if code != 0 => format!("exited with status {code}"),
                _ => "ended without a good result".into(),
            };
            failed(
                format!(
                    "The agent {how}. {}",
                    said.as_deref().unwrap_or(exit.stderr_tail.trim())
                ),
                "Read its log, then run again.",
            )
        }
    }
}
