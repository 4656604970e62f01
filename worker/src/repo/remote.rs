//! The target repository, as git reaches it.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use outrider_github::Repo;
use secrecy::ExposeSecret;

use super::git::Git;
use crate::halt::Halt;

pub enum Remote {
    Local(PathBuf),
    Hosted(Box<Repo>),
}

impl Remote {
    pub fn address(&self) -> String {
        match self {
            Self::Local(path) => path.to_string_lossy().into(),
            Self::Hosted(repo) => repo.info.clone_url.to_string(),
        }
    }

    /// A key for the target that outlasts a rename.
    pub fn identity(&self) -> String {
        let name = match self {
            Self::Local(_) => self.address(),
            Self::Hosted(repo) => format!("{} {}", repo.info.html_url.authority(), repo.info.id),
        };
        hex::encode(&ring::digest::digest(&ring::digest::SHA256, name.as_bytes()).as_ref()[..16])
    }

    /// `OWNER/NAME`, or nothing for a local target.
    pub fn slug(&self) -> String {
        let info = self.hosted().map(|repo| &repo.info);
        info.map_or(String::new(), |info| {
            format!("{}/{}", info.owner, info.name)
        })
    }

    pub fn hosted(&self) -> Option<&Repo> {
        match self {
            Self::Local(_) => None,
            Self::Hosted(repo) => Some(repo),
        }
    }

    /// What a change is proposed against: the default branch, or a local clone's checked-out commit.
    pub fn base_ref(&self) -> String {
        self.hosted().map_or("HEAD".into(), |repo| {
            format!("refs/heads/{}", repo.info.default_branch)
        })
    }

    /// `git SUBCOMMAND OPTIONS -- ADDRESS`, for `fetch`, `ls-remote` or `push`.
    pub(super) async fn git(
        &self,
        git_dir: &Path,
        subcommand: &'static str,
        options: &[&str],
    ) -> Result<Git, Halt> {
        let settings = [
            "http.followRedirects=false",
            "http.lowSpeedLimit=1",
            "http.lowSpeedTime=120",
            // Packs are quick to hard-link into a checkout; loose objects are not.
            "fetch.unpackLimit=1",
        ];
        let git = Git::new(git_dir, &settings, subcommand).args(options);
        let git = match self {
            // The far side is the user's own repository, whose hooks may run its code.
            Self::Local(_) => {
                let program = if subcommand == "push" {
                    "receive-pack"
                } else {
                    "upload-pack"
                };
                let safely = outrider_git::SAFE_SETTINGS.join(" -c ");
                git.args([format!(
                    "--{program}=git -c {safely} -c 'safe.directory=*' {program}"
                )])
            }
            // In the environment, the token is in no command line and no file.
            Self::Hosted(repo) => {
                let login = format!("x-access-token:{}", repo.git_token().await?.expose_secret());
                git.with(|git| {
                    git.env("GIT_ALLOW_PROTOCOL", "https:http")
                        .env("GIT_CONFIG_COUNT", "1")
                        .env("GIT_CONFIG_KEY_0", "http.extraHeader")
                        .env(
                            "GIT_CONFIG_VALUE_0",
                            format!("Authorization: Basic {}", BASE64_STANDARD.encode(login)),
                        )
                })
            }
        };
        Ok(git.args(["--", &self.address()]))
    }
}
