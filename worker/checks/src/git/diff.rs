//! Both sides of a change.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use bstr::ByteSlice;
use outrider_gates::{Change, ChangedFile};

use super::{Tree, stdout};
use crate::GitError;

pub struct Diff {
    pub base: Tree,
    pub head: Tree,
    pub files: Arc<[ChangedFile]>,
    /// From each moved file's new path to its old one.
    moves: HashMap<String, String>,
}

impl Diff {
    pub fn read(git_dir: &Path, base: &str, head: &str) -> Result<Self, GitError> {
        let mut diff = Self {
            files: Change::read(git_dir, base, head)?.files(),
            base: Tree::read(git_dir, base)?,
            head: Tree::read(git_dir, head)?,
            moves: HashMap::new(),
        };
        if diff.files.iter().any(|file| file.new.is_none()) {
            let mut git = diff
                .base
                .git(["diff-tree", "-r", "-z", "-M", "--diff-filter=R"]);
            let listing = stdout(git.args(["--name-status", base, head, "--"]))?;
            let fields: Vec<_> = listing.split_str("\0").collect();
            let text = |field: &[u8]| field.to_str_lossy().into_owned();
            let moves = fields.chunks_exact(3);
            diff.moves = moves.map(|row| (text(row[2]), text(row[1]))).collect();
        }
        Ok(diff)
    }

    /// The paths that were added, edited or deleted.
    pub fn changed(&self) -> impl Iterator<Item = &str> {
        self.files.iter().filter_map(|file| file.path.to_str().ok())
    }

    /// The regular files that were added or edited.
    pub fn written(&self) -> impl Iterator<Item = &str> {
        self.changed().filter(|path| self.head.has("", path))
    }

    /// Where the base has the file that is now at `path`.
    pub fn origin<'a>(&'a self, path: &'a str) -> &'a str {
        self.moves.get(path).map_or(path, String::as_str)
    }

    /// Whether `path` holds something other than it did, wherever it was.
    pub fn has_new_content(&self, path: &str) -> bool {
        let new = self.head.entry(path).map(|entry| &entry.oid);
        new.is_some() && new != self.base.entry(self.origin(path)).map(|entry| &entry.oid)
    }
}
