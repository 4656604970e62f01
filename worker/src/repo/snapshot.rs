//! Turns the work tree that a container left into a git tree.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::{Checkout, tree};
use crate::blocking;
use crate::halt::Halt;

const MAX_FILE_BYTES: u64 = 50 << 20;
const MAX_CHANGE_BYTES: u64 = 200 << 20;
/// What each file counts for at least, so that the limit on bytes bounds their number too.
const BLOCK_BYTES: u64 = 4096;

pub struct Snapshot {
    pub tree: String,
    /// Parts of the agent's work that a commit cannot hold, each with the reason.
    pub left_out: Vec<String>,
}

impl Checkout {
    /// No container may be running on the work tree.
    pub async fn snapshot(&self) -> Result<Snapshot, Halt> {
        // A git that died with its worker may have left this.
        tree::remove(&self.git_dir().join("index.lock"))?;
        let root = self.work_tree().to_owned();
        let too_deep = blocking(move || tree::make_safe_for_git(&root)).await?;
        let mut left_out: Vec<_> = too_deep
            .iter()
            .map(|_| "a folder is nested too deeply for git".into())
            .collect();

        let changed = self
            .git("ls-files")
            .args(["-z", "--others", "--modified", "--exclude-standard"])
            .bytes()
            .await?;
        let root = self.work_tree().to_owned();
        left_out.extend(blocking(move || remove_oversize(&root, &changed)).await?);
        left_out.extend(self.edited_submodules().await?);

        match self
            .git("add")
            .args(["--all", "--ignore-errors"])
            .run()
            .await
        {
            Err(refused) if refused.says("invalid path") => left_out.push(refused.to_string()),
            added => added?,
        }
        Ok(Snapshot {
            tree: self.tree().await?,
            left_out,
        })
    }

    /// Submodules are checked out empty, and git passes over whatever is put in them.
    async fn edited_submodules(&self) -> Result<Vec<String>, Halt> {
        if !self.work_tree().join(".gitmodules").is_file() {
            return Ok(Vec::new());
        }
        let index = self.git("ls-files").args(["-z", "--stage"]).bytes().await?;
        let submodules = index
            .split_str("\0")
            .filter_map(|entry| Some(entry.strip_prefix(b"160000 ")?.split_once_str("\t")?.1));
        let is_edited = |name: &&[u8]| {
            let found = inside(self.work_tree(), name).filter(|(_, metadata)| metadata.is_dir());
            found.is_some_and(|(path, _)| {
                fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_some())
            })
        };
        Ok(submodules
            .filter(is_edited)
            .map(|name| format!("files were put in the submodule {}", name.as_bstr()))
            .collect())
    }
}

/// What is at `name`, unless the way there leads through a symlink.
fn inside(root: &Path, name: &[u8]) -> Option<(PathBuf, fs::Metadata)> {
    let path = root.join(OsStr::from_bytes(name));
    let parent = path.parent()?;
    let metadata = fs::symlink_metadata(&path).ok()?;
    (parent.canonicalize().ok()? == parent).then_some((path, metadata))
}

/// Removes changed files, largest first, until the rest is within the limits.
fn remove_oversize(root: &Path, changed: &[u8]) -> std::io::Result<Vec<String>> {
    let names = changed.split_str("\0").filter(|name| !name.is_empty());
    let files = names.filter_map(|name| {
        inside(root, name)
            .filter(|(_, metadata)| !metadata.is_dir())
            .map(|(_, metadata)| (metadata.len(), name))
    });
    let mut files: Vec<_> = files.collect();
    files.sort_unstable();
    let mut total = 0;
    let mut left_out = Vec::new();
    for (bytes, name) in files {
        total += bytes.max(BLOCK_BYTES);
        let why = match () {
            () if bytes > MAX_FILE_BYTES => format!("is over {} MiB", MAX_FILE_BYTES >> 20),
            () if total > MAX_CHANGE_BYTES => {
                format!("takes the change over {} MiB", MAX_CHANGE_BYTES >> 20)
            }
            () => continue,
        };
        tree::remove(&root.join(OsStr::from_bytes(name)))?;
        left_out.push(format!("{} {why}", name.as_bstr()));
    }
    Ok(left_out)
}
