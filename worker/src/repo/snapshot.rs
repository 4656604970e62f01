//! Turns the work tree that a container left into a git tree.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use outrider_sandbox::tree;

use super::Checkout;
use crate::blocking;
use crate::halt::Halt;

const CACHE_TAG: &[u8] = b"/CACHEDIR.TAG";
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
        tree::remove(&self.index.with_extension("lock"))?;
        let root = self.work_tree().to_owned();
        let too_deep = blocking(move || make_safe_for_git(&root)).await?;
        let mut left_out: Vec<_> = too_deep
            .iter()
            .map(|_| "a folder is nested too deeply for git".into())
            .collect();

        let changed = self.list(&["--others", "--modified"]).await?;
        if changed.contains_str(CACHE_TAG) {
            self.remove_tagged_caches().await?;
        }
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

    async fn list(&self, which: &[&str]) -> Result<Vec<u8>, Halt> {
        let list = self.git("ls-files").args(["-z", "--exclude-standard"]);
        Ok(list.args(which).bytes().await?)
    }

    /// Removes the new files in folders that a build tool has marked as its cache.
    async fn remove_tagged_caches(&self) -> Result<(), Halt> {
        let (root, new) = (self.work_tree().to_owned(), self.list(&["--others"]).await?);
        let removed = blocking(move || {
            let names = || new.split_str("\0");
            let caches: HashSet<_> = names()
                .filter_map(|name| name.strip_suffix(CACHE_TAG))
                .collect();
            let is_cached =
                |name: &&[u8]| name.find_iter("/").any(|end| caches.contains(&name[..end]));
            let files = names()
                .filter(is_cached)
                .filter_map(|name| inside(&root, name));
            files
                .map(|(path, _)| path)
                .try_for_each(|path| tree::remove(&path))
        });
        Ok(removed.await?)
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
                let mount_points = usize::from(*name == b".github");
                fs::read_dir(path).is_ok_and(|entries| entries.count() > mount_points)
            })
        };
        Ok(submodules
            .filter(is_edited)
            .map(|name| format!("files were put in the submodule {}", name.as_bstr()))
            .collect())
    }
}

/// Removes what git must not meet: nested repositories, whose settings it would read, and pipes
/// and sockets, on which it would hang. Returns the folders that were removed for being too deep.
fn make_safe_for_git(root: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut too_deep = Vec::new();
    tree::walk(root, |path, metadata| {
        let is_repository = path
            .file_name()
            .is_some_and(|name| name.eq_ignore_ascii_case(".git"));
        let is_special = !(metadata.is_dir() || metadata.is_file() || metadata.is_symlink());
        let is_too_deep = metadata.is_dir() && path.as_os_str().len() > tree::MAX_PATH_BYTES;
        too_deep.extend(is_too_deep.then(|| path.to_owned()));
        if is_repository || is_special || is_too_deep {
            return tree::remove(path).map(|()| false);
        }
        Ok(true)
    })?;
    Ok(too_deep)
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
