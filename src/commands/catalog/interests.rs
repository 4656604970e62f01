//! `interests`.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use outrider_licence::Hubs;
use outrider_proto::text::one_line;
use outrider_proto::v1::{
    CreateInterestRequest, InterestRequest, ListInterestsRequest, RefreshRequest,
    UpdateInterestRequest,
};
use outrider_proto::{BadInput, bad_input};
use tonic::Code;

use super::{Catalog, WEEK, profile, refresh};
use crate::args::{Global, InterestsCommand, NewInterest, OneInterest};
use crate::client::reply;
use crate::show;
use crate::submission::target;

pub async fn interests(command: InterestsCommand, global: &Global) -> Result<ExitCode> {
    let api = async || {
        Catalog::connect(global)
            .await
            .map(|catalog| catalog.interests)
    };
    let get = async |OneInterest { interest }| {
        reply(api().await?.get(InterestRequest { interest }).await)
    };
    let interest = match command {
        InterestsCommand::Create { context, new } => {
            let request = CreateInterestRequest {
                name: new
                    .name
                    .clone()
                    .map_or_else(|| ask("Name:", "--name"), Ok)?,
                context: expanded(context.map_or_else(|| ask("Context:", "--context"), Ok)?)
                    .await?,
                ..CreateInterestRequest::default()
            };
            return create(request, &new, global).await;
        }
        InterestsCommand::FromRepo { repo, timeout, new } => {
            return create(from_repo(&repo, timeout, &new).await?, &new, global).await;
        }
        InterestsCommand::List => {
            let all = reply(api().await?.list(ListInterestsRequest {}).await)?;
            if all.interests.is_empty() {
                show::note("There are no interests yet. Try `outrider interests from-repo .`");
            }
            show::either(global, &all, || show::interests::list(&all.interests))?;
            return Ok(ExitCode::SUCCESS);
        }
        InterestsCommand::Delete { which, yes } => {
            let found = get(which).await?;
            let name = one_line(&found.name, 200);
            let agrees = |answer: String| ["y", "yes"].contains(&answer.to_lowercase().as_str());
            let is_agreed = yes || agrees(ask(&format!("Delete `{name}`? [y/N]"), "--yes")?);
            anyhow::ensure!(is_agreed, "Nothing was deleted.");
            let deleted = reply(
                api()
                    .await?
                    .delete(InterestRequest { interest: found.id })
                    .await,
            )?;
            show::either(global, &deleted, || format!("Deleted `{name}`."))?;
            return Ok(ExitCode::SUCCESS);
        }
        InterestsCommand::Get(which) => get(which).await?,
        InterestsCommand::Toggle(which) => {
            let found = get(which).await?;
            let request = UpdateInterestRequest {
                interest: found.id,
                active: Some(!found.active),
                ..UpdateInterestRequest::default()
            };
            reply(api().await?.update(request).await)?
        }
        InterestsCommand::Update { which, changes } => {
            let request = UpdateInterestRequest {
                interest: which.interest,
                name: changes.name,
                context: match changes.context {
                    Some(context) => Some(expanded(context).await?),
                    None => None,
                },
                daily_count: changes.daily_count,
                active: (changes.activate || changes.deactivate).then_some(changes.activate),
            };
            reply(api().await?.update(request).await)?
        }
    };
    show::either(global, &interest, || show::interests::details(&interest))?;
    Ok(ExitCode::SUCCESS)
}

async fn from_repo(repo: &str, timeout: u32, new: &NewInterest) -> Result<CreateInterestRequest> {
    let target = target(Some(repo))?;
    let profile = profile::of_target(&target, Duration::from_secs(timeout.into())).await?;
    let repo = target.to_string();
    let own_name = repo.rsplit('/').next().unwrap_or_default();
    Ok(CreateInterestRequest {
        name: new.name.as_deref().unwrap_or(own_name).into(),
        context: profile.summary(),
        profile: Some(serde_json::to_string(&profile)?),
        repo: Some(repo),
        ..CreateInterestRequest::default()
    })
}

async fn create(
    mut request: CreateInterestRequest,
    new: &NewInterest,
    global: &Global,
) -> Result<ExitCode> {
    (request.daily_count, request.inactive) = (Some(new.daily_count), new.inactive);
    let mut catalog = Catalog::connect(global).await?;
    let interest = reply(catalog.interests.create(request).await)?;
    let mut code = ExitCode::SUCCESS;
    if !new.no_refresh {
        let refreshed = refresh_for_new_interest(&mut catalog, new.wait).await;
        code = refreshed.context("The interest was created, but its refresh failed")?;
    }
    show::either(global, &interest, || show::interests::details(&interest))?;
    Ok(code)
}

async fn refresh_for_new_interest(catalog: &mut Catalog, waits: bool) -> Result<ExitCode> {
    let request = RefreshRequest {
        days: WEEK,
        only_missing: true,
        lift_pause: false,
    };
    let task = match catalog.papers.refresh(request).await {
        Err(harvest_is_off) if harvest_is_off.code() == Code::FailedPrecondition => {
            return Ok(ExitCode::SUCCESS);
        }
        started => catalog.follow(reply(started)?, waits).await?,
    };
    show::note(&refresh::line(&task));
    Ok(refresh::exit_code(&task))
}

/// A context that is only a link is replaced by what the page says of itself.
async fn expanded(context: String) -> Result<String> {
    let link = context.trim();
    let is_link = ["http://", "https://", "github.com/", "huggingface.co/"]
        .iter()
        .any(|start| link.starts_with(start));
    if !is_link || link.contains(char::is_whitespace) {
        return Ok(context);
    }
    let described = async { Hubs::from_env()?.describe(link).await };
    Ok(described.await.map_err(|error| bad_input!("{error:#}"))?)
}

fn ask(question: &str, flag: &str) -> Result<String, BadInput> {
    write!(io::stderr(), "{question} ").ok();
    let mut answer = String::new();
    match io::stdin().read_line(&mut answer) {
        Ok(1..) => Ok(answer.trim().into()),
        _ => Err(bad_input!(
            "There is no answer on standard input. Give {flag}."
        )),
    }
}
