//! One agent session: a container, its gateway, and what came of it.

mod claude;
mod guard;
mod transcript;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use outrider_gateway::{Closed, Gateway, ProviderErrorKind, Session, Stop, Upstream, Usage};
use outrider_proto::store::EventKind;
use outrider_proto::text::one_line;
use outrider_sandbox::{Ending, Exit, Limits, Mount, Owner, Spec, User};
use outrider_sandbox_images::GATEWAY_SOCKET;
use serde::{Deserialize, Serialize};

use self::claude::{Answer, Line};
use self::transcript::Transcript;
use crate::halt::Halt;
use crate::pipeline::Run;
use crate::workspace::{WORKSPACE, Workspace};

const RESULT_FILE: &str = "result.json";
const TRANSCRIPT_FILE: &str = "transcript.jsonl";

pub struct Task {
    /// Names the session's folder and transcript.
    pub name: &'static str,
    pub prompt: String,
    pub role: Role,
}

pub enum Role {
    /// May run commands and edit the checkout.
    Implementer,
    /// May only read, and answers with JSON of this schema.
    Reader {
        schema: &'static str,
        max_turns: u32,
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
    },
    OverBudget,
}

/// Written to the worker's disk the moment a session ends, so that a crash before the stage's
/// result reaches NATS does not pay for the session again.
#[derive(Serialize, Deserialize)]
pub struct Receipt {
    end: SessionEnd,
    pub usage: Usage,
}

pub struct SessionFolder(PathBuf);

impl SessionFolder {
    pub fn of(workspace: &Workspace, name: &str) -> Self {
        Self(workspace.sessions().join(name))
    }

    pub fn all(workspace: &Workspace) -> impl Iterator<Item = Self> {
        fs::read_dir(workspace.sessions())
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| Self(entry.path()))
    }

    pub fn has_begun(&self) -> bool {
        self.transcript().exists()
    }

    pub fn transcript(&self) -> PathBuf {
        self.0.join(TRANSCRIPT_FILE)
    }

    /// The name that the transcript has among the run's artifacts.
    pub fn artifact_name(&self) -> String {
        format!(
            "{}-{TRANSCRIPT_FILE}",
            self.0.file_name().unwrap_or_default().display()
        )
    }

    pub fn receipt(&self) -> Option<Receipt> {
        serde_json::from_slice(&fs::read(self.0.join(RESULT_FILE)).ok()?).ok()
    }

    fn write_receipt(&self, end: SessionEnd, usage: Usage) -> std::io::Result<()> {
        let unfinished = self.0.join("result.tmp");
        fs::write(&unfinished, serde_json::to_vec(&Receipt { end, usage })?)?;
        fs::rename(unfinished, self.0.join(RESULT_FILE))
    }

    pub fn remove(&self) -> std::io::Result<()> {
        crate::repo::tree::remove(&self.0)
    }
}

/// Runs the session, unless this worker has already seen it end.
#[tracing::instrument(name = "session", skip_all, fields(name = task.name))]
pub async fn run(run: &Run<'_>, task: Task) -> Result<SessionEnd, Halt> {
    let folder = SessionFolder::of(run.workspace, task.name);
    let end = match folder.receipt() {
        Some(receipt) => receipt.end,
        None => {
            let ended = converse(run, task, &folder).await;
            if let Ok(end) = &ended {
                folder.write_receipt(end.clone(), run.budget.usage())?;
            }
            run.record_spend().await?;
            ended?
        }
    };
    run.claim
        .keep(&folder.artifact_name(), &folder.transcript())
        .await?;
    Ok(end)
}

async fn converse(run: &Run<'_>, task: Task, folder: &SessionFolder) -> Result<SessionEnd, Halt> {
    let claim = run.claim;
    let door = folder.0.join("door");
    fs::create_dir_all(&door)?;
    let spec = claim
        .unless_interrupted(container(run, task, &door))
        .await?;
    let (guard, mut denials) = guard::routes();
    let session = Session {
        upstream: Upstream {
            base_url: run.model.base_url.clone(),
            key: run.model.key.clone(),
            auth: run.model.auth,
        },
        model: run.model.model.clone(),
        budget: run.budget.clone(),
        local: guard,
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
    let exit = run.worker.engine().await?.run(spec, on_line, stop).await;
    let closed = gateway.close().await;
    transcript.finish()?;
    for refusal in &closed.refusals {
        claim.note(&format!("The gateway refused a request: {refusal}"));
    }
    match interruption {
        Some(halt) => Err(halt),
        None => Ok(conclude(run, &exit?, answer, &closed)),
    }
}

async fn container(run: &Run<'_>, task: Task, door: &Path) -> Result<Spec, Halt> {
    let writable = matches!(task.role, Role::Implementer);
    let image = run.image().await?;
    let mut mounts = run.workspace.mounts(writable)?;
    let door_inside = Path::new(GATEWAY_SOCKET).parent().unwrap_or(Path::new("/"));
    mounts.push(Mount {
        source: door.into(),
        target: door_inside.display().to_string(),
        writable: false,
    });
    Ok(Spec {
        image,
        command: claude::command(&run.model.model, &task.role),
        env: claude::environment(&run.model.model, writable),
        stdin: task.prompt.into_bytes(),
        working_dir: WORKSPACE.into(),
        user: User::for_this_process(),
        mounts,
        owner: Owner {
            installation: run.worker.store.queue.installation().into(),
            worker: run.worker.name.clone(),
            run: run.claim.run.to_string(),
            attempt: run.claim.attempt,
        },
        limits: Limits {
            time: run.inputs.session_time_limit(),
            ..run.worker.config.limits
        },
    })
}

/// Success needs a clean exit and a result without the error flag. Either alone can mislead.
fn conclude(run: &Run<'_>, exit: &Exit, answer: Option<Answer>, closed: &Closed) -> SessionEnd {
    let failed = |reason: String, next_step: &str| SessionEnd::Failed {
        reason: run.claim.showable(&reason),
        next_step: next_step.into(),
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
            "it wrote too much to disk",
            "Raise OUTRIDER_SANDBOX_DISK_MB on the worker.",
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
            let limit = format!(
                "it reached the time limit of {} s",
                run.inputs.session_time_limit().as_secs()
            );
            over_limit(&limit, "Narrow the brief, or raise --agent-timeout.")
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
