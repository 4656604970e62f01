//! Walks over folders that a container may have written. No symlink is ever followed.

use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::Path;

use crate::User;

/// Leaves room below the system's 4,096 for one more name.
pub const MAX_PATH_BYTES: usize = 3800;

/// Calls `visit` on `root` and all below it. A folder is entered only if `visit` says so.
pub fn walk(
    root: &Path,
    mut visit: impl FnMut(&Path, &Metadata) -> io::Result<bool>,
) -> io::Result<()> {
    let mut pending = vec![root.to_owned()];
    while let Some(path) = pending.pop() {
        let metadata = fs::symlink_metadata(&path)?;
        // The owner's rights come back first, or the rest could be neither read nor removed.
        let needed = if metadata.is_dir() { 0o700 } else { 0o400 };
        if !metadata.is_symlink() && metadata.mode() & needed != needed {
            fs::set_permissions(&path, Permissions::from_mode(metadata.mode() | needed))?;
        }
        if visit(&path, &metadata)? && metadata.is_dir() {
            for entry in fs::read_dir(&path)? {
                pending.push(entry?.path());
            }
        }
    }
    Ok(())
}

/// Gives a fresh folder to the sandbox's user. Returns whether its owner had to change.
pub fn hand_over(root: &Path, user: User) -> io::Result<bool> {
    let is_needed = fs::symlink_metadata(root)?.uid() != user.uid;
    if is_needed {
        walk(root, |path, _| {
            lchown(path, Some(user.uid), Some(user.gid)).map(|()| true)
        })?;
    }
    Ok(is_needed)
}

/// Removes a file or folder, whatever its permissions. It may be gone already.
pub fn remove(path: &Path) -> io::Result<()> {
    let removed = fs::symlink_metadata(path).and_then(|metadata| {
        if !metadata.is_dir() {
            return fs::remove_file(path);
        }
        fs::remove_dir_all(path).or_else(|_| {
            walk(path, |path, _| Ok(path.as_os_str().len() <= MAX_PATH_BYTES))?;
            fs::remove_dir_all(path)
        })
    });
    removed.or_else(|error| {
        if error.kind() == io::ErrorKind::NotFound {
            Ok(())
        } else {
            Err(error)
        }
    })
}
