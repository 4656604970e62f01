//! Package managers.

use super::options::{Leading, find_in, is_in};
use super::{Call, Effect};
use crate::{Denial, UNKNOWN};

/// Programs that do little else than fetch or install.
const INSTALLERS: &str =
    "add-apt-repository bunx cpan cpanm easy_install ensurepip pip-sync pipx pnpx uvx";

struct Manager {
    names: &'static str,
    /// Subcommands that install, or fetch in order to. `pip:install` has two words.
    installs: &'static str,
    /// Subcommands that run the command which follows them.
    runs: &'static str,
}

const MANAGERS: &[Manager] = &[
    manager("pip", "download install uninstall wheel", ""),
    manager(
        "uv",
        "add lock remove sync pip:compile pip:install pip:sync pip:uninstall python:install \
         self:update tool:install tool:run tool:upgrade",
        "run",
    ),
    manager(
        "poetry pdm pipenv pixi rye",
        "add install lock remove sync update self:add",
        "run",
    ),
    manager(
        "conda mamba micromamba",
        "create install remove update upgrade env:create env:update",
        "run",
    ),
    manager(
        "npm",
        "add ci cit clean-install create exec i in ins inst install install-test it rm uninstall \
         up update upgrade x audit:fix",
        "",
    ),
    manager(
        "bun pnpm yarn",
        "a add create dlx fetch i install remove up update upgrade x global:add",
        "exec",
    ),
    manager("corepack", "install prepare up use", ""),
    manager("deno", "add install", ""),
    manager("cargo", "add binstall fetch install update vendor", ""),
    manager(
        "rustup",
        "install update component:add target:add toolchain:install",
        "",
    ),
    manager("go", "get install mod:download", ""),
    manager("bundle bundler gem", "add i install update", "exec"),
    manager("composer", "install require update", ""),
    manager(
        "apk apt apt-get aptitude brew dnf microdnf snap yum zypper",
        "add build-dep dist-upgrade download full-upgrade in install reinstall update upgrade",
        "",
    ),
    manager(
        "asdf mise nvm playwright pyenv setup.py",
        "develop install",
        "",
    ),
];

/// Options known to take no value. After any other, a word may be its value or the subcommand.
const SWITCHES: &str =
    "-g -q -qq -s -v -vv -y --frozen --locked --offline --quiet --silent --verbose --yes";

const RUN_OPTIONS: &str = "-n -p -w --cwd --directory --env-file --extra --group --name --package \
    --prefix --project --python --with --with-editable --with-requirements";

const fn manager(names: &'static str, installs: &'static str, runs: &'static str) -> Manager {
    Manager {
        names,
        installs,
        runs,
    }
}

/// `None` if the call installs nothing and runs no further command.
pub fn judge(name: &str, call: &Call) -> Result<Option<Effect>, Denial> {
    let arguments = call.arguments;
    let first = arguments.first().map_or("", String::as_str);
    match name {
        "npx" if is_in("--no --no-install", first) => {
            Ok(Some(Effect::runs(Leading::read(arguments, "").rest)))
        }
        "npx" => Err(Denial::Npx),
        "yarn" if arguments.iter().all(|word| is_install_option(word)) => {
            Err(Denial::PackageInstall("yarn"))
        }
        "dpkg" | "rpm" if Leading::read(arguments, "").has("-i -U --install") => {
            Err(Denial::PackageInstall("a system package"))
        }
        "pacman" if first.starts_with("-S") => Err(Denial::PackageInstall("pacman")),
        "py" | "pypy" | "python" => Ok(python(arguments)),
        _ => match (find_in(INSTALLERS, name), find_manager(name)) {
            (Some(installer), _) => Err(Denial::PackageInstall(installer)),
            (_, Some((name, manager))) => manager.judge(name, arguments),
            // Any variable may hold the path of an interpreter.
            _ if call.program.contains(UNKNOWN) => Ok(python(arguments)),
            _ => Ok(None),
        },
    }
}

/// Yarn installs when it is given options alone.
fn is_install_option(word: &str) -> bool {
    word.starts_with('-') && !is_in("-h -v --help --version", word)
}

fn find_manager(name: &str) -> Option<(&'static str, &'static Manager)> {
    MANAGERS
        .iter()
        .find_map(|manager| Some((find_in(manager.names, name)?, manager)))
}

/// `python -m pip …` and `python setup.py …` are judged as `pip …` and `setup.py …`.
fn python(arguments: &[String]) -> Option<Effect> {
    // The module is read as the first operand, which ends the interpreter's own options.
    let attached = arguments.iter().map(|word| match word.strip_prefix("-m") {
        Some(module) if !module.is_empty() => module.to_owned(),
        _ => word.clone(),
    });
    let arguments: Vec<_> = attached.collect();
    let command = Leading::read(&arguments, "-c -W -X").rest;
    let name = command.first()?.rsplit('/').next()?;
    (is_in(INSTALLERS, name) || find_manager(name).is_some()).then(|| Effect::runs(command))
}

impl Manager {
    fn judge(&self, name: &'static str, arguments: &[String]) -> Result<Option<Effect>, Denial> {
        for (subcommand, rest) in subcommands(arguments) {
            let mut pairs = subcommands(rest).map(|(second, _)| format!("{subcommand}:{second}"));
            let is_group = self.installs.contains(&format!("{subcommand}:"));
            if is_in(self.installs, subcommand)
                || (is_group && pairs.any(|pair| is_in(self.installs, &pair)))
            {
                return Err(Denial::PackageInstall(name));
            }
            if is_in(self.runs, subcommand) {
                let leading = Leading::read(rest, RUN_OPTIONS);
                if leading.has("-w --with --with-editable --with-requirements") {
                    return Err(Denial::PackageInstall(name));
                }
                return Ok(Some(Effect::runs(leading.rest)));
            }
        }
        Ok(None)
    }
}

/// The first few words that may be the subcommand, each with the arguments after it.
fn subcommands(arguments: &[String]) -> impl Iterator<Item = (&str, &[String])> {
    const MAX_CANDIDATES: usize = 16;
    let mut may_be_value = false;
    let mut is_settled = false;
    let candidates = arguments.iter().enumerate().filter(move |(_, word)| {
        let is_option = word.starts_with(['-', '+']);
        let is_candidate = !is_option && !is_settled;
        is_settled |= is_candidate && !may_be_value;
        may_be_value = word.starts_with('-') && !word.contains('=') && !is_in(SWITCHES, word);
        is_candidate
    });
    candidates
        .take(MAX_CANDIDATES)
        .map(|(index, word)| (word.as_str(), &arguments[index + 1..]))
}
