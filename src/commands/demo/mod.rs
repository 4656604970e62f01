//! `demo`: two whole runs in which everything is real but the model and arXiv.

mod script;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use outrider_paper::Paper;
use outrider_proto::Target;
use outrider_proto::credentials::Credentials;
use outrider_proto::inputs::{BRIEF, GivenInputs, Inputs};
use outrider_proto::v1::Run;
use outrider_scripted_arxiv::ScriptedArxiv;
use outrider_scripted_model::ScriptedModel;

use self::script::Script;
use crate::args::Global;
use crate::client::Server;
use crate::local::{Home, Stack};
use crate::show;
use crate::submission::Submission;

macro_rules! bundled {
    ($folder:literal: $($path:literal),*) => { &[$(($path, include_str!(concat!("../../../demo/", $folder, "/", $path)))),*] };
}

const REPOSITORY: &[(&str, &str)] =
    bundled!("repo": "README.md", "wordcount.py", "test_wordcount.py");
const BRIEF_TEXT: &str = include_str!("../../../demo/brief.md");
const PAPERS: &str = include_str!("../../../demo/paper/papers.json");
const FULL_TEXT: &str = include_str!("../../../demo/paper/full-text.html");
/// Long enough for a person to see each action go by.
const THINKING: Duration = Duration::from_millis(250);

pub async fn demo(global: &Global) -> Result<ExitCode> {
    show::note(
        "This is a scripted demo: the model's replies are fixed, no key is used and nothing is spent.\n\
         The queue, the container, Claude Code, the gates and git are real.\n\n\
         First, a change from a brief.\n",
    );
    let home = Home::open()?;
    let repo = bundled_repository(&home)?;
    let server = Server::Local(Stack::new(home.clone()));
    let given = [("mode", "brief"), (BRIEF, BRIEF_TEXT)];
    let brief = play(&server, &repo, &given, &script::OF_BRIEF).await?;
    if brief.branch.is_none() {
        return super::run::report(&brief, global);
    }
    show::note(&format!(
        "\n{}\n\nNow a paper. The harvest and the ranking are real, and arXiv is a stand-in with three made-up papers.\n",
        console::strip_ansi_codes(&show::run::outcome(&brief))
    ));
    let paper = paper_run(&home, &repo).await?;
    let code = super::run::report(&paper, global)?;
    if paper.branch.is_some() {
        show::note(
            "\nThat was scripted. For a real run, set ANTHROPIC_API_KEY and try one of:\n  \
             outrider run --repo PATH --brief 'The change that you want'\n  \
             outrider run --repo PATH",
        );
    }
    Ok(code)
}

/// On a stack of its own, so that the made-up papers stay out of the user's store.
async fn paper_run(home: &Home, repo: &Path) -> Result<Run> {
    let arxiv = ScriptedArxiv::start().await?;
    for paper in serde_json::from_str::<Vec<Paper>>(PAPERS)? {
        let published = Some(ScriptedArxiv::today());
        arxiv.add(Paper { published, ..paper });
    }
    arxiv.put_file("/html/9912.00001", "text/html", FULL_TEXT);
    let settings = [
        ("OUTRIDER_ARXIV_OAI_URL", arxiv.oai_url()),
        ("OUTRIDER_ARXIV_URL", arxiv.url()),
        ("OUTRIDER_HUGGING_FACE_URL", arxiv.url()),
        ("OUTRIDER_GITHUB_COM_API_URL", arxiv.url()),
        ("OUTRIDER_ARXIV_INTERVAL_MS", "5".into()),
        ("OUTRIDER_ARXIV_CATEGORIES", "cs.LG".into()),
        ("OUTRIDER_TIER_FLOORS", String::new()),
    ];
    let aside = || Stack::aside(home, settings.to_vec());
    let _only_demo = aside()?.clear().await?;
    let run = play(&Server::Local(aside()?), repo, &[], &script::OF_PAPER).await;
    aside()?.stop().await?;
    run
}

async fn play(
    server: &Server,
    repo: &Path,
    given: &[(&str, &str)],
    script: &'static Script,
) -> Result<Run> {
    let model = ScriptedModel::start(|request| script.reply(request).after(THINKING)).await?;
    let mut credentials = Credentials::default();
    credentials.set("ANTHROPIC_API_KEY", "no-key-is-needed-here");
    credentials.set("ANTHROPIC_BASE_URL", model.url().as_ref());
    let given = given.iter().chain(&[("model", "scripted-demo")]);
    let given: GivenInputs = given
        .map(|&(name, value)| (name.into(), value.into()))
        .collect();
    let submission = Submission {
        target: Target::Local { path: repo.into() },
        inputs: Inputs::parse(&given)?,
        given,
        credentials,
    };
    super::run::submit_and_follow(server, submission).await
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
