//! Tells whether the tests that a change adds were all skipped.

use std::collections::HashSet;

use crate::git::{Diff, Tree};
use crate::read::{Report, Status};
use crate::{GitError, path};

/// The words in the names of tests. No runner says which tests are new, but their names do.
pub struct Skips {
    skipped: HashSet<String>,
    passed: HashSet<String>,
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| !word.is_empty())
}

/// Without the test's module, class, suite, parameters and subtests.
fn own_name(name: &str) -> &str {
    let name = name.split(['[', '/']).next().unwrap_or(name);
    name.rsplit([':', '.', '>']).next().unwrap_or(name)
}

impl Skips {
    pub fn of(reports: &[&Report]) -> Self {
        let named = |status| {
            let tests = reports.iter().flat_map(|report| report.with(status));
            let named = tests.flat_map(|test| words(own_name(&test.name)));
            named.map(String::from).collect()
        };
        Self {
            skipped: named(Status::Skipped),
            passed: named(Status::Passed),
        }
    }

    pub fn cover_the_new_tests(&self, diff: &Diff) -> Result<bool, GitError> {
        if self.skipped.is_empty() {
            return Ok(false);
        }
        let files = diff.written();
        let files = files.filter(|file| file.ends_with(".rs") || path::belongs_to_tests(file));
        let files: Vec<_> = files.collect();
        let old = self.words_in(&diff.base, files.iter().map(|file| diff.origin(file)))?;
        let now = self.words_in(&diff.head, files.iter().copied())?;
        let new: Vec<_> = now.difference(&old).collect();
        Ok(!new.is_empty() && new.iter().all(|word| !self.passed.contains(**word)))
    }

    fn words_in<'a>(
        &self,
        tree: &Tree,
        files: impl Iterator<Item = &'a str>,
    ) -> Result<HashSet<&String>, GitError> {
        let mut found = HashSet::new();
        let known = |word: &str| self.skipped.get(word).or(self.passed.get(word));
        tree.read_each(files, |_, text| found.extend(words(text).filter_map(known)))?;
        Ok(found)
    }
}
