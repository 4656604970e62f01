//! A repository, its Issues, pull requests and Discussions.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;

/// What a test can change about a repository.
#[derive(Clone, Debug)]
pub struct Settings {
    pub has_issues: bool,
    pub has_pull_requests: bool,
    pub has_discussions: bool,
    /// The added repository that this one is a fork of.
    pub parent: Option<String>,
    pub drafts_supported: bool,
    pub archived: bool,
    /// Whether the user's token sees the repository at all.
    pub visible: bool,
    /// Whether the user's token may push and set labels.
    pub can_push: bool,
    pub app_installed: bool,
    /// Refuses every push, as a ruleset does (`GH013`).
    pub reject_pushes: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            has_issues: true,
            has_pull_requests: true,
            has_discussions: false,
            parent: None,
            drafts_supported: true,
            archived: false,
            visible: true,
            can_push: true,
            app_installed: true,
            reject_pushes: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Open,
    Closed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Issue {
    pub number: u64,
    pub title: String,
    pub body: String,
    pub labels: Vec<String>,
    pub author: String,
    pub state: State,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pull {
    pub number: u64,
    pub title: String,
    pub body: String,
    pub labels: Vec<String>,
    pub author: String,
    pub state: State,
    /// `BRANCH`, or `OWNER:BRANCH` for a fork.
    pub head: String,
    pub base: String,
    pub draft: bool,
}

/// An Issue or, with `branches`, a pull request. The two share one series of numbers.
pub(crate) struct Thread {
    pub(crate) issue: Issue,
    pub(crate) branches: Option<Branches>,
    /// Each with its author first.
    pub(crate) comments: Vec<(String, String)>,
    pub(crate) created_at: Timestamp,
    pub(crate) updated_at: Timestamp,
    pub(crate) merged_at: Option<Timestamp>,
}

pub(crate) struct Discussion {
    pub(crate) number: u64,
    pub(crate) category: String,
    pub(crate) title: String,
    pub(crate) body: String,
}

#[derive(Clone)]
pub(crate) struct Branches {
    pub(crate) head: String,
    pub(crate) base: String,
    pub(crate) draft: bool,
    /// Where the head was at opening. A closed pull request no longer follows its branch.
    pub(crate) opened_at: String,
}

impl Thread {
    pub(crate) fn edit(&mut self, change: impl FnOnce(&mut Issue)) {
        change(&mut self.issue);
        self.updated_at = Timestamp::now();
    }

    pub(crate) fn as_pull(&self) -> Option<Pull> {
        let Branches {
            head, base, draft, ..
        } = self.branches.clone()?;
        let issue = self.issue.clone();
        Some(Pull {
            number: issue.number,
            title: issue.title,
            body: issue.body,
            labels: issue.labels,
            author: issue.author,
            state: issue.state,
            head,
            base,
            draft,
        })
    }
}

pub(crate) struct Repository {
    pub(crate) id: u64,
    pub(crate) owner: String,
    pub(crate) name: String,
    former_names: Vec<String>,
    pub(crate) git_dir: PathBuf,
    pub(crate) default_branch: String,
    pub(crate) settings: Settings,
    pub(crate) threads: Vec<Thread>,
    pub(crate) discussions: Vec<Discussion>,
}

impl Repository {
    pub(crate) fn new(id: u64, full_name: &str, git_dir: PathBuf, default_branch: String) -> Self {
        let (owner, name) = split(full_name);
        Self {
            id,
            owner,
            name,
            former_names: Vec::new(),
            git_dir,
            default_branch,
            settings: Settings::default(),
            threads: Vec::new(),
            discussions: Vec::new(),
        }
    }

    pub(crate) fn full_name(&self) -> String {
        format!("{}/{}", self.owner, self.name)
    }

    pub(crate) fn is_named(&self, full_name: &str) -> bool {
        self.full_name().eq_ignore_ascii_case(full_name)
    }

    pub(crate) fn was_named(&self, full_name: &str) -> bool {
        let mut names = self.former_names.iter();
        names.any(|name| name.eq_ignore_ascii_case(full_name))
    }

    pub(crate) fn rename(&mut self, to: &str) {
        self.former_names.push(self.full_name());
        (self.owner, self.name) = split(to);
    }

    /// Discussions share the threads' series of numbers.
    pub(crate) fn next_number(&self) -> u64 {
        (self.threads.len() + self.discussions.len()) as u64 + 1
    }

    /// Returns the new thread's number.
    pub(crate) fn open(
        &mut self,
        author: &str,
        title: &str,
        body: &str,
        branches: Option<Branches>,
    ) -> u64 {
        let number = self.next_number();
        self.threads.push(Thread {
            issue: Issue {
                number,
                title: title.into(),
                body: body.into(),
                labels: Vec::new(),
                author: author.into(),
                state: State::Open,
            },
            branches,
            comments: Vec::new(),
            created_at: Timestamp::now(),
            updated_at: Timestamp::now(),
            merged_at: None,
        });
        number
    }

    pub(crate) fn thread(&mut self, number: u64) -> Option<&mut Thread> {
        self.threads
            .iter_mut()
            .find(|thread| thread.issue.number == number)
    }
}

fn split(full_name: &str) -> (String, String) {
    let (owner, name) = full_name.split_once('/').expect("a name like OWNER/NAME");
    (owner.into(), name.into())
}
