//! The files of one commit, through one `git ls-tree` and one `git cat-file`.

use std::cell::RefCell;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use crate::Error;

/// A few git objects can describe billions of paths.
const MAX_LISTING_BYTES: u64 = 32 << 20;
const MAX_READ_BYTES: u64 = 128 << 10;

/// The start of a text file, with Unix line ends.
pub(crate) struct File {
    pub(crate) path: String,
    pub(crate) text: String,
    pub(crate) is_whole: bool,
}

pub(crate) struct Tree {
    git_dir: PathBuf,
    commit: String,
    paths: Vec<String>,
    reader: RefCell<Git>,
}

impl Tree {
    pub(crate) fn open(git_dir: &Path, commit: &str) -> Result<Self, Error> {
        if commit.starts_with('-') || commit.contains(char::is_control) {
            return Err(unreadable(git_dir, commit));
        }
        Ok(Self {
            git_dir: git_dir.into(),
            commit: commit.into(),
            // Started first, so that it gets ready while the paths are listed.
            reader: Git::reader(git_dir)?.into(),
            paths: list(git_dir, commit)?,
        })
    }

    /// In git's order, without names that are not printable UTF-8.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &str> {
        self.paths.iter().map(String::as_str)
    }

    /// The path that is `name`, or else differs from it only in case.
    pub(crate) fn find(&self, name: &str) -> Option<&str> {
        let alike = self.paths().filter(|path| path.eq_ignore_ascii_case(name));
        alike.min_by_key(|path| *path != name)
    }

    /// Those of `names` that can be [read](Self::read), in the order given.
    pub(crate) fn read_named(&self, names: &[&str]) -> Result<Vec<File>, Error> {
        let paths = names.iter().filter_map(|name| self.find(name));
        self.read_each(paths).collect()
    }

    pub(crate) fn read_each<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a str>,
    ) -> impl Iterator<Item = Result<File, Error>> {
        let paths = paths.into_iter();
        paths.filter_map(|path| self.read(path).transpose())
    }

    /// `None` for a blank or binary file, a submodule, and a symlink to anything but a file of
    /// this commit.
    fn read(&self, path: &str) -> Result<Option<File>, Error> {
        let name = format!("{}:{path}", self.commit);
        let mut reader = self.reader.borrow_mut();
        let object = reader.request(&name);
        let Some(object) = object.map_err(|_| unreadable(&self.git_dir, &name))? else {
            return Ok(None);
        };
        if !object.is_whole {
            // Quicker than waiting for the rest of a huge file.
            *reader = Git::reader(&self.git_dir)?;
        }
        let text = encoding_rs::UTF_8.decode(&object.start).0;
        let is_text = object.is_blob && !text.contains('\0') && !text.trim().is_empty();
        Ok(is_text.then(|| File {
            path: path.into(),
            text: text.replace("\r\n", "\n"),
            is_whole: object.is_whole,
        }))
    }
}

fn unreadable(git_dir: &Path, name: &str) -> Error {
    Error::Unreadable(format!("{name:?} in {}", git_dir.display()))
}

fn list(git_dir: &Path, commit: &str) -> Result<Vec<String>, Error> {
    let args = ["ls-tree", "-rz", "--full-tree", "--name-only", commit];
    let mut git = Git::spawn(git_dir, &args)?;
    let mut listing = git.output.by_ref().take(MAX_LISTING_BYTES);
    let mut paths = Vec::new();
    for path in listing.by_ref().split(0) {
        let path = String::from_utf8(path?).ok();
        paths.extend(path.filter(|path| !path.contains(char::is_control)));
    }
    if listing.limit() > 0 && !git.process.wait()?.success() {
        return Err(unreadable(git_dir, commit));
    }
    Ok(paths)
}

struct Object {
    is_blob: bool,
    start: Vec<u8>,
    is_whole: bool,
}

/// A git process that ends when dropped.
struct Git {
    process: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Git {
    fn spawn(git_dir: &Path, args: &[&str]) -> io::Result<Self> {
        let mut process = outrider_git::command(git_dir)
            // Above this size git streams a file instead of loading it.
            .args(["-c", "core.bigFileThreshold=1m"])
            .args(args)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Self {
            input: process.stdin.take().expect("stdin is piped"),
            output: BufReader::new(process.stdout.take().expect("stdout is piped")),
            process,
        })
    }

    /// git follows a symlink only within the commit. For any other it names the problem where
    /// the object's type would be, and sends the link's text.
    fn reader(git_dir: &Path) -> io::Result<Self> {
        let batch = "--batch=%(objecttype) %(objectsize)";
        Self::spawn(git_dir, &["cat-file", "--follow-symlinks", batch])
    }

    fn request(&mut self, name: &str) -> io::Result<Option<Object>> {
        self.input.write_all(format!("{name}\n").as_bytes())?;
        let mut header = String::new();
        self.output.read_line(&mut header)?;
        let header = header.trim_end().rsplit_once(' ');
        let (kind, size) = header.ok_or(io::ErrorKind::UnexpectedEof)?;
        let Ok(size) = size.parse::<u64>() else {
            return Ok(None);
        };
        let mut start = vec![0; size.min(MAX_READ_BYTES) as usize];
        self.output.read_exact(&mut start)?;
        let is_whole = size <= MAX_READ_BYTES;
        if is_whole {
            self.output.skip_until(b'\n')?;
        }
        Ok(Some(Object {
            is_blob: kind == "blob",
            start,
            is_whole,
        }))
    }
}

impl Drop for Git {
    fn drop(&mut self) {
        // These fail only when the process is already gone.
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
