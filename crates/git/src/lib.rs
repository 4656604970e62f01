//! Runs git without the machine's or a repository's settings.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

/// What git may inherit: how to find programs, and how to reach and trust a remote.
const INHERITED: &[&str] = &[
    "PATH",
    "TMPDIR",
    "GIT_SSL_CAINFO",
    "GIT_SSL_CAPATH",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "ALL_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "all_proxy",
    "http_proxy",
    "https_proxy",
    "no_proxy",
];

/// Settings under which git starts no program that a repository names, and no background work.
pub const SAFE_SETTINGS: &[&str] = &[
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
];

/// With a bare name and a cleared environment, each start would fork this whole process.
static PROGRAM: LazyLock<PathBuf> =
    LazyLock::new(|| which::which("git").unwrap_or_else(|_| "git".into()));

/// A `git` command on `git_dir` that never prompts, and reads no global or system configuration.
pub fn command(git_dir: &Path) -> Command {
    let mut git = Command::new(&*PROGRAM);
    git.env_clear()
        .envs(std::env::vars_os().filter(|(name, _)| INHERITED.iter().any(|known| name == known)))
        .env("GIT_DIR", git_dir)
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .env("GIT_ATTR_NOSYSTEM", "1")
        .env("GIT_NO_LAZY_FETCH", "1")
        .env("GIT_NO_REPLACE_OBJECTS", "1")
        .env("GIT_TERMINAL_PROMPT", "0")
        .env("LC_ALL", "C")
        .args(SAFE_SETTINGS.iter().flat_map(|setting| ["-c", setting]))
        .stdin(Stdio::null());
    git
}
