//! A repository's profile, read on this machine: a scheduler never sees a repository.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use outrider_profile::Profile;
use outrider_proto::credentials::Credentials;
use outrider_proto::text::one_line;
use outrider_proto::{Target, bad_input};
use outrider_worker::access::Keys;
use secrecy::ExposeSecret;
use tokio::process::Command;

use crate::show;
use crate::submission::git_dir_of;

/// As much history as a profile reads.
const DEPTH: &str = "--depth=1000";

pub fn of(git_dir: &Path) -> Result<Profile> {
    Ok(Profile::of(git_dir, "HEAD").map_err(|error| bad_input!("{error}."))?)
}

pub async fn of_target(target: &Target, timeout: Duration) -> Result<Profile> {
    let (server, owner, name) = match target {
        Target::Local { path } => return of(&git_dir_of(path)?),
        Target::Hosted {
            server,
            owner,
            name,
        } => (server.as_ref(), owner, name),
    };
    let keys = Keys {
        run: Credentials::from_env()?,
        ..Keys::default()
    };
    let folder = tempfile::tempdir()?;
    let cloning = async {
        match keys.github(server) {
            Ok(github) => {
                let repo = github.repo(owner, name).await?;
                let token = repo.git_token().await?;
                fetch(
                    repo.info.clone_url.as_str(),
                    Some(token.expose_secret()),
                    folder.path(),
                )
                .await
            }
            // A public repository needs no credential.
            Err(no_credential) => {
                let server = server.map_or("https://github.com/", |server| server.as_str());
                let fetched =
                    fetch(&format!("{server}{owner}/{name}.git"), None, folder.path()).await;
                fetched.map_err(|error| anyhow::anyhow!("{error:#}. {no_credential}"))
            }
        }
    };
    show::note(&format!("Cloning {target}."));
    let cloned = tokio::time::timeout(timeout, cloning).await;
    cloned
        .context("The clone took too long. Raise --timeout, or give the path of a local clone")?
        .with_context(|| format!("cannot clone {target}"))?;
    of(folder.path())
}

async fn fetch(url: &str, token: Option<&str>, git_dir: &Path) -> Result<()> {
    let git = || Command::from(outrider_git::command(git_dir));
    run(git().args(["init", "--bare", "--template=", "--initial-branch=main"])).await?;
    let mut fetch = git();
    fetch.env("GIT_ALLOW_PROTOCOL", "https:http");
    if let Some(token) = token {
        // In the environment, the token is in no command line and no file.
        let login = BASE64_STANDARD.encode(format!("x-access-token:{token}"));
        fetch
            .args([
                "-c",
                "http.followRedirects=false",
                "--config-env=http.extraHeader=LOGIN",
            ])
            .env("LOGIN", format!("Authorization: Basic {login}"));
    }
    run(fetch.args([
        "fetch",
        "--quiet",
        "--no-tags",
        DEPTH,
        "--",
        url,
        "HEAD:refs/heads/main",
    ]))
    .await
}

async fn run(git: &mut Command) -> Result<()> {
    let output = git.stdout(Stdio::null()).kill_on_drop(true).output().await;
    let output = output.context("git cannot be started")?;
    ensure!(
        output.status.success(),
        one_line(&String::from_utf8_lossy(&output.stderr), 400)
    );
    Ok(())
}
