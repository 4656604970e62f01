//! Real repositories, and credentials made at run time.

use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use outrider_gates::{Blocklist, Change, Gate, Policy, Report, SecretScanner, judge};
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

pub const ALNUM: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
pub const HEX: &str = "0123456789abcdef";

/// Characters of `alphabet` that look random and depend on `seed` alone.
pub fn random(alphabet: &str, length: usize, seed: u64) -> String {
    let pick = |index: usize| {
        let hash =
            ring::digest::digest(&ring::digest::SHA256, format!("{seed} {index}").as_bytes());
        char::from(alphabet.as_bytes()[usize::from(hash.as_ref()[0]) % alphabet.len()])
    };
    (0..length).map(pick).collect()
}

pub fn github_token(seed: u64) -> String {
    format!("ghp_{}", random(ALNUM, 36, seed))
}

pub fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

#[derive(Clone)]
pub struct File {
    mode: &'static str,
    path: Vec<u8>,
    content: Vec<u8>,
}

pub fn file(path: impl AsRef<[u8]>, content: impl AsRef<[u8]>) -> File {
    File {
        mode: "100644",
        path: path.as_ref().to_vec(),
        content: content.as_ref().to_vec(),
    }
}

pub fn executable(path: &str, content: &str) -> File {
    File {
        mode: "100755",
        ..file(path, content)
    }
}

pub fn symlink(path: &str, target: &str) -> File {
    File {
        mode: "120000",
        ..file(path, target)
    }
}

pub fn gitlink(path: &str) -> File {
    File {
        mode: "160000",
        ..file(path, "")
    }
}

/// A bare repository with the branches `base` and `head`.
pub struct Repo(TempDir);

impl Repo {
    pub fn new(base: &[File], head: &[File]) -> Self {
        let repo = Self(TempDir::new().unwrap());
        repo.git(&["init", "--quiet", "--bare", "--template="], b"");
        let mut stream = Vec::new();
        for (branch, files) in [("base", base), ("head", head)] {
            let committer = "Test <test@example.invalid> 0 +0000";
            writeln!(
                stream,
                "commit refs/heads/{branch}\ncommitter {committer}\ndata 0"
            )
            .unwrap();
            for File {
                mode,
                path,
                content,
            } in files
            {
                let path: String = path.iter().map(|byte| format!("\\{byte:03o}")).collect();
                if *mode == "160000" {
                    writeln!(stream, "M {mode} {} \"{path}\"", "1".repeat(40)).unwrap();
                } else {
                    writeln!(stream, "M {mode} inline \"{path}\"\ndata {}", content.len()).unwrap();
                    stream.extend(content);
                }
            }
        }
        repo.git(
            &["-c", "core.compression=1", "fast-import", "--quiet"],
            &stream,
        );
        repo
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn git(&self, arguments: &[&str], stdin: &[u8]) -> String {
        let mut git = outrider_git::command(self.path());
        let mut git = git
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        git.stdin.take().unwrap().write_all(stdin).unwrap();
        let output = git.wait_with_output().unwrap();
        assert!(output.status.success(), "git {arguments:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    pub fn change(&self) -> Change {
        Change::read(self.path(), "base", "head").unwrap()
    }

    pub fn judge(&self, blocklist: &str) -> Report {
        let policy = Policy {
            blocklist: Blocklist::parse(blocklist).unwrap(),
            ..Policy::default()
        };
        self.judge_under(&policy)
    }

    pub fn judge_under(&self, policy: &Policy) -> Report {
        judge(&mut self.change(), policy, &SecretScanner::new([])).unwrap()
    }
}

pub fn paths_of(gate: &Gate) -> Vec<&str> {
    gate.findings
        .iter()
        .map(|finding| finding.path.as_str())
        .collect()
}

/// A small file for each of the names, which are separated by white space.
pub fn files(names: &str) -> Vec<File> {
    names
        .split_whitespace()
        .map(|name| file(name, "text\n"))
        .collect()
}
