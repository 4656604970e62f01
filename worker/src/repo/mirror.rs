//! A cache of one repository's history, so that a run fetches only what is new.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use outrider_proto::bad_input;
use ring::digest::{SHA256, digest};

use super::git::{Failure, Git};
use super::{Checkout, Remote};
use crate::blocking;
use crate::halt::Halt;

const BASE: &str = "refs/heads/base";
/// A tag, since what it is fetched from may be one.
const START: &str = "refs/tags/start";

const MAX_PACK_FILES: usize = 100;

/// What git says when the base cannot be fetched, and what that means.
const KNOWN_FAULTS: [(&str, &str); 3] = [
    (
        "couldn't find remote ref",
        "The repository is empty: it has no commit to build on. Add a first commit.",
    ),
    (
        "promisor remote",
        "The repository is a partial clone, which lacks part of its history. Give a full clone, or --repo OWNER/NAME.",
    ),
    (
        "mismatched algorithms",
        "The repository uses SHA-256 object ids, which are not supported. Give one that uses SHA-1.",
    ),
];

/// Locked while it lives, across processes too.
pub struct Mirror<'r> {
    dir: PathBuf,
    remote: &'r Remote,
    _lock: File,
}

impl<'r> Mirror<'r> {
    pub async fn lock(home: &Path, remote: &'r Remote) -> Result<Self, Halt> {
        let name = hex::encode(&digest(&SHA256, remote.address().as_bytes()).as_ref()[..12]);
        let parent = home.join("cache/mirrors");
        fs::create_dir_all(&parent)?;
        let lock = File::create(parent.join(format!("{name}.lock")))?;
        let lock = blocking(move || lock.lock().map(|()| lock)).await?;
        Ok(Self {
            dir: parent.join(format!("{name}.git")),
            remote,
            _lock: lock,
        })
    }

    pub fn is_new(&self) -> bool {
        !self.dir.exists()
    }

    /// Fetches the base, and `start` if there is one. Returns the commits that they are at.
    pub async fn update(&self, base: &str, start: Option<&str>) -> Result<(String, String), Halt> {
        if let Err(failure) = self.fetch(&[format!("+{base}:{BASE}")]).await? {
            let known = KNOWN_FAULTS.iter().find(|(words, _)| failure.says(words));
            return Err(known.map_or_else(|| failure.into(), |(_, why)| bad_input!("{why}").into()));
        }
        self.merge_packs().await?;
        let base = self.commit_of(BASE).await?;
        match start {
            None => Ok((base.clone(), base)),
            Some(start) => Ok((base, self.fetch_start(start).await?)),
        }
    }

    /// Each fetch that brings commits adds a pack.
    async fn merge_packs(&self) -> Result<(), Halt> {
        if fs::read_dir(self.dir.join("objects/pack"))?.count() > MAX_PACK_FILES {
            let repack = self.git("repack").args(["--geometric=2", "-d", "-q"]);
            repack.run().await?;
        }
        Ok(())
    }

    async fn fetch_start(&self, name: &str) -> Result<String, Halt> {
        let unknown = || {
            bad_input!(
                "The repository has no branch, tag or commit `{name}`. Check --start-from-ref, and that it is pushed."
            )
        };
        match self.fetch(&[format!("+{name}:{START}")]).await? {
            Ok(()) => Ok(self.commit_of(START).await.map_err(|_| unknown())?),
            // A server does not look up a short commit id, so it is sought in every branch.
            Err(_)
                if (4..40).contains(&name.len())
                    && name.bytes().all(|byte| byte.is_ascii_hexdigit()) =>
            {
                self.fetch(&["+refs/heads/*:refs/all/*".into()]).await??;
                let commit = self.commit_of(name).await.map_err(|_| unknown())?;
                self.git("update-ref").args([START, &commit]).run().await?;
                Ok(commit)
            }
            Err(failure)
                if ["couldn't find remote ref", "not our ref", "invalid refspec"]
                    .iter()
                    .any(|words| failure.says(words)) =>
            {
                Err(unknown().into())
            }
            Err(failure) => Err(failure.into()),
        }
    }

    /// Gives `checkout` the history as hard links, so that it outlives this cache.
    pub async fn clone_to(self, checkout: &Checkout) -> Result<(), Halt> {
        let clone = self
            .git("clone")
            .args(["--quiet", "--no-checkout", "--template=", "--"]);
        Ok(clone
            .args([&self.dir, checkout.clone_dir()])
            .with(|git| git.env_remove("GIT_DIR"))
            .run()
            .await?)
    }

    async fn fetch(&self, refspecs: &[String]) -> Result<Result<(), Failure>, Halt> {
        let fetch = async || {
            if self.is_new() {
                self.git("init")
                    .args(["--quiet", "--bare", "--template=", "--initial-branch=base"])
                    .run()
                    .await?;
            }
            let options = [
                "--quiet",
                "--no-tags",
                "--prune",
                "--update-shallow",
                "--no-auto-gc",
                "--no-recurse-submodules",
            ];
            Ok::<_, Halt>(
                self.remote
                    .git(&self.dir, "fetch", &options)
                    .await?
                    .args(refspecs)
                    .run()
                    .await,
            )
        };
        match fetch().await? {
            // A git that was killed can leave the cache locked or half made.
            Err(failure)
                if [".lock", "not a git repository", "bad object"]
                    .iter()
                    .any(|words| failure.says(words)) =>
            {
                fs::remove_dir_all(&self.dir)?;
                fetch().await
            }
            fetched => Ok(fetched),
        }
    }

    async fn commit_of(&self, name: &str) -> Result<String, Failure> {
        self.git("rev-parse")
            .args(["--verify", &format!("{name}^{{commit}}")])
            .text()
            .await
    }

    fn git(&self, subcommand: &'static str) -> Git {
        Git::new(&self.dir, &[], subcommand)
    }
}
