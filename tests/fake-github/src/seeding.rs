//! What people did in a repository, for a test to set up.

use jiff::{SignedDuration, Timestamp};

use crate::repository::{Branches, Discussion, Thread};
use crate::{FakeGitHub, Issue, State, git};

impl FakeGitHub {
    /// Opens an Issue as `author`, and returns its number.
    pub fn seed_issue(&self, repo: &str, author: &str, title: &str, body: &str) -> u64 {
        self.world
            .lock()
            .named(repo)
            .open(author, title, body, None)
    }

    /// Opens a pull request into the default branch as `author`, and returns its number. `head`
    /// is `BRANCH`, or `OWNER:BRANCH` for a fork; it need not exist.
    pub fn seed_pull(&self, repo: &str, author: &str, head: &str, title: &str, body: &str) -> u64 {
        let mut world = self.world.lock();
        let repo = world.named(repo);
        let branches = Branches {
            head: head.into(),
            base: repo.default_branch.clone(),
            draft: false,
            opened_at: git::branch_tip(&repo.git_dir, head).unwrap_or_default(),
        };
        repo.open(author, title, body, Some(branches))
    }

    /// Edits or closes an Issue or pull request, as a person would.
    pub fn edit(&self, repo: &str, number: u64, change: impl FnOnce(&mut Issue)) {
        self.with_thread(repo, number, |thread| thread.edit(change));
    }

    pub fn comment(&self, repo: &str, number: u64, author: &str, body: &str) {
        let comment = (author.into(), body.into());
        self.with_thread(repo, number, |thread| thread.comments.push(comment));
    }

    /// Makes an Issue or pull request as old as `age`.
    pub fn backdate(&self, repo: &str, number: u64, age: SignedDuration) {
        self.with_thread(repo, number, |thread| {
            thread.created_at = Timestamp::now() - age;
        });
    }

    fn with_thread(&self, repo: &str, number: u64, change: impl FnOnce(&mut Thread)) {
        let mut world = self.world.lock();
        let thread = world.named(repo).thread(number);
        change(thread.expect("an Issue or pull request of that number"));
    }

    /// Marks a pull request as merged now. No branch moves.
    pub fn merge(&self, repo: &str, number: u64) {
        self.with_thread(repo, number, |thread| {
            thread.edit(|pull| pull.state = State::Closed);
            thread.merged_at = Some(Timestamp::now());
        });
    }

    /// Opens and merges a pull request, and returns its number. [`Self::pulls`] lists it too.
    pub fn seed_merged_pull(&self, repo: &str, author: &str, title: &str, body: &str) -> u64 {
        let number = self.seed_pull(repo, author, "merged-earlier", title, body);
        self.merge(repo, number);
        number
    }

    /// Turns Discussions on, starts one, and returns its number.
    pub fn seed_discussion(&self, repo: &str, category: &str, title: &str, body: &str) -> u64 {
        let mut world = self.world.lock();
        let repo = world.named(repo);
        let number = repo.next_number();
        repo.settings.has_discussions = true;
        repo.discussions.push(Discussion {
            number,
            category: category.into(),
            title: title.into(),
            body: body.into(),
        });
        number
    }
}
