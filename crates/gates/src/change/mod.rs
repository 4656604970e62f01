//! The difference between two trees, with access to the files on both sides.

mod cat_file;
mod links;
mod objects;

use std::path::Path;
use std::sync::Arc;

use bstr::{BString, ByteSlice};
use outrider_code::Side;

use crate::Error;
use objects::Objects;

/// The largest file that a gate reads. It is also the largest that GitHub accepts in a push.
pub const MAX_BLOB_BYTES: u64 = 100 << 20;

/// What differs between two trees. It keeps two git processes open until it is dropped.
pub struct Change {
    objects: Objects,
    base_tree: String,
    head_tree: String,
    files: Arc<[ChangedFile]>,
}

/// A path that was added, edited or deleted. A move is a deletion and an addition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangedFile {
    pub path: BString,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

/// What a tree holds under one name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub mode: Mode,
    /// The object id in hex.
    pub oid: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    File,
    Executable,
    Symlink,
    /// A submodule's commit, which is not among this repository's objects.
    Gitlink,
    /// Never the mode of a [`ChangedFile`].
    Directory,
}

impl Change {
    /// Compares `base` with `head`, each a commit, a tag or a tree.
    #[tracing::instrument(name = "read_change", skip(git_dir))]
    pub fn read(git_dir: &Path, base: &str, head: &str) -> Result<Self, Error> {
        let mut objects = Objects::open(git_dir)?;
        // Only the resolved ids reach a command line, so a revision cannot pose as an option.
        let base_tree = objects.resolve_tree(base)?;
        let head_tree = objects.resolve_tree(head)?;
        let diff = outrider_git::command(git_dir)
            .args([
                "diff-tree",
                "-r",
                "-z",
                "--raw",
                "--no-renames",
                "--no-abbrev",
            ])
            // Otherwise `.gitmodules` can hide a submodule's change.
            .arg("--ignore-submodules=none")
            .args([&base_tree, &head_tree, "--"])
            .output()
            .map_err(Error::Spawn)?;
        if !diff.status.success() {
            return Err(Error::Git(diff.stderr.trim().as_bstr().to_string()));
        }
        let files = parse_raw_diff(&diff.stdout)
            .ok_or_else(|| Error::Git("diff-tree printed a malformed record".to_owned()))?;
        Ok(Self {
            objects,
            base_tree,
            head_tree,
            files,
        })
    }

    /// The changed paths in git's order, shared so that a gate can read blobs as it walks them.
    pub fn files(&self) -> Arc<[ChangedFile]> {
        Arc::clone(&self.files)
    }

    /// A file's content or a symlink's target; `None` past [`MAX_BLOB_BYTES`].
    pub(crate) fn content(&mut self, entry: &Entry) -> Result<Option<Vec<u8>>, Error> {
        self.content_within(entry, MAX_BLOB_BYTES)
    }

    pub(crate) fn content_within(
        &mut self,
        entry: &Entry,
        limit: u64,
    ) -> Result<Option<Vec<u8>>, Error> {
        match entry.mode {
            Mode::Gitlink | Mode::Directory => Ok(Some(Vec::new())),
            _ => self.objects.read(&entry.oid, limit),
        }
    }

    /// Whether the base tree has a file or directory at `path`.
    pub(crate) fn base_has(&mut self, path: &[u8]) -> Result<bool, Error> {
        Ok(self.entry(Side::Base, path)?.is_some())
    }

    /// What one of the trees holds at `path`. The empty path is its root.
    pub(crate) fn entry(&mut self, side: Side, path: &[u8]) -> Result<Option<Entry>, Error> {
        let root = match side {
            Side::Base => &self.base_tree,
            Side::Head => &self.head_tree,
        };
        self.objects.find(root, path)
    }

    /// The names in the directory at `path`; none if there is no such directory.
    pub(crate) fn children(
        &mut self,
        side: Side,
        path: &[u8],
    ) -> Result<Vec<(Vec<u8>, Mode)>, Error> {
        let directory = self.entry(side, path)?;
        let listing = self
            .objects
            .listing(directory.as_ref())?
            .into_iter()
            .flatten();
        Ok(listing
            .map(|(name, entry)| (name.clone(), entry.mode))
            .collect())
    }

    /// The repository paths that `file` leads to in the head tree; none unless it is a symlink.
    pub(crate) fn link_destinations(&mut self, file: &ChangedFile) -> Result<Vec<BString>, Error> {
        match &file.new {
            Some(Entry {
                mode: Mode::Symlink,
                ..
            }) => links::destinations(&mut self.objects, &self.head_tree, &file.path),
            _ => Ok(Vec::new()),
        }
    }
}

impl ChangedFile {
    /// The old entry, then the new one, where each exists.
    pub(crate) fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.old.iter().chain(&self.new)
    }
}

impl Mode {
    pub(crate) fn is_regular(self) -> bool {
        matches!(self, Self::File | Self::Executable)
    }

    /// The mode as `git update-index` takes it.
    pub fn octal(self) -> &'static str {
        match self {
            Self::File => "100644",
            Self::Executable => "100755",
            Self::Symlink => "120000",
            Self::Gitlink => "160000",
            Self::Directory => "040000",
        }
    }

    /// `None` for the zero mode, which stands for an absent entry.
    fn parse(octal: &str) -> Option<Self> {
        let bits = u32::from_str_radix(octal, 8).ok()?;
        match bits & 0o170_000 {
            0o100_000 if bits & 0o100 == 0 => Some(Self::File),
            0o100_000 => Some(Self::Executable),
            0o120_000 => Some(Self::Symlink),
            0o160_000 => Some(Self::Gitlink),
            0o040_000 => Some(Self::Directory),
            _ => None,
        }
    }
}

/// Parses records of the form `:OLD_MODE NEW_MODE OLD_OID NEW_OID STATUS\0PATH\0`.
fn parse_raw_diff(output: &[u8]) -> Option<Arc<[ChangedFile]>> {
    let entry = |mode, oid: &str| {
        Some(Entry {
            mode: Mode::parse(mode)?,
            oid: oid.to_owned(),
        })
    };
    let mut fields = output.split_str("\0");
    let mut files = Vec::new();
    while let Some(header) = fields.next().filter(|header| !header.is_empty()) {
        let header: Vec<_> = header
            .to_str()
            .ok()?
            .strip_prefix(':')?
            .split(' ')
            .collect();
        let [old_mode, new_mode, old_oid, new_oid, _status] = header[..] else {
            return None;
        };
        files.push(ChangedFile {
            path: fields.next()?.into(),
            old: entry(old_mode, old_oid),
            new: entry(new_mode, new_oid),
        });
    }
    Some(files.into())
}
