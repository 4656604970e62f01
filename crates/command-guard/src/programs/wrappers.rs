//! Programs that run another command, or a script given to them as text.

use super::options::{Leading, is_in};
use super::{Call, Effect};
use crate::{Denial, MAX_COMMAND_BYTES, UNKNOWN};

/// Each wrapper's names, its options that take a value, and how many operands precede the command.
const WRAPPERS: &[(&str, &str, usize)] = &[
    ("builtin busybox command nohup setsid unbuffer", "", 0),
    // After `time` or `coproc` the grammar reads these keywords as programs.
    ("! coproc do elif else if then until while", "", 0),
    ("chroot chrt taskset", "", 1),
    (
        "doas sudo",
        "-C -D -g -h -p -R -T -U -u --chdir --group --host --prompt --user",
        0,
    ),
    (
        "env",
        "-a -C -S -u --argv0 --chdir --split-string --unset",
        0,
    ),
    ("exec", "-a", 0),
    ("flock", "-E -w --conflict-exit-code --timeout", 1),
    ("ionice nice", "-c -n --adjustment --class --classdata", 0),
    ("ltrace strace", "-e -o -p -s", 0),
    ("stdbuf", "-e -i -o --error --input --output", 0),
    ("time", "-f -o --format --output", 0),
    ("timeout", "-k -s --kill-after --signal", 1),
    ("watch", "-n --interval", 0),
    (
        "xargs",
        "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs",
        0,
    ),
];

/// `shell` is for `$SHELL`.
const SHELLS: &str = "ash bash dash fish ksh sh shell zsh";

/// `None` if `name` is not such a program.
pub fn unwrap(name: &str, call: &Call) -> Option<Result<Effect, Denial>> {
    let arguments = call.arguments;
    let own_shell = |script: &str| Effect::StartsShell {
        script: script.to_owned(),
        stdin: None,
    };
    Some(match name {
        _ if is_in(SHELLS, name) => shell(call),
        "source" | "." => script_file(arguments.first().map(String::as_str), call),
        "eval" => Ok(Effect::Evaluates(
            Leading::read(arguments, "").rest.join(" "),
        )),
        "trap" => Ok(own_shell(Leading::read(arguments, "").rest.first()?)),
        "alias" => {
            let bodies = arguments
                .iter()
                .filter_map(|alias| Some(alias.split_once('=')?.1));
            Ok(own_shell(&bodies.collect::<Vec<_>>().join("\n")))
        }
        "su" | "runuser" | "script" => Ok(own_shell(script_after_c(arguments)?)),
        "flock" if arguments.get(1).is_some_and(|word| word == "-c") => {
            Ok(own_shell(script_after_c(arguments)?))
        }
        _ => {
            let (_, valued, operands) = WRAPPERS.iter().find(|(names, ..)| is_in(names, name))?;
            wrapped(name, &Leading::read(arguments, valued), *operands, call)
        }
    })
}

fn wrapped(name: &str, leading: &Leading, operands: usize, call: &Call) -> Result<Effect, Denial> {
    let rest = leading.rest.get(operands..).unwrap_or_default();
    let assignments = rest.iter().take_while(|word| word.contains('=')).count();
    let command = &rest[assignments..];
    Ok(match name {
        "command" if leading.has("-v -V") => Effect::Prints(command.join("\n")),
        "env" if leading.has("-S --split-string") => {
            let words = leading
                .values("-S --split-string")
                .chain(rest.iter().map(String::as_str));
            Effect::Evaluates(words.collect::<Vec<_>>().join(" "))
        }
        "watch" => Effect::Evaluates(rest.join(" ")),
        "xargs" if !command.is_empty() => xargs(leading, command, call.stdin.unwrap_or(UNKNOWN))?,
        "doas" | "sudo" if command.is_empty() && leading.has("-i -s") => {
            Effect::runs(&["sh".to_owned()])
        }
        _ => Effect::runs(command),
    })
}

fn xargs(leading: &Leading, command: &[String], input: &str) -> Result<Effect, Denial> {
    let mut command = command.to_vec();
    match leading.values("-I").next() {
        Some(marker)
            if command.concat().matches(marker).count() * input.len() > MAX_COMMAND_BYTES =>
        {
            return Err(Denial::TooLarge);
        }
        Some(marker) => command
            .iter_mut()
            .for_each(|word| *word = word.replace(marker, input.trim())),
        None => command.extend(input.split_whitespace().map(str::to_owned)),
    }
    Ok(Effect::Runs(vec![command]))
}

fn shell(call: &Call) -> Result<Effect, Denial> {
    // `+e` turns off what `-e` turns on, and is read in the same way.
    let arguments: Vec<_> = call
        .arguments
        .iter()
        .map(|word| {
            word.strip_prefix('+')
                .map_or_else(|| word.clone(), |rest| format!("-{rest}"))
        })
        .collect();
    let leading = Leading::read(&arguments, "-O -o --init-file --rcfile");
    let operand = leading.rest.first().map(String::as_str);
    if leading.has("-c") {
        let script = operand.unwrap_or_default().to_owned();
        Ok(Effect::StartsShell {
            script,
            stdin: call.stdin.map(str::to_owned),
        })
    } else {
        script_file(operand.filter(|_| !leading.has("-s")), call)
    }
}

/// A script on disk is out of sight, as any other program is; one on standard input is judged.
fn script_file(file: Option<&str>, call: &Call) -> Result<Effect, Denial> {
    match (file, call.stdin) {
        (Some(UNKNOWN), _) => Err(Denial::Opaque),
        (None | Some("/dev/stdin" | "/dev/fd/0"), Some(script)) => Ok(Effect::StartsShell {
            script: script.to_owned(),
            stdin: None,
        }),
        _ => Ok(Effect::unknown_output()),
    }
}

fn script_after_c(arguments: &[String]) -> Option<&str> {
    let is_c = |word: &str| word == "--command" || (word.starts_with('-') && word.ends_with('c'));
    arguments
        .windows(2)
        .find(|pair| is_c(&pair[0]))
        .map(|pair| pair[1].as_str())
}
