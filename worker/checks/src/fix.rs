//! Lets the repository's formatters and fixers tidy the change, and nothing else.

use std::collections::HashSet;

use outrider_gates::{Change, ChangedFile};

use crate::session::Session;
use crate::{Error, GitError, Runner, Subject, blocking, plan, settings};

/// The head tree after the fixers, if they changed it. It differs only in files that the change
/// wrote, and never in one that they would also have changed at the base.
pub async fn fix<R: Runner>(
    subject: Subject<'_>,
    runner: &R,
) -> Result<Option<String>, Error<R::Error>> {
    let changed = changes(subject, subject.base.into(), subject.head.into()).await?;
    let writes_code =
        |(file, edit): &(String, ChangedFile)| edit.new.is_some() && plan::is_source(file);
    if !changed.iter().any(writes_code) {
        return Ok(None);
    }
    let (diff, (steps, old_settings)) = subject
        .read(|diff| {
            let mut restored = settings::restored(diff)?;
            // No fixer takes its settings from Python code, and it may need fixing itself.
            restored.retain(|(file, _)| !file.ends_with(b".py"));
            Ok((plan::fixers(diff), diff.head.with(&restored)?))
        })
        .await?;
    if steps.is_empty() {
        return Ok(None);
    }
    let session = Session {
        runner,
        diff: &diff,
        time: subject.time,
        preparations: Vec::new(),
    };
    let Some(after) = session
        .edit("formatting the change", &old_settings, &steps)
        .await?
    else {
        return Ok(None);
    };
    let targets: HashSet<_> = steps
        .iter()
        .flat_map(|it| &it.targets)
        .map(|it| &*it.file)
        .collect();
    let mut fixed = changes(subject, old_settings, after).await?;
    fixed.retain(|(file, edit)| {
        // A settings file was fixed in the base's version, which is not the change's.
        targets.contains(&**file)
            && edit.old.as_ref() == diff.head.entry(file)
            && edit.old.as_ref().map(|old| old.mode) == edit.new.as_ref().map(|new| new.mode)
    });

    let files: HashSet<_> = fixed.iter().map(|(file, _)| file.clone()).collect();
    let on_fixed = steps
        .iter()
        .filter_map(|step| step.only(|it| files.contains(&it.file)));
    let at_base: Vec<_> = on_fixed.filter_map(|step| step.at_base(&diff)).collect();
    if !at_base.is_empty() {
        let label = "seeing which files the base had formatted";
        let untidy = match session.edit(label, &diff.base.id, &at_base).await? {
            Some(after) => changes(subject, diff.base.id.clone(), after).await?,
            None => return Ok(None),
        };
        let untidy: HashSet<_> = untidy.into_iter().map(|(file, _)| file).collect();
        fixed.retain(|(file, _)| !untidy.contains(diff.origin(file)));
    }
    if fixed.is_empty() {
        return Ok(None);
    }
    let edits: Vec<_> = fixed
        .into_iter()
        .map(|(_, edit)| (edit.path, edit.new))
        .collect();
    Ok(Some(blocking(move || diff.head.with(&edits)).await?))
}

async fn changes(
    subject: Subject<'_>,
    before: String,
    after: String,
) -> Result<Vec<(String, ChangedFile)>, GitError> {
    let git_dir = subject.git_dir.to_owned();
    let files = blocking(move || Ok(Change::read(&git_dir, &before, &after)?.files())).await?;
    Ok(files
        .iter()
        .map(|file| (file.path.to_string(), file.clone()))
        .collect())
}
