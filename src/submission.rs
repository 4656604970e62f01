//! What the user typed, as a run to submit.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use outrider_proto::credentials::Credentials;
use outrider_proto::inputs::{
    BRIEF, ENVIRONMENT_NOTES, GivenInputs, Inputs, MAX_BRIEF_BYTES, Mode, Value,
};
use outrider_proto::text::{one_line, read_file};
use outrider_proto::{BadInput, Target, bad_input};

use crate::args::RunArgs;
use crate::show;

/// Anything shorter could be an ordinary word.
const MIN_KEY_BYTES: usize = 12;

pub struct Submission {
    pub target: Target,
    pub given: GivenInputs,
    pub inputs: Inputs,
    pub credentials: Credentials,
}

impl Submission {
    pub fn from_args(args: RunArgs) -> Result<Self, BadInput> {
        let mut given = args.inputs.0;
        if let Some(file) = &args.lead_content_file {
            given.insert(BRIEF.into(), brief_in(file)?);
        }
        if let Some(brief) = &args.brief {
            let mode = given
                .insert("mode".into(), "brief".into())
                .filter(|mode| !mode.trim().is_empty());
            if mode.is_some_and(|mode| Mode::parse(mode.trim()) != Ok(Mode::Brief)) {
                return Err(bad_input!("--brief means --mode brief. Leave out --mode."));
            }
            given.insert(BRIEF.into(), brief_text(brief)?);
        }
        if !given.contains_key(ENVIRONMENT_NOTES) {
            given.extend(notes_in_this_folder().map(|notes| (ENVIRONMENT_NOTES.into(), notes)));
        }
        let inputs = Inputs::parse(&given)?;
        let mut credentials = Credentials::from_env()?;
        if let Some(argument) = &args.github_token {
            let file = argument.strip_prefix('@').ok_or_else(|| {
                bad_input!("Other users can read a command's arguments. Give --github-token @FILE, or set GITHUB_TOKEN.")
            })?;
            credentials.set_from_file("OUTRIDER_GITHUB_TOKEN", &expand_home(file))?;
        }
        // Once submitted it would be stored, and the scheduler does not know these values.
        let is_in_brief =
            |key: String| key.len() >= MIN_KEY_BYTES && inputs.lead_content.contains(&key);
        if credentials.secrets().any(is_in_brief) {
            return Err(bad_input!(
                "One of your keys is in the brief. Take it out and run again."
            ));
        }
        Ok(Self {
            target: target(args.repo.as_deref())?,
            given,
            inputs,
            credentials,
        })
    }
}

fn brief_text(argument: &str) -> Result<String, BadInput> {
    match argument.strip_prefix('@') {
        Some("-") => brief_in(Path::new("/dev/stdin")),
        Some(file) => brief_in(&expand_home(file)),
        None if Path::new(argument).is_file() => Err(bad_input!(
            "The brief is only the name of a file. To read that file, give --brief @{argument}."
        )),
        None => Ok(argument.into()),
    }
}

fn brief_in(file: &Path) -> Result<String, BadInput> {
    // Room for a file in UTF-16. The text itself is checked with the other inputs.
    read_file(file, 2 * MAX_BRIEF_BYTES as u64 + 2).map_err(|error| {
        bad_input!(
            "The brief cannot be read from {}: {error}. Give the path of a UTF-8 text file of up to {MAX_BRIEF_BYTES} bytes.",
            one_line(&file.to_string_lossy(), 200)
        )
    })
}

/// A symlink is passed over: this folder may be a stranger's checkout, and the text goes to a model.
fn notes_in_this_folder() -> Option<String> {
    let names = ["ENVIRONMENTS.md", "ENVIRONMENT.md"].map(Path::new);
    let mut files = names
        .into_iter()
        .filter(|file| file.symlink_metadata().is_ok_and(|found| found.is_file()));
    files.find_map(|file| {
        let notes = outrider_orientation::clean_notes(&read_file(file, 1 << 20).ok()?)?;
        show::note(&format!("The agent gets the notes in {}.", file.display()));
        Some(notes)
    })
}

/// A shell leaves the `~` in `@~/brief.md` alone.
fn expand_home(path: &str) -> PathBuf {
    path.strip_prefix("~/")
        .and_then(|rest| Some(std::env::home_dir()?.join(rest)))
        .unwrap_or_else(|| path.into())
}

pub fn target(repo: Option<&str>) -> Result<Target, BadInput> {
    let Some(repo) = repo else {
        let origin = ask_git(Path::new("."), &["remote", "get-url", "origin"])
            .map_err(|_| bad_input!("This folder has no git remote `origin`. Give --repo OWNER/NAME, or --repo . for a local branch."))?;
        return origin.parse();
    };
    let path = expand_home(repo);
    let is_path = repo.starts_with(['/', '.', '~'])
        || path.join(".git").exists()
        || path.join("HEAD").is_file();
    if is_path {
        Ok(Target::Local {
            path: repository_at(&path)?,
        })
    } else {
        repo.parse()
    }
}

fn repository_at(dir: &Path) -> Result<PathBuf, BadInput> {
    ask_git(dir, &["rev-parse", "--show-toplevel"])
        .map(PathBuf::from)
        .or_else(|_| git_dir_of(dir))
}

pub fn git_dir_of(dir: &Path) -> Result<PathBuf, BadInput> {
    ask_git(dir, &["rev-parse", "--absolute-git-dir"])
        .map(PathBuf::from)
        .map_err(|said| {
            bad_input!(
                "{} is not a git repository that you can use ({said}). Check --repo.",
                dir.display()
            )
        })
}

/// Runs with the user's own settings, so that git decides whether they trust the repository.
fn ask_git(dir: &Path, question: &[&str]) -> Result<String, String> {
    let mut git = Command::new("git");
    git.arg("-C")
        .arg(dir)
        .args(question)
        .env_remove("GIT_DIR")
        .env_remove("GIT_WORK_TREE")
        .stdin(Stdio::null());
    let output = git
        .output()
        .map_err(|error| format!("git cannot be started: {error}"))?;
    if output.status.success() {
        Ok(String::from_utf8_lossy(&output.stdout)
            .trim_end_matches('\n')
            .into())
    } else {
        Err(one_line(&String::from_utf8_lossy(&output.stderr), 400))
    }
}
