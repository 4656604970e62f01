//! A run's folder on this worker, and which parts of it a container sees.

use std::path::{Path, PathBuf};
use std::{fs, io};

use outrider_proto::{BadInput, bad_input};
use outrider_sandbox::{Mount, User};

use crate::blocking;
use crate::halt::Halt;
use crate::repo::{Checkout, tree};

pub const WORKSPACE: &str = "/workspace";
pub const BUNDLE: &str = ".remyx-recommendation";

/// Folders in the work tree that are mount points. `.github` is one so that it cannot be moved aside.
const MOUNT_POINTS: [&str; 4] = [".git", BUNDLE, ".github", ".github/workflows"];

pub struct Workspace {
    root: PathBuf,
}

impl Workspace {
    pub fn new(root: PathBuf) -> Self {
        Self { root }
    }

    pub fn checkout(&self) -> Checkout {
        Checkout::at(&self.root.join("checkout"))
    }

    /// The spec bundle. It lies outside the work tree, so git never sees it.
    pub fn bundle(&self) -> PathBuf {
        self.root.join("checkout/bundle")
    }

    pub fn sessions(&self) -> PathBuf {
        self.root.join("sessions")
    }

    /// A place for a file that no container sees.
    pub fn scratch(&self, name: &str) -> io::Result<PathBuf> {
        fs::create_dir_all(&self.root)?;
        Ok(self.root.join(name))
    }

    /// What a container sees of the checkout. Its history and workflows are always read-only.
    pub fn mounts(&self, writable: bool) -> Result<Vec<Mount>, Halt> {
        let checkout = self.checkout();
        let work_tree = checkout.work_tree();
        for name in MOUNT_POINTS {
            make_mount_point(work_tree, name)?;
        }
        let mount = |source: PathBuf, name: &str, writable| Mount {
            source,
            target: format!("{WORKSPACE}/{name}").trim_end_matches('/').into(),
            writable,
        };
        Ok(vec![
            mount(work_tree.into(), "", writable),
            mount(checkout.git_dir().into(), ".git", false),
            mount(self.bundle(), BUNDLE, writable),
            mount(work_tree.join(".github"), ".github", writable),
            mount(
                work_tree.join(".github/workflows"),
                ".github/workflows",
                false,
            ),
        ])
    }

    /// Removes the checkout and keeps the sessions' results.
    pub async fn remove_checkout(&self) -> io::Result<()> {
        let checkout = self.root.join("checkout");
        blocking(move || tree::remove(&checkout)).await
    }

    pub async fn remove(&self) {
        let root = self.root.clone();
        if let Err(error) = blocking(move || tree::remove(&root)).await {
            tracing::warn!(%error, "cannot remove a run's folder");
        }
    }
}

/// Docker follows a symlink in a mount's source, which would hand the container a host folder.
fn make_mount_point(work_tree: &Path, name: &str) -> Result<(), Halt> {
    let path = work_tree.join(name);
    match fs::symlink_metadata(&path) {
        Ok(found) if found.is_dir() => Ok(()),
        Ok(_) => Err(not_a_folder(name).into()),
        Err(_) => {
            fs::create_dir(&path)?;
            Ok(tree::hand_over(&path, User::for_this_process()).map(drop)?)
        }
    }
}

fn not_a_folder(name: &str) -> BadInput {
    bad_input!(
        "`{name}` in this repository is a symlink or a file, so the sandbox cannot protect it. Make it a folder."
    )
}
