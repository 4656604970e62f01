//! The git commands behind the fake.

use std::path::Path;
use std::process::Command;

/// git with none of the user's configuration or environment.
pub(crate) fn command() -> Command {
    let mut git = Command::new("git");
    git.env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .env("GIT_CONFIG_NOSYSTEM", "1");
    git
}

/// Copies `source` into the empty directory `git_dir`, and returns the default branch.
pub(crate) fn mirror(source: &Path, git_dir: &Path) -> String {
    let clone = output(
        command()
            .args(["clone", "--mirror", "--"])
            .args([source, git_dir]),
    );
    clone.unwrap_or_else(|error| panic!("cannot copy {}: {error}", source.display()));
    let head = run(git_dir, &["symbolic-ref", "HEAD"]);
    let head = head.unwrap_or_else(|_| panic!("check out a branch in {}", source.display()));
    head.trim_start_matches("refs/heads/").into()
}

pub(crate) fn branch_tip(git_dir: &Path, branch: &str) -> Option<String> {
    let name = format!("refs/heads/{branch}");
    run(git_dir, &["show-ref", "--verify", "--hash", &name]).ok()
}

pub(crate) fn is_ancestor(git_dir: &Path, ancestor: &str, of: &str) -> bool {
    run(git_dir, &["merge-base", "--is-ancestor", ancestor, of]).is_ok()
}

fn run(git_dir: &Path, args: &[&str]) -> Result<String, String> {
    output(command().arg("--git-dir").arg(git_dir).args(args))
}

/// Standard output on success, else standard error.
fn output(git: &mut Command) -> Result<String, String> {
    let output = git.output().expect("the `git` command");
    let text = |bytes| String::from_utf8_lossy(bytes).trim().into();
    if output.status.success() {
        Ok(text(&output.stdout))
    } else {
        Err(text(&output.stderr))
    }
}
