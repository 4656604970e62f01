//! git's subcommands.

use super::options::{Leading, is_in, operands};
use crate::{Denial, UNKNOWN};

const GLOBAL_OPTIONS: &str = "-C -c --config-env --git-dir --namespace --work-tree";
const COMMIT_OPTIONS: &str = "-C -c -F -m -t --author --date --file --message";
const MAIN_BRANCHES: &str = "main master";

pub fn check(arguments: &[String]) -> Result<(), Denial> {
    let global = Leading::read(arguments, GLOBAL_OPTIONS);
    for setting in global
        .values("-c --config-env")
        .map(str::to_ascii_lowercase)
    {
        if setting.starts_with("alias.") {
            return Err(Denial::Opaque);
        } else if setting.starts_with("core.hookspath") {
            return Err(Denial::SkippedHooks);
        }
    }
    let Some((subcommand, rest)) = global.rest.split_first() else {
        return Ok(());
    };
    match (
        subcommand.as_str(),
        operands(rest).next().unwrap_or_default(),
    ) {
        ("push" | "send-pack", _) | ("lfs" | "subtree", "push") => Err(Denial::Push),
        ("clone" | "fetch" | "fetch-pack" | "ls-remote" | "pull" | "send-email", _)
        | ("lfs" | "subtree", "clone" | "fetch" | "pull")
        | ("submodule", "add" | "update")
        | ("remote", "update") => Err(Denial::Network("git")),
        ("am" | "cherry-pick" | "commit" | "merge" | "rebase" | "revert", _)
            if skips_hooks(subcommand, rest) =>
        {
            Err(Denial::SkippedHooks)
        }
        ("reset", target)
            if is_main(target) && rest.iter().any(|word| word.starts_with("--ha")) =>
        {
            Err(Denial::HardReset)
        }
        _ if subcommand.contains(UNKNOWN) => Err(Denial::Opaque),
        _ => Ok(()),
    }
}

fn skips_hooks(subcommand: &str, mut arguments: &[String]) -> bool {
    // git takes options after operands too.
    while !arguments.is_empty() {
        let leading = Leading::read(arguments, COMMIT_OPTIONS);
        if leading.has("--no-verify --no-verif --no-veri")
            || (subcommand == "commit" && leading.has("-n"))
        {
            return true;
        }
        arguments = leading.rest.get(1..).unwrap_or_default();
    }
    false
}

/// The main branch, local or remote, one of its ancestors, or the upstream that stands for it.
fn is_main(revision: &str) -> bool {
    let reference = revision.split(['~', '^', '@']).next().unwrap_or_default();
    is_in(
        MAIN_BRANCHES,
        reference.rsplit('/').next().unwrap_or_default(),
    ) || is_in("origin origin/HEAD", reference)
        || revision.contains("@{u")
}
