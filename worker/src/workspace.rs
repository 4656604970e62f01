//! A run's folder on this worker, and which parts of it a container sees.

use std::path::{Path, PathBuf};
use std::{fs, io};

use outrider_proto::{BadInput, bad_input};
use outrider_sandbox::{Mount, User, tree};

use crate::blocking;
use crate::halt::Halt;
use crate::repo::Checkout;

pub const WORKSPACE: &str = "/workspace";
pub const BUNDLE: &str = ".remyx-recommendation";

/// Folders in the work tree that are mount points. `.github` is one so that it cannot be moved aside.
const MOUNT_POINTS: [&str; 3] = [".git", ".github", ".github/workflows"];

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

    /// What the implementing agent remembers between its sessions. The worker never reads it.
    pub fn conversation(&self) -> PathBuf {
        self.root.join("conversation")
    }

    /// A place for a file or folder of the worker's own.
    pub fn scratch(&self, name: &str) -> io::Result<PathBuf> {
        fs::create_dir_all(&self.root)?;
        Ok(self.root.join(name))
    }

    /// Shows the bundle inside the work tree.
    pub fn bundle_mount(&self) -> Result<Mount, Halt> {
        make_mount_point(self.checkout().work_tree(), BUNDLE)?;
        Ok(mount(self.bundle(), BUNDLE, true))
    }

    /// Removes the checkout and keeps the sessions' results.
    pub async fn remove_checkout(&self) -> io::Result<()> {
        remove(self.root.join("checkout")).await
    }

    pub async fn remove(&self) {
        if let Err(error) = remove(self.root.clone()).await {
            tracing::warn!(%error, "cannot remove a run's folder");
        }
    }
}

pub async fn remove(path: PathBuf) -> io::Result<()> {
    blocking(move || tree::remove(&path)).await
}

/// What a container sees of a checkout. Its history and workflows are always read-only.
pub fn mounts_of(checkout: &Checkout, writable: bool) -> Result<Vec<Mount>, Halt> {
    let work_tree = checkout.work_tree();
    for name in MOUNT_POINTS {
        make_mount_point(work_tree, name)?;
    }
    let in_place = |name, writable| mount(work_tree.join(name), name, writable);
    Ok(vec![
        mount(work_tree.into(), "", writable),
        mount(checkout.git_dir().into(), ".git", false),
        in_place(".github", writable),
        in_place(".github/workflows", false),
    ])
}

fn mount(source: PathBuf, name: &str, writable: bool) -> Mount {
    Mount {
        source,
        target: format!("{WORKSPACE}/{name}").trim_end_matches('/').into(),
        writable,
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
