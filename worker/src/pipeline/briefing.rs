//! Gathers what the implementing agent is told about the repository, without a model.

use outrider_github::Activity;
use outrider_orientation::{Extras, Repository, clean_notes, untrusted};

use super::Run;
use super::install::Installed;
use super::prepare::Base;
use super::subject::Subject;
use crate::blocking;
use crate::bundle::{Bundle, Surroundings};
use crate::halt::Halt;
use crate::text::render;

/// Writes a fresh bundle, and returns the prompt that opens a conversation.
pub async fn hand_out(
    run: &Run<'_>,
    base: &Base,
    subject: &Subject,
    installed: &Installed,
) -> Result<String, Halt> {
    let git_dir = run.workspace.checkout().git_dir().to_owned();
    let (dir, commit, tree) = (git_dir.clone(), base.start.clone(), base.start_tree.clone());
    let (repository, commands, activity) = tokio::join!(
        blocking(move || outrider_orientation::gather(&dir, &commit)),
        blocking(move || outrider_checks::commands(&git_dir, &tree)),
        activity(run),
    );
    // These are aids, and never fail a run.
    let repository = repository.unwrap_or_else(|error| {
        run.claim.note(&format!("No orientation: {error}."));
        Repository::default()
    });
    let commands = commands.unwrap_or_default().into_iter();
    let extras = Extras {
        topic: subject
            .paper()
            .map_or(run.inputs.lead_content.clone(), |paper| {
                format!("{}\n{}", paper.title, paper.r#abstract)
            }),
        commands: commands.map(|(_, command)| command).collect(),
        merged_pulls: activity.merged_pulls,
        discussions: activity.discussions,
    };
    let clean = |text: &str| run.claim.without_secret_lines(text);
    let surroundings = Surroundings {
        orientation: clean(&outrider_orientation::render(&repository, &extras)),
        tools: clean(&tools(run, &repository)),
        installs: installed.installs.clone(),
    };
    let bundle = Bundle::new(&run.inputs, subject, &run.canary, surroundings);
    bundle.write(&run.workspace.bundle())?;
    Ok(bundle.prompt)
}

async fn activity(run: &Run<'_>) -> Activity {
    let Some(repo) = run.remote.hosted() else {
        return Activity::default();
    };
    let activity = repo.activity().await;
    for problem in &activity.problems {
        tracing::info!(problem, "the orientation lacks some of GitHub's history");
    }
    activity
}

/// The operator's notes, else the repository's, else ours on code search.
fn tools(run: &Run<'_>, repository: &Repository) -> String {
    match environment_notes(run, repository.environment_notes()) {
        Some(notes) => notes,
        None if run.inputs.enable_cocoindex => render("code-search.md", &()),
        None => String::new(),
    }
}

pub fn environment_notes(run: &Run<'_>, of_repository: Option<String>) -> Option<String> {
    let given = run.inputs.environment_notes.as_deref();
    let notes = given.and_then(clean_notes).or(of_repository)?;
    Some(untrusted::wrap(&notes, "ENVIRONMENTS.md"))
}
