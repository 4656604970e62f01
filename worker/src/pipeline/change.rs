//! A version of the change: storing it as a patch, and getting it back on any worker.

use std::path::PathBuf;

use anyhow::anyhow;
use outrider_gates::Verdict;
use outrider_proto::record::StoredArtifact;
use outrider_proto::store::Content;
use serde::{Deserialize, Serialize};

use super::gate::Findings;
use super::prepare::{self, Base};
use super::{PATCH, Run};
use crate::blocking;
use crate::claim::Claim;
use crate::halt::Halt;
use crate::repo::{Checkout, DiffStat, Mirror};
use crate::workspace::Workspace;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Change {
    pub tree: String,
    pub stat: DiffStat,
    /// Absent if the change is empty.
    pub patch: Option<StoredArtifact>,
}

/// What this attempt knows about its checkout.
#[derive(Debug, PartialEq)]
pub enum Held {
    Nothing,
    /// The history is there. The work tree is missing, or an agent has been at it.
    Edits,
    Tree(String),
}

/// Stores the patch from the start to `tree`, or says where it holds secrets.
pub async fn store(
    claim: &Claim,
    workspace: &Workspace,
    base: &Base,
    tree: String,
) -> Result<Result<Change, Vec<String>>, Halt> {
    let (checkout, scanner) = (workspace.checkout(), claim.scanner.clone());
    let scan = read(&checkout, &base.start, &tree, move |change| {
        outrider_gates::secrets::check(change, &scanner)
    });
    let (scan, stat) = tokio::try_join!(scan, checkout.diff_stat(&base.start, &tree))?;
    if scan.verdict != Verdict::Pass {
        return Ok(Err(Findings::of(&scan.findings).lines()));
    }
    let mut patch = None;
    if stat.files > 0 {
        let file = patch_path(workspace, claim, &tree)?;
        checkout.write_patch(&base.start, &tree, &file).await?;
        patch = Some(claim.upload(PATCH, Content::File(&file)).await?);
    }
    Ok(Ok(Change { tree, stat, patch }))
}

/// Named for the attempt, since an earlier one may have died while it wrote the file.
fn patch_path(workspace: &Workspace, claim: &Claim, tree: &str) -> std::io::Result<PathBuf> {
    workspace.scratch(&format!("{}-{tree}.patch", claim.attempt))
}

impl Change {
    async fn patch_file(&self, run: &Run<'_>) -> Result<Option<PathBuf>, Halt> {
        let Some(patch) = &self.patch else {
            return Ok(None);
        };
        let path = patch_path(run.workspace, run.claim, &self.tree)?;
        if !path.exists() {
            let mut file = tokio::fs::File::create(&path).await?;
            run.claim.download(patch, &mut file).await?;
        }
        Ok(Some(path))
    }

    /// Enough of the patch to tell whether it is longer than `max_chars`.
    pub async fn read_patch(&self, run: &Run<'_>, max_chars: usize) -> Result<Vec<u8>, Halt> {
        use tokio::io::AsyncReadExt;
        let mut patch = Vec::new();
        if let Some(path) = self.patch_file(run).await? {
            let mut start = tokio::fs::File::open(path)
                .await?
                .take(4 * max_chars as u64 + 4);
            start.read_to_end(&mut patch).await?;
        }
        Ok(patch)
    }
}

/// The run's repository, for reading commits. Its work tree may be in any state.
pub async fn history_of(run: &Run<'_>, base: &Base) -> Result<Checkout, Halt> {
    clone_if_absent(run, base, &mut *run.held.lock().await).await?;
    Ok(run.workspace.checkout())
}

async fn clone_if_absent(run: &Run<'_>, base: &Base, held: &mut Held) -> Result<(), Halt> {
    if *held == Held::Nothing {
        let clone = async {
            let mirror = Mirror::lock(&run.worker.config.home, &run.remote).await?;
            let start = Some(base.start.as_str()).filter(|start| *start != base.commit);
            mirror.update(&base.commit, start).await?;
            prepare::clone(run, mirror, &base.start).await
        };
        run.claim.unless_interrupted(clone).await?;
        *held = Held::Edits;
    }
    Ok(())
}

/// Makes the checkout hold `change`, or the start if there is none.
pub async fn check_out(run: &Run<'_>, base: &Base, change: Option<&Change>) -> Result<(), Halt> {
    let tree = change.map_or(&base.start_tree, |change| &change.tree);
    let mut held = run.held.lock().await;
    if matches!(&*held, Held::Tree(held) if held == tree) {
        return Ok(());
    }
    clone_if_absent(run, base, &mut held).await?;
    *held = Held::Edits;
    let patch = match change {
        Some(change) => change.patch_file(run).await?,
        None => None,
    };
    let checkout = run.workspace.checkout();
    checkout.populate(&base.start, patch.as_deref()).await?;
    if checkout.tree().await? != *tree {
        return Err(anyhow!("the stored patch does not give back the tree that was gated").into());
    }
    *held = Held::Tree(tree.clone());
    Ok(())
}

/// Hands the change between two trees to `look`, off the async threads.
pub async fn read<T: Send + 'static>(
    checkout: &Checkout,
    from: &str,
    to: &str,
    look: impl FnOnce(&mut outrider_gates::Change) -> Result<T, outrider_gates::Error> + Send + 'static,
) -> Result<T, Halt> {
    let (git_dir, from, to) = (
        checkout.git_dir().to_owned(),
        from.to_owned(),
        to.to_owned(),
    );
    let looked =
        blocking(move || look(&mut outrider_gates::Change::read(&git_dir, &from, &to)?)).await;
    Ok(looked.map_err(|error| {
        anyhow::Error::from(error).context("the gates could not read the change")
    })?)
}
