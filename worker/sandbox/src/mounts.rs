//! Keeps a symlink, which a repository can commit, from redirecting a mount.

use std::path::Path;

use crate::{Error, Mount};

/// Refuses a source that is a symlink, and a source or target that passes through one
/// inside another mount. Symlinks above all mounts are the host's own, and are trusted.
pub(crate) fn refuse_symlinks(mounts: &[Mount]) -> Result<(), Error> {
    for mount in mounts {
        // A trailing slash would make the system follow the link.
        let source = mount.source.components().as_path();
        let metadata = source.symlink_metadata().map_err(|error| Error::Mount {
            path: source.to_owned(),
            source: error,
        })?;
        if metadata.is_symlink() {
            return Err(Error::SymlinkMount(source.to_owned()));
        }
        for outer in mounts {
            let source_inside = source.strip_prefix(&outer.source);
            let target_inside = Path::new(&mount.target).strip_prefix(&outer.target);
            let steps = [source_inside, target_inside]
                .into_iter()
                .flatten()
                .flat_map(Path::ancestors);
            if let Some(link) = steps
                .map(|step| outer.source.join(step))
                .find(|path| path.is_symlink())
            {
                return Err(Error::SymlinkMount(link));
            }
        }
    }
    Ok(())
}
