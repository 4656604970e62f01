//! One tree's files.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bstr::{BString, ByteSlice};
use outrider_gates::{Entry, Mode};

use super::{object_id, stdin_of, stdout};
use crate::{GitError, path, settings};

/// A larger file is not read.
const MAX_FILE_BYTES: usize = 2 << 20;
const MAX_SETTINGS_BYTES: usize = 64 << 20;

/// The regular files with UTF-8 names, and the text of those that configure tools.
pub struct Tree {
    pub id: String,
    git_dir: PathBuf,
    files: BTreeMap<String, Blob>,
    /// By folder, then by path.
    settings: BTreeMap<String, BTreeMap<String, String>>,
}

struct Blob {
    entry: Entry,
    bytes: usize,
}

/// What a path is to hold; `None` removes it.
pub type Edit = (BString, Option<Entry>);

impl Tree {
    pub fn read(git_dir: &Path, id: &str) -> Result<Self, GitError> {
        let list = ["ls-tree", "-rzl", "--full-tree", "--end-of-options", id];
        let listing = stdout(outrider_git::command(git_dir).args(list))?;
        let mut tree = Self {
            id: id.into(),
            git_dir: git_dir.into(),
            files: listing.split_str("\0").filter_map(parse_entry).collect(),
            settings: BTreeMap::new(),
        };
        let mut texts = BTreeMap::<String, BTreeMap<_, _>>::new();
        let mut bytes = 0;
        let configuring = tree.paths().filter(|path| settings::configures(path));
        tree.read_each(configuring, |path, text| {
            bytes += text.len();
            if bytes <= MAX_SETTINGS_BYTES {
                let folder = texts.entry(path::parent(path).into()).or_default();
                folder.insert(path.to_owned(), text.replace("\r\n", "\n"));
            }
        })?;
        tree.settings = texts;
        Ok(tree)
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    /// The files at any depth below `dir`.
    pub fn under(&self, dir: &str) -> impl Iterator<Item = &str> + use<'_> {
        let prefix = if dir.is_empty() {
            String::new()
        } else {
            format!("{dir}/")
        };
        let rest = self.files.range(prefix.clone()..);
        rest.map(|(path, _)| path.as_str())
            .take_while(move |path| path.starts_with(&prefix))
    }

    /// The folders that hold a file called `name`.
    pub fn folders_with<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let named = self.paths().filter(move |file| path::name(file) == name);
        named.map(path::parent)
    }

    pub fn entry(&self, path: &str) -> Option<&Entry> {
        self.files.get(path).map(|blob| &blob.entry)
    }

    pub fn has(&self, dir: &str, name: &str) -> bool {
        self.files.contains_key(&path::join(dir, name))
    }

    pub fn has_folder(&self, dir: &str) -> bool {
        self.under(dir).next().is_some()
    }

    /// The text of a file that configures tools. Empty if there is none.
    pub fn setting(&self, dir: &str, name: &str) -> &str {
        let file = path::join(dir, name);
        let folder = self.settings.get(path::parent(&file));
        let text = folder.and_then(|files| files.get(&file));
        text.map_or("", String::as_str)
    }

    /// The files that configure tools, directly in `dir`.
    pub fn settings_in(&self, dir: &str) -> impl Iterator<Item = &str> + use<'_> {
        let files = self.settings.get(dir).into_iter().flat_map(BTreeMap::keys);
        files.map(String::as_str)
    }

    pub fn text(&self, path: &str) -> Result<Option<String>, GitError> {
        let mut found = None;
        self.read_each([path], |_, text| found = Some(text.to_owned()))?;
        Ok(found)
    }

    /// Reads files one at a time, passing over those that are absent or too large.
    pub fn read_each<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a str>,
        mut visit: impl FnMut(&'a str, &str),
    ) -> Result<(), GitError> {
        let blobs: Vec<_> = paths
            .into_iter()
            .filter_map(|path| Some((path, self.files.get(path)?)))
            .filter(|(_, blob)| blob.bytes <= MAX_FILE_BYTES)
            .collect();
        if blobs.is_empty() {
            return Ok(());
        }
        let ids: Vec<_> = blobs.iter().map(|(_, blob)| &*blob.entry.oid).collect();
        let mut git = self
            .git(["cat-file", "--batch=%(objectsize)", "--buffer"])
            .stdin(stdin_of(ids.join("\n").as_bytes())?)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let mut replies = BufReader::new(git.stdout.take().expect("stdout is piped"));
        let read = blobs.into_iter().try_for_each(|(path, blob)| {
            let mut header = String::new();
            replies.read_line(&mut header)?;
            if header.trim().parse() != Ok(blob.bytes) {
                let missing = outrider_gates::Error::MissingObject(blob.entry.oid.clone());
                return Err(missing.into());
            }
            let mut content = vec![0; blob.bytes + 1];
            replies.read_exact(&mut content)?;
            let text = String::from_utf8_lossy(&content[..blob.bytes]);
            visit(path, text.trim_start_matches('\u{feff}'));
            Ok(())
        });
        drop(replies);
        git.wait()?;
        read
    }

    /// Whether a file in the tree has `word` in it.
    pub fn mentions(&self, word: &str) -> Result<bool, GitError> {
        let mut grep = self.git(["grep", "-qwIF", "-e", word, &self.id, "--"]);
        Ok(grep.output()?.status.success())
    }

    pub fn store(&self, text: &str) -> Result<Entry, GitError> {
        let mut git = self.git(["hash-object", "-w", "--stdin"]);
        Ok(Entry {
            mode: Mode::File,
            oid: object_id(git.stdin(stdin_of(text.as_bytes())?))?,
        })
    }

    /// Writes this tree with `edits` made, and returns its id.
    pub fn with(&self, edits: &[Edit]) -> Result<String, GitError> {
        if edits.is_empty() {
            return Ok(self.id.clone());
        }
        let absent = "0".repeat(self.id.len());
        let mut records = Vec::new();
        for (path, entry) in edits {
            let (mode, oid) = entry
                .as_ref()
                .map_or(("0", &absent), |entry| (entry.mode.octal(), &entry.oid));
            records.extend([format!("{mode} {oid}\t").as_bytes(), path, b"\0"].concat());
        }
        let scratch = tempfile::tempdir()?;
        let index = scratch.path().join("index");
        stdout(
            self.git(["read-tree", &self.id])
                .env("GIT_INDEX_FILE", &index),
        )?;
        stdout(
            self.git(["update-index", "-z", "--index-info"])
                .env("GIT_INDEX_FILE", &index)
                .stdin(stdin_of(&records)?),
        )?;
        object_id(self.git(["write-tree"]).env("GIT_INDEX_FILE", &index))
    }

    pub(super) fn git<const N: usize>(&self, args: [&str; N]) -> Command {
        let mut git = outrider_git::command(&self.git_dir);
        git.args(args);
        git
    }
}

/// Parses `MODE TYPE OID SIZE\tPATH`.
fn parse_entry(record: &[u8]) -> Option<(String, Blob)> {
    let (header, path) = record.to_str().ok()?.split_once('\t')?;
    let [mode, _, oid, size] = header.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    let mode = [Mode::File, Mode::Executable]
        .into_iter()
        .find(|known| known.octal() == mode)?;
    let oid = oid.into();
    let blob = Blob {
        entry: Entry { mode, oid },
        // A missing blob has no size. Reading it says so.
        bytes: size.parse().unwrap_or(0),
    };
    Some((path.into(), blob))
}
