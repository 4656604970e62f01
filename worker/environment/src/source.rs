//! The repository at one commit, read from git's objects.

use std::collections::BTreeMap;
use std::fs;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::string::FromUtf8Error;

use anyhow::{Context, Result, ensure};

/// A larger file counts as empty where Outrider itself reads it.
const MAX_FILE_BYTES: usize = 8 << 20;
/// Parsing takes many times a file's size in memory.
const MAX_MANIFEST_BYTES: usize = 1 << 20;

pub(crate) struct Source {
    git_dir: PathBuf,
    commit: String,
    files: BTreeMap<String, Blob>,
}

struct Blob {
    id: String,
    is_symlink: bool,
}

impl Source {
    pub fn read(git_dir: &Path, revision: &str) -> Result<Self> {
        let git_dir = path::absolute(git_dir)?;
        let verify = ["rev-parse", "--verify", "--end-of-options"];
        let commit = git(&git_dir, &verify, &format!("{revision}^{{commit}}"))?;
        let commit = commit.trim().to_owned();
        let listing = git(&git_dir, &["ls-tree", "-r", "-z", "--full-tree"], &commit)?;
        let files = listing.split('\0').filter_map(|row| {
            let (details, path) = row.split_once('\t')?;
            let (mode, id) = details.split_once(" blob ")?;
            let (id, is_symlink) = (id.to_owned(), mode == "120000");
            Some((path.to_owned(), Blob { id, is_symlink }))
        });
        Ok(Self {
            files: files.collect(),
            git_dir,
            commit,
        })
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    pub fn has(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    /// The paths that start with `prefix`, without it.
    pub fn below<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a str> {
        let rest = self.files.range(prefix.to_owned()..);
        rest.map_while(move |(path, _)| path.strip_prefix(prefix))
    }

    /// The name and content id of each file that `matters`.
    pub fn fingerprint(&self, matters: impl Fn(&str) -> bool) -> impl Iterator<Item = &str> {
        let files = self.files.iter().filter(move |(path, _)| matters(path));
        files.flat_map(|(path, blob)| [path.as_str(), blob.id.as_str()])
    }

    /// A file's text. A missing file and a symlink are empty.
    pub fn text(&self, path: &str) -> Result<String> {
        Ok(self.text_within(path, MAX_FILE_BYTES)?.unwrap_or_default())
    }

    /// The text of a file that is small in any real project.
    pub fn manifest(&self, path: &str) -> Result<String> {
        let too_large = || format!("{path} is over {} MiB", MAX_MANIFEST_BYTES >> 20);
        (self.text_within(path, MAX_MANIFEST_BYTES)?).with_context(too_large)
    }

    fn text_within(&self, path: &str, max_bytes: usize) -> Result<Option<String>> {
        let Some(blob) = self.files.get(path).filter(|blob| !blob.is_symlink) else {
            return Ok(Some(String::new()));
        };
        let size = git(&self.git_dir, &["cat-file", "-s"], &blob.id)?;
        if size.trim().parse::<usize>()? > max_bytes {
            return Ok(None);
        }
        let mut text = git(&self.git_dir, &["cat-file", "blob"], &blob.id)?;
        text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
        Ok(Some(text))
    }

    pub fn toml(&self, path: &str) -> Result<toml::Value> {
        toml::from_str(&self.manifest(path)?).with_context(|| format!("{path} is not valid TOML"))
    }

    /// A malformed file is null. The package manager will say what is wrong with it.
    pub fn json(&self, path: &str) -> Result<serde_json::Value> {
        Ok(serde_json::from_str(&self.manifest(path)?).unwrap_or_default())
    }

    pub fn objects(&self) -> PathBuf {
        self.git_dir.join("objects")
    }

    /// Fills `work_tree`, and makes a git folder for it that lacks only [`Self::objects`].
    /// Builds ask git for their version.
    pub fn check_out(&self, git_dir: &Path, work_tree: &Path) -> Result<()> {
        for folder in [git_dir.join("objects"), git_dir.join("refs")] {
            fs::create_dir_all(folder)?;
        }
        fs::create_dir_all(work_tree.join(".git"))?;
        fs::write(git_dir.join("HEAD"), format!("{}\n", self.commit))?;
        let list = ["for-each-ref", "--format=%(objectname) %(refname)"];
        let tags = git(&self.git_dir, &list, "refs/tags")?;
        fs::write(git_dir.join("packed-refs"), tags)?;
        if let Ok(shallow) = fs::read(self.git_dir.join("shallow")) {
            fs::write(git_dir.join("shallow"), shallow)?;
        }
        let mut read_tree = outrider_git::command(git_dir);
        read_tree
            .env("GIT_OBJECT_DIRECTORY", self.objects())
            .env("GIT_WORK_TREE", work_tree)
            .args(["read-tree", "--reset", "-u", &self.commit]);
        stdout(&mut read_tree).map(drop)
    }
}

fn git(git_dir: &Path, options: &[&str], subject: &str) -> Result<String> {
    stdout(outrider_git::command(git_dir).args(options).arg(subject))
}

fn stdout(git: &mut Command) -> Result<String> {
    let output = git.output().context("cannot start git; install it")?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "git failed: {}", said.trim());
    let mend = |error: FromUtf8Error| String::from_utf8_lossy(error.as_bytes()).into_owned();
    Ok(String::from_utf8(output.stdout).unwrap_or_else(mend))
}

/// The last part of a path.
pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
