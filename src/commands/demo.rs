//! `demo`: a whole run in which everything is real but the model.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use outrider_proto::Target;
use outrider_proto::credentials::Credentials;
use outrider_proto::inputs::{BRIEF, GivenInputs, Inputs};
use outrider_scripted_model::{Reply, Request, ScriptedModel};
use serde_json::json;

use crate::args::Global;
use crate::client::Server;
use crate::local::{Home, Stack};
use crate::show;
use crate::submission::Submission;

macro_rules! bundled {
    ($folder:literal: $($path:literal),*) => { &[$(($path, include_str!(concat!("../../demo/", $folder, "/", $path)))),*] };
}

const REPOSITORY: &[(&str, &str)] =
    bundled!("repo": "README.md", "wordcount.py", "test_wordcount.py");
const BRIEF_TEXT: &str = include_str!("../../demo/brief.md");
const CHANGE: &str = include_str!("../../demo/change.patch");
/// Long enough for a person to see each action go by.
const THINKING: Duration = Duration::from_millis(250);

pub async fn demo(global: &Global) -> Result<ExitCode> {
    show::note(
        "This is a scripted demo: the model's replies are fixed, no key is used and nothing is spent.\n\
         The queue, the container, Claude Code, the gates and git are real.\n",
    );
    let home = Home::open()?;
    let path = bundled_repository(&home)?;
    let model = ScriptedModel::start(|request| script(request).after(THINKING)).await?;
    let mut credentials = Credentials::default();
    credentials.set("ANTHROPIC_API_KEY", "no-key-is-needed-here");
    credentials.set("ANTHROPIC_BASE_URL", model.url().as_ref());
    let given = [
        ("mode", "brief"),
        (BRIEF, BRIEF_TEXT),
        ("model", "scripted-demo"),
    ];
    let given: GivenInputs = given
        .map(|(name, value)| (name.into(), value.into()))
        .into();
    let submission = Submission {
        target: Target::Local { path },
        inputs: Inputs::parse(&given)?,
        given,
        credentials,
    };

    let run = super::run::submit_and_follow(&Server::Local(Stack::new(home)), submission).await?;
    let code = super::run::report(&run, global)?;
    if run.branch.is_some() {
        show::note(&format!(
            "\nThat was scripted. `outrider runs diff {}` prints its change. For a real run, set ANTHROPIC_API_KEY and try:\n  \
             outrider run --repo PATH --brief 'The change that you want'",
            run.run_id
        ));
    }
    Ok(code)
}

fn script(request: &Request) -> Reply {
    if request.has_tool("StructuredOutput") {
        return match request.turn() {
            0 => Reply::tool(
                "StructuredOutput",
                json!({
                    "call_site": "wordcount.py::main",
                    "is_orphan": false,
                    "delivered": ["A `--skip-common` flag that leaves out common English words.", "A test that goes through `main`."],
                    "scoped_out": [],
                    "honest_summary": "This review is scripted, like the change. `main` passes the new flag to `count_words`, which drops the words in `COMMON_WORDS`.",
                }),
            ),
            _ => Reply::text("Reviewed."),
        };
    }
    let prompt = request.prompt();
    let canary = prompt
        .rsplit("Canary: ")
        .next()
        .and_then(|rest| rest.get(..16))
        .unwrap_or_default();
    match request.turn() {
        0 => Reply::write("/workspace/.remyx-recommendation/SPEC_ACK.txt", canary),
        1 => Reply::tool("Read", json!({"file_path": "/workspace/wordcount.py"})),
        2 => Reply::write("/tmp/change.patch", CHANGE),
        3 => Reply::bash("git apply /tmp/change.patch && python -m unittest"),
        4 => Reply::write(
            "/workspace/.remyx-recommendation/PR_TITLE.txt",
            "Add --skip-common to leave out common words",
        ),
        _ => Reply::text("Added --skip-common to main, with a test."),
    }
}

/// Made once, so that the branches of earlier demos stay.
fn bundled_repository(home: &Home) -> Result<PathBuf> {
    let path = home.path().join("results/demo");
    if !path.exists() {
        let fresh = tempfile::tempdir_in(home.path().join("results"))?;
        REPOSITORY
            .iter()
            .try_for_each(|(name, text)| fs::write(fresh.path().join(name), text))?;
        commit_all(fresh.path())?;
        // If another demo got there first, its copy will do.
        fs::rename(fresh.path(), &path).ok();
    }
    Ok(path)
}

fn commit_all(dir: &Path) -> Result<()> {
    let identity = [
        "-c",
        "user.name=Outrider",
        "-c",
        "user.email=outrider@noreply.invalid",
    ];
    for step in [
        &["init", "--initial-branch=main"][..],
        &["add", "."],
        &["commit", "--message=Count words"],
    ] {
        let output = outrider_git::command(&dir.join(".git"))
            .current_dir(dir)
            .args(identity)
            .args(step)
            .output()?;
        ensure!(
            output.status.success(),
            "git cannot make the demo's repository: {}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
    Ok(())
}
