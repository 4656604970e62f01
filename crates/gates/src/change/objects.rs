//! Reads blobs and trees, changed or not, from a repository's object store.

use std::collections::HashMap;
use std::path::Path;

use bstr::ByteSlice;

use super::cat_file::CatFile;
use super::{Entry, MAX_BLOB_BYTES, Mode};
use crate::Error;

const MAX_KEPT_BYTES: usize = 64 << 20;

type Listing = HashMap<Vec<u8>, Entry>;

pub struct Objects {
    /// Asked first, so that an oversized object is refused without being unpacked.
    headers: CatFile,
    contents: CatFile,
    listings: HashMap<String, Listing>,
    /// Several gates read each changed file.
    kept: HashMap<String, Vec<u8>>,
    kept_bytes: usize,
}

impl Objects {
    pub fn open(git_dir: &Path) -> Result<Self, Error> {
        Ok(Self {
            headers: CatFile::spawn(git_dir, "--batch-check")?,
            contents: CatFile::spawn(git_dir, "--batch")?,
            listings: HashMap::new(),
            kept: HashMap::new(),
            kept_bytes: 0,
        })
    }

    /// The id of the tree that `revision` names.
    pub fn resolve_tree(&mut self, revision: &str) -> Result<String, Error> {
        let unknown = || Error::UnknownRevision(revision.to_owned());
        if revision.contains(char::is_control) {
            return Err(unknown());
        }
        // Two steps, because in `HEAD:src^{tree}` the suffix would be part of the path.
        let object = self.headers.request(revision)?.ok_or_else(unknown)?;
        let tree = self.headers.request(&format!("{}^{{tree}}", object.oid))?;
        Ok(tree.ok_or_else(unknown)?.oid)
    }

    /// The content of `oid`, or `None` if it is over `limit` bytes.
    pub fn read(&mut self, oid: &str, limit: u64) -> Result<Option<Vec<u8>>, Error> {
        if let Some(content) = self.kept.get(oid) {
            return Ok((content.len() as u64 <= limit).then(|| content.clone()));
        }
        let missing = || Error::MissingObject(oid.to_owned());
        if self.headers.request(oid)?.ok_or_else(missing)?.size > limit {
            return Ok(None);
        }
        let header = self.contents.request(oid)?.ok_or_else(missing)?;
        let content = self.contents.content(&header)?;
        if self.kept_bytes + content.len() <= MAX_KEPT_BYTES {
            self.kept_bytes += content.len();
            self.kept.insert(oid.to_owned(), content.clone());
        }
        Ok(Some(content))
    }

    /// The entry at `path` below the tree `root`, following no symlink.
    pub fn find(&mut self, root: &str, path: &[u8]) -> Result<Option<Entry>, Error> {
        let mut entry = Some(Entry {
            mode: Mode::Directory,
            oid: root.to_owned(),
        });
        for name in path.split_str("/").filter(|_| !path.is_empty()) {
            entry = self.child(entry.as_ref(), name)?;
        }
        Ok(entry)
    }

    /// The entry called `name` in `parent`, if that is a directory and has one.
    pub fn child(&mut self, parent: Option<&Entry>, name: &[u8]) -> Result<Option<Entry>, Error> {
        Ok(self
            .listing(parent)?
            .and_then(|listing| listing.get(name).cloned()))
    }

    /// What `parent` holds, if it is a directory.
    pub fn listing(&mut self, parent: Option<&Entry>) -> Result<Option<&Listing>, Error> {
        let Some(Entry {
            mode: Mode::Directory,
            oid,
        }) = parent
        else {
            return Ok(None);
        };
        if !self.listings.contains_key(oid) {
            let listing = self
                .read(oid, MAX_BLOB_BYTES)?
                .and_then(|tree| parse_tree(&tree, oid.len() / 2))
                .ok_or_else(|| Error::UnreadableTree(oid.clone()))?;
            self.listings.insert(oid.clone(), listing);
        }
        Ok(self.listings.get(oid))
    }
}

/// Parses records of the form `MODE NAME\0RAW_OID`.
fn parse_tree(mut tree: &[u8], oid_bytes: usize) -> Option<Listing> {
    let mut listing = Listing::new();
    while !tree.is_empty() {
        let (mode, rest) = tree.split_once_str(" ")?;
        let (name, rest) = rest.split_once_str("\0")?;
        let (oid, rest) = rest.split_at_checked(oid_bytes)?;
        let mode = Mode::parse(mode.to_str().ok()?)?;
        listing.insert(
            name.to_vec(),
            Entry {
                mode,
                oid: hex::encode(oid),
            },
        );
        tree = rest;
    }
    Some(listing)
}
