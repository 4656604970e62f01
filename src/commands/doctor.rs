//! `doctor`: checks the set-up without changing it or calling any outside service.

use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use console::style;
use outrider_proto::credentials::Credentials;
use outrider_proto::inputs::Inputs;
use outrider_proto::text::printable;
use outrider_proto::v1::StatsRequest;
use outrider_proto::v1::papers_client::PapersClient;
use outrider_sandbox::{Ending, Engine, Limits, Owner, Spec, User};
use outrider_worker::access::Keys;
use serde::Serialize;

use crate::args::Global;
use crate::client::{Link, Server, link_if_running, reply};
use crate::local::{Home, Needs, Stack};
use crate::show;

const OLDEST_GIT: [u32; 2] = [2, 32];

#[derive(Serialize)]
struct Check {
    name: &'static str,
    level: Level,
    detail: String,
}

#[derive(Serialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Level {
    Ok,
    /// Some runs need it.
    Warn,
    /// No run works without it.
    Fail,
}

fn check(name: &'static str, otherwise: Level, found: Result<String>) -> Check {
    match found {
        Ok(detail) => Check {
            name,
            level: Level::Ok,
            detail,
        },
        Err(error) => Check {
            name,
            level: otherwise,
            detail: format!("{error:#}"),
        },
    }
}

pub async fn doctor(global: &Global) -> Result<ExitCode> {
    let checks = match Server::choose(global.server.as_deref()) {
        Ok(remote @ Server::Remote(_)) => remote_checks(&remote).await,
        Ok(Server::Local(stack)) => local_checks(&stack).await,
        Err(error) => vec![check("home", Level::Fail, Err(error))],
    };
    let is_usable = checks.iter().all(|check| check.level != Level::Fail);
    if global.json {
        show::json(&serde_json::json!({"ok": is_usable, "checks": checks}))?;
    } else {
        for Check {
            name,
            level,
            detail,
        } in &checks
        {
            let mark = match level {
                Level::Ok => style("ok  ").green(),
                Level::Warn => style("warn").yellow(),
                Level::Fail => style("fail").red(),
            };
            show::line(&format!("{mark}  {name:<9}  {}", printable(detail)))?;
        }
    }
    Ok(if is_usable {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

async fn local_checks(stack: &Stack) -> Vec<Check> {
    let mut checks = vec![
        check(
            "home",
            Level::Fail,
            Ok(stack.home.path().display().to_string()),
        ),
        check("git", Level::Fail, git()),
    ];
    match super::run::connect_to_docker().await {
        Ok(engine) => {
            checks.push(check(
                "docker",
                Level::Fail,
                Ok(engine.describe().to_string()),
            ));
            checks.push(check("sandbox", Level::Fail, sandbox(&engine).await));
        }
        Err(error) => checks.push(check("docker", Level::Fail, Err(error))),
    }
    let running = stack
        .address()
        .map(|address| format!("running, with its API at {address}"));
    checks.extend([
        check("nats", Level::Fail, Ok(nats(&stack.home))),
        check(
            "stack",
            Level::Fail,
            Ok(running.unwrap_or_else(|| "not running; a run starts it".into())),
        ),
        check("papers", Level::Warn, local_papers(stack).await),
        check("model key", Level::Warn, model_key()),
        check("github", Level::Warn, github()),
    ]);
    checks
}

async fn remote_checks(remote: &Server) -> Vec<Check> {
    let mut checks = vec![check("server", Level::Fail, server(remote).await)];
    if let (Level::Ok, Ok(link)) = (checks[0].level, remote.link(Needs::Scheduler).await) {
        checks.push(check("papers", Level::Warn, papers(link).await));
    }
    checks
}

async fn local_papers(stack: &Stack) -> Result<String> {
    outrider_arxiv::Settings::from_env()?;
    outrider_proto::store::tier_floors()?;
    match link_if_running(stack).await {
        Some(link) => papers(link).await,
        None => {
            Ok("not looked at, as the stack is not running; see `outrider search stats`".into())
        }
    }
}

async fn papers(link: Link) -> Result<String> {
    let stats = reply(PapersClient::new(link).stats(StatsRequest {}).await)?;
    let newest = stats
        .newest
        .map(|day| format!(", up to {day}"))
        .unwrap_or_default();
    let said = format!("{} stored{newest}. {}", stats.papers, stats.harvest);
    ensure!(!stats.stale, said);
    Ok(said)
}

async fn server(server: &Server) -> Result<String> {
    reply(
        server
            .connect(Needs::Scheduler)
            .await?
            .list(outrider_proto::v1::ListRequest::default())
            .await,
    )?;
    Ok("answers, and accepts the token".into())
}

fn git() -> Result<String> {
    let output = Command::new("git")
        .arg("--version")
        .output()
        .context("git cannot be started. Install it")?;
    let said = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    let version: Vec<u32> = said
        .split([' ', '.'])
        .filter_map(|part| part.parse().ok())
        .collect();
    ensure!(
        version[..] >= OLDEST_GIT[..],
        "{said} is too old. Install {}.{} or newer.",
        OLDEST_GIT[0],
        OLDEST_GIT[1]
    );
    Ok(said)
}

async fn sandbox(engine: &Engine) -> Result<String> {
    if !outrider_sandbox_images::is_built(engine.docker()).await? {
        return Ok("its image is not built yet; the first run or `outrider up` builds it".into());
    }
    let image = outrider_sandbox_images::tag();
    let spec = Spec {
        image: image.clone(),
        command: vec!["claude".into(), "--version".into()],
        env: Vec::new(),
        stdin: Vec::new(),
        working_dir: "/".into(),
        user: User::for_this_process(),
        mounts: Vec::new(),
        owner: Owner {
            installation: "doctor".into(),
            worker: String::new(),
            run: String::new(),
            attempt: 0,
        },
        limits: Limits {
            time: std::time::Duration::from_mins(1),
            ..Limits::default()
        },
    };
    let mut version = Vec::new();
    let exit = engine
        .run(
            spec,
            |line| version.extend_from_slice(line),
            std::future::pending(),
        )
        .await?;
    ensure!(
        exit.ending == Ending::Exited(0),
        "the agent does not start: {} Remove the image with `docker rmi {image}`, and it is built again.",
        exit.stderr_tail
    );
    Ok(format!(
        "{image} starts {}",
        String::from_utf8_lossy(&version)
    ))
}

fn nats(home: &Home) -> String {
    match outrider_nats_install::find(home.path()) {
        Some((path, version)) => format!("{version} at {}", path.display()),
        None => format!(
            "none of {} or newer yet; the first run installs one",
            outrider_nats_install::MIN_VERSION
        ),
    }
}

fn keys() -> Result<Keys> {
    Ok(Keys {
        run: Credentials::from_env()?,
        ..Keys::default()
    })
}

fn model_key() -> Result<String> {
    let access = keys()?.model(&Inputs::parse(&[("mode".into(), "brief".into())].into())?)?;
    Ok(format!(
        "{} is set, for {} at {} (not tried)",
        access.key_name, access.model, access.base_url
    ))
}

fn github() -> Result<String> {
    keys()?.github(None)?;
    Ok("a credential is set (not tried)".into())
}
