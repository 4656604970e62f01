//! What is known about programs: which are refused, and which go on to run something else.

mod deletion;
mod git;
mod options;
mod packages;
mod wrappers;

use crate::shell::quoting::decode_escapes;
use crate::{Denial, UNKNOWN, WORKSPACE};
use options::{find_in, operands};

const NETWORK_PROGRAMS: &str = "aria2c curl dig ftp host http https lftp links lynx mosh nc ncat \
    netcat nmap nslookup ping rclone scp sftp socat ssh ssh-copy-id ssh-keyscan sshpass telnet \
    tftp traceroute w3m wget whois";

/// Linux's limit. Each relative path is joined to the directory, so its length must be bounded.
const MAX_PATH_BYTES: usize = 4096;

/// One simple command, with its words expanded.
pub struct Call<'a> {
    pub program: &'a str,
    pub arguments: &'a [String],
    /// Text from a pipe, a heredoc or a here-string.
    pub stdin: Option<&'a str>,
    pub directory: &'a str,
}

/// What an allowed call does that bears on other commands.
pub enum Effect {
    Prints(String),
    Enters(String),
    /// Runs each of these commands, which are judged in turn.
    Runs(Vec<Vec<String>>),
    /// Runs a script in this shell.
    Evaluates(String),
    /// Runs a script in a shell of its own.
    StartsShell {
        script: String,
        stdin: Option<String>,
    },
}

impl Effect {
    fn unknown_output() -> Self {
        Self::Prints(UNKNOWN.to_owned())
    }

    fn runs(command: &[String]) -> Self {
        Self::Runs(vec![command.to_vec()])
    }
}

pub fn judge(call: &Call) -> Result<Effect, Denial> {
    let name = program_name(call.program)?;
    let arguments = call.arguments;
    if let Some(program) = find_in(NETWORK_PROGRAMS, &name) {
        return Err(Denial::Network(program));
    }
    match name.as_str() {
        "gh" | "hub" => Err(Denial::GitHub),
        "kill" | "killall" | "pkill" | "skill" => Err(Denial::Signal),
        "fuser" if options::has_flag(arguments, 'k', "--kill") => Err(Denial::Signal),
        "rsync" if operands(arguments).any(|path| path.contains(':')) => {
            Err(Denial::Network("rsync"))
        }
        "openssl" if operands(arguments).next() == Some("s_client") => {
            Err(Denial::Network("openssl"))
        }
        "git" => git::check(arguments).map(|()| Effect::unknown_output()),
        "git-push" => Err(Denial::Push),
        "rm" => deletion::check_rm(call).map(|()| Effect::unknown_output()),
        "find" => deletion::find(call),
        // Earlier directories are not tracked; the usual one to return to is the first.
        "cd" if arguments == ["-"] => Ok(Effect::Enters(WORKSPACE.to_owned())),
        "popd" => Ok(Effect::Enters(WORKSPACE.to_owned())),
        "cd" | "pushd" => {
            let target = operands(arguments).next().unwrap_or("~");
            let directory = deletion::resolve(call.directory, target);
            (directory.len() <= MAX_PATH_BYTES)
                .then_some(Effect::Enters(directory))
                .ok_or(Denial::TooLarge)
        }
        _ => match wrappers::unwrap(&name, call) {
            Some(effect) => effect,
            None => Ok(packages::judge(&name, call)?.unwrap_or_else(|| output(&name, call))),
        },
    }
}

/// Bash itself opens a connection for these file names.
pub fn check_redirection(file: &str) -> Result<(), Denial> {
    let device = ["/dev/tcp/", "/dev/udp/"]
        .into_iter()
        .find(|device| file.starts_with(device));
    device.map_or(Ok(()), |device| Err(Denial::Network(device)))
}

/// The name without directory or version. `$PIP` is taken to name `pip`.
fn program_name(program: &str) -> Result<String, Denial> {
    let file = program.rsplit('/').next().unwrap_or(program);
    let (name, is_known) = match file.strip_prefix(UNKNOWN) {
        Some(variable) => (
            variable,
            variable.starts_with(|c: char| c.is_ascii_alphabetic()),
        ),
        None => (file, true),
    };
    let is_pattern = name != "[" && name.contains(['*', '?', '[', '{']);
    if !is_known || is_pattern || name.contains(UNKNOWN) {
        return Err(Denial::Opaque);
    }
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    Ok(if name.is_empty() { file } else { name }.to_ascii_lowercase())
}

/// What a program prints, for the few that commonly supply a path or a script.
fn output(name: &str, call: &Call) -> Effect {
    let words = || {
        let words = call.arguments.iter().map(String::as_str);
        words
            .skip_while(|word| word.starts_with('-'))
            .collect::<Vec<_>>()
    };
    Effect::Prints(match (name, call.stdin) {
        ("echo", _) => decode_escapes(&words().join(" ")) + "\n",
        ("printf", _) => decode_escapes(&words().join(" ")).replace('%', &UNKNOWN.repeat(2)),
        ("cat", Some(stdin)) if words().is_empty() => stdin.to_owned(),
        ("which", _) => words().join("\n"),
        ("pwd", _) => call.directory.to_owned(),
        ("mktemp", _) => format!("/tmp/{UNKNOWN}"),
        _ => return Effect::unknown_output(),
    })
}
