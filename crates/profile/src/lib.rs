//! What a repository works on, read from a commit and its history.
//!
//! Only git objects are read, and nothing from the repository is run.

mod citations;
mod files;
mod git;
mod history;
mod phrases;
mod prose;
mod summary;

use std::io;
use std::path::Path;

use outrider_paper::ArxivId;
use serde::{Deserialize, Serialize};

pub use citations::Citation;
pub use history::{Chain, Experiment};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot run git: {0}. Check that it is installed and on PATH")]
    Io(#[from] io::Error),

    #[error("git cannot read {0}. Check that it is a repository and holds that commit")]
    Unreadable(String),
}

/// Under 300 kB as JSON, however large the repository is. The default knows nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    format: Format,
    /// The prose of the README.
    pub readme: String,
    /// The names of classes and modules, as words.
    pub names: Vec<String>,
    /// The headings of its documents, and the titles in its bibliographies.
    pub headings: Vec<String>,
    /// The titles of its latest experiments, newest first.
    pub work: Vec<String>,
    /// Most telling first.
    pub citations: Vec<Citation>,
    /// A line on the languages and the largest folders.
    layout: String,
    history: Vec<Chain>,
}

impl Profile {
    /// Reads `commit` from `git_dir`, which may be bare. Blocks.
    pub fn of(git_dir: &Path, commit: &str) -> Result<Self, Error> {
        let (log, tree) = std::thread::scope(|scope| {
            let log = scope.spawn(|| git::log(git_dir, commit));
            let tree = files::read(git_dir, commit);
            (log.join().expect("reading the log does not panic"), tree)
        });
        let (log, tree) = (log?, tree?);
        let experiments = history::experiments(&log);
        Ok(Self {
            format: Format,
            readme: tree.readme,
            names: tree.names.list(),
            headings: tree.headings.list(),
            work: experiments.iter().map(|one| one.title.clone()).collect(),
            citations: tree.citations.list(&log),
            layout: tree.layout,
            history: history::chains(experiments),
        })
    }

    /// The papers that it cites or has shipped, most telling first.
    pub fn cited(&self) -> Vec<ArxivId> {
        self.citations.iter().map(|one| one.id.clone()).collect()
    }

    /// A few lines of prose on its themes, architecture and history.
    pub fn summary(&self) -> String {
        summary::write(self)
    }

    /// What it has shipped, the latest chain first.
    pub fn history(&self) -> &[Chain] {
        &self.history
    }
}

/// The stored format's number. A newer one is refused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
struct Format;

impl From<Format> for u32 {
    fn from(_: Format) -> Self {
        1
    }
}

impl TryFrom<u32> for Format {
    type Error = String;

    fn try_from(number: u32) -> Result<Self, String> {
        let known = (number <= Self.into()).then_some(Self);
        known.ok_or_else(|| format!("the profile has the newer format {number}. Upgrade Outrider"))
    }
}

fn pattern(source: &str) -> regex::Regex {
    regex::Regex::new(source).expect("a valid constant")
}
