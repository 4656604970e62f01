//! Recursive deletion, by `rm` and by `find`.

use super::options::{has_flag, is_in, operands};
use super::{Call, Effect};
use crate::{Denial, UNKNOWN, WORKSPACE};

const FIND_RUNS: &str = "-exec -execdir -ok -okdir";

/// Arguments of `find` that select no files, apart from numbers.
const FIND_SETTINGS: &str = "-depth -maxdepth -mindepth -print -xdev";

pub fn check_rm(call: &Call) -> Result<(), Denial> {
    if !['r', 'R']
        .into_iter()
        .any(|short| has_flag(call.arguments, short, "--recursive"))
    {
        return Ok(());
    }
    operands(call.arguments).try_for_each(|path| {
        // `{a,/b}` stands for several paths.
        match path
            .strip_prefix('{')
            .and_then(|list| list.strip_suffix('}'))
        {
            Some(list) => list.split(',').try_for_each(|path| check_path(call, path)),
            None => check_path(call, path),
        }
    })
}

/// Judges what `find` deletes, and yields the commands that it runs.
pub fn find(call: &Call) -> Result<Effect, Denial> {
    let flags = call
        .arguments
        .iter()
        .take_while(|word| is_in("-H -L -P", word))
        .count();
    let arguments = &call.arguments[flags..];
    let roots = arguments
        .iter()
        .take_while(|word| !word.starts_with(['-', '(', '!']))
        .count();
    let (roots, mut expression) = arguments.split_at(roots);

    let is_selective = expression
        .iter()
        .take_while(|word| *word != "-delete" && !is_in(FIND_RUNS, word))
        .any(|word| word.starts_with('-') && !is_in(FIND_SETTINGS, word));
    let below = if is_selective { UNKNOWN } else { "*" };
    let found: Vec<_> = match roots {
        [] => vec![format!("./{below}")],
        _ => roots.iter().map(|root| format!("{root}/{below}")).collect(),
    };

    let mut deletes = false;
    let mut commands = Vec::new();
    while let Some(word) = expression.split_off_first() {
        deletes |= word == "-delete";
        if is_in(FIND_RUNS, word) {
            let length = expression
                .iter()
                .take_while(|word| !is_in("; +", word))
                .count();
            let (command, rest) = expression.split_at(length);
            deletes |= command
                .iter()
                .any(|word| word.rsplit('/').next() == Some("rm"));
            commands.push(
                command
                    .iter()
                    .map(|word| word.replace("{}", UNKNOWN))
                    .collect(),
            );
            expression = rest;
        }
    }
    if deletes {
        found.iter().try_for_each(|path| check_path(call, path))?;
    }
    Ok(if commands.is_empty() {
        Effect::Prints(found.join("\n"))
    } else {
        Effect::Runs(commands)
    })
}

/// `path` without `.` and `..`. It starts with `/`, with `~`, or with an unknown directory.
pub fn resolve(directory: &str, path: &str) -> String {
    let is_anchored = path.starts_with(['/', '~']) || path.starts_with(UNKNOWN);
    let joined = if is_anchored {
        path.to_owned()
    } else {
        format!("{directory}/{path}")
    };
    let mut names = joined.split('/');
    let mut resolved = Vec::from_iter(names.next());
    for name in names {
        match name {
            "" | "." => {}
            // Above an unknown directory could be anything, so assume the worst.
            ".." if resolved.len() == 1 => resolved = vec![""],
            ".." => drop(resolved.pop()),
            _ => resolved.push(name),
        }
    }
    if resolved == [""] {
        "/".to_owned()
    } else {
        resolved.join("/")
    }
}

fn check_path(call: &Call, path: &str) -> Result<(), Denial> {
    let resolved = resolve(call.directory, path);
    let below = |root: &str| resolved.strip_prefix(root)?.strip_prefix('/');
    let is_allowed = if resolved.starts_with(UNKNOWN) {
        // With the variable empty, `$dir/` and `$dir/*` are the whole file system.
        !matches!(path.split_once('/'), Some((first, "" | "*")) if first.starts_with(UNKNOWN))
    } else {
        below("/tmp").is_some() || below(WORKSPACE).is_some_and(|rest| !is_in("* **", rest))
    };
    if is_allowed || path.is_empty() {
        Ok(())
    } else {
        Err(Denial::Deletion)
    }
}
