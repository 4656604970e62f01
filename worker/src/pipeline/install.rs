//! The target's dependencies, installed before the agent starts. A failure is reported, and the run goes on.

use outrider_environment::{Environment, Install, Request};
use serde::{Deserialize, Serialize};

use super::Run;
use super::change;
use super::prepare::Base;
use crate::halt::Halt;

pub const STAGE: &str = "install";

#[derive(Debug, Serialize, Deserialize)]
pub struct Installed {
    pub installs: Vec<Install>,
    /// Where the environment is not what the repository asks for.
    pub notes: Vec<String>,
}

pub async fn install(run: &Run<'_>, base: &Base) -> Result<Installed, Halt> {
    let environment = environment(run, base).await?;
    let notes = environment.iter().flat_map(Environment::notes);
    let notes = notes.map(|note| run.claim.showable(note)).collect();
    let mut installs = match environment {
        Ok(environment) => environment.installs().to_vec(),
        Err(reason) => vec![Install {
            name: "The environment".into(),
            failure: Some(reason.clone()),
        }],
    };
    for Install { name, failure } in &mut installs {
        if let Some(log) = failure {
            *log = run.claim.without_secret_lines(log);
            run.claim.note(&format!(
                "{name}: the install failed. The run goes on.\n{log}"
            ));
        }
    }
    Ok(Installed { installs, notes })
}

/// The environment, or why there is none. A later attempt finds it in the cache or installs it again.
pub async fn environment<'r>(
    run: &'r Run<'_>,
    base: &Base,
) -> Result<&'r Result<Environment, String>, Halt> {
    let ensure = async {
        let checkout = change::history_of(run, base).await?;
        let request = Request {
            repository: &run.remote.address(),
            git_dir: checkout.git_dir(),
            commit: &base.start,
            image: run.image().await?,
            python_version: &run.inputs.python_version.0,
            setup_command: run.inputs.setup_command.as_deref(),
            owner: run.owner(),
            limits: run.worker.config.limits,
        };
        let (engine, progress) = (run.worker.engine().await?, |step: &str| {
            run.claim.note(step)
        });
        let ensured = run.worker.environments.ensure(engine, request, &progress);
        let ensured = Box::pin(ensured).await;
        let is_whole = |made: &Environment| made.installs().iter().all(|one| one.failure.is_none());
        if run.claim.has_finished(STAGE) && !ensured.as_ref().is_ok_and(is_whole) {
            progress("This attempt's own install failed, so checks may not be able to run.");
        }
        Ok(ensured.map_err(|error| format!("{error:#}")))
    };
    run.environment
        .get_or_try_init(|| run.claim.unless_interrupted(ensure))
        .await
}
