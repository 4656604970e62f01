//! The three things asked of git, each bounded: a listing, some files and the log.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};

use jiff::civil::Date;

use crate::Error;

/// A few git objects can describe billions of paths.
const MAX_LISTING_BYTES: u64 = 16 << 20;
const MAX_LOG_BYTES: u64 = 4 << 20;
const MAX_COMMITS: &str = "--max-count=1000";

/// A regular file whose content the repository holds.
pub(crate) struct Entry {
    pub(crate) path: String,
    pub(crate) size: usize,
    object: String,
}

pub(crate) struct Commit {
    pub(crate) day: Date,
    pub(crate) is_on_main_line: bool,
    pub(crate) message: String,
}

pub(crate) fn list(git_dir: &Path, commit: &str) -> Result<Vec<Entry>, Error> {
    let args = ["ls-tree", "-rlz", "--full-tree", "--end-of-options", commit];
    let records = records(git_dir, commit, &args, MAX_LISTING_BYTES)?;
    let entries = records.iter().filter_map(|record| {
        let (facts, path) = record.split_once('\t')?;
        let mut facts = facts.split_ascii_whitespace();
        let is_regular = facts.next()?.starts_with("100");
        let object = facts.nth(1)?.into();
        // A missing blob has no size.
        let size = facts.next()?.parse().ok()?;
        let path = path.into();
        is_regular.then_some(Entry { path, size, object })
    });
    Ok(entries.collect())
}

/// The latest commits that `commit` reaches, itself first.
pub(crate) fn log(git_dir: &Path, commit: &str) -> Result<Vec<Commit>, Error> {
    let peeled = format!("{commit}^{{commit}}");
    let options = ["log", "-z", "--no-show-signature", "--encoding=UTF-8"];
    let format = "--format=%H %cs %P%n%B";
    let rest = [MAX_COMMITS, format, "--end-of-options", &peeled, "--"];
    let records = records(
        git_dir,
        commit,
        &[&options[..], &rest].concat(),
        MAX_LOG_BYTES,
    )?;
    let mut main_line = None;
    let commits = records.iter().filter_map(|record| {
        let (facts, message) = record.split_once('\n')?;
        let mut facts = facts.split(' ');
        let (id, day) = (facts.next()?, facts.next()?);
        let is_on_main_line = main_line.is_none_or(|next| next == id);
        if is_on_main_line {
            main_line = Some(facts.next().unwrap_or_default());
        }
        Some(Commit {
            day: day.parse().ok()?,
            is_on_main_line,
            message: message.into(),
        })
    });
    Ok(commits.collect())
}

/// Gives `visit` the text of each of `entries` in turn. Binary files are passed over.
pub(crate) fn read<'a>(
    git_dir: &Path,
    entries: &[&'a Entry],
    mut visit: impl FnMut(&'a Entry, &str),
) -> Result<(), Error> {
    let objects = entries.iter().flat_map(|entry| [&entry.object, "\n"]);
    let request: String = objects.collect();
    std::thread::scope(|scope| {
        let mut git = Git::spawn(git_dir, &["cat-file", "--buffer", "--batch=%(objectsize)"])?;
        let mut input = git.process.stdin.take().expect("stdin is piped");
        // A failure to write shows as a short reply.
        scope.spawn(move || input.write_all(request.as_bytes()));
        let (mut header, mut content) = (String::new(), Vec::new());
        for entry in entries {
            header.clear();
            git.output.read_line(&mut header)?;
            if header.ends_with(" missing\n") {
                continue;
            }
            content.resize(entry.size + 1, 0);
            let read = git.output.read_exact(&mut content);
            read.map_err(|_| unreadable(git_dir, &entry.path))?;
            let text = encoding_rs::UTF_8.decode(&content[..entry.size]).0;
            if !text.contains('\0') {
                visit(entry, &text);
            }
        }
        Ok(())
    })
}

/// The NUL-separated records in the first `limit` bytes that git prints.
fn records(git_dir: &Path, commit: &str, args: &[&str], limit: u64) -> Result<Vec<String>, Error> {
    let mut git = Git::spawn(git_dir, args)?;
    let mut output = git.output.by_ref().take(limit);
    let mut records = Vec::new();
    for record in output.by_ref().split(0) {
        records.push(String::from_utf8_lossy(&record?).into_owned());
    }
    if output.limit() > 0 && !git.process.wait()?.success() {
        return Err(unreadable(git_dir, commit));
    }
    Ok(records)
}

fn unreadable(git_dir: &Path, name: &str) -> Error {
    Error::Unreadable(format!("{name:?} in {}", git_dir.display()))
}

/// A git process that ends when dropped.
struct Git {
    process: Child,
    output: BufReader<ChildStdout>,
}

impl Git {
    fn spawn(git_dir: &Path, args: &[&str]) -> std::io::Result<Self> {
        let mut process = outrider_git::command(git_dir)
            .env("GIT_FLUSH", "0")
            .args(args)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let output = process.stdout.take().expect("stdout is piped");
        let output = BufReader::with_capacity(1 << 16, output);
        Ok(Self { process, output })
    }
}

impl Drop for Git {
    fn drop(&mut self) {
        // These fail only when the process is already gone.
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
