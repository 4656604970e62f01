//! Repositories and accounts.

use axum::Json;
use axum::response::IntoResponse;
use serde_json::json;

use super::Reply;
use super::call::Call;
use crate::access::Caller;
use crate::refusal::Refusal;
use crate::{ACTIONS_LOGIN, APP_LOGIN, USER_LOGIN};

const ACCOUNT_IDS: [(&str, u64); 3] = [(USER_LOGIN, 101), (APP_LOGIN, 102), (ACTIONS_LOGIN, 103)];

pub(super) async fn describe(call: Call) -> Reply {
    let mut world = call.world.lock();
    let (caller, repo) = call.enter(&mut world)?;
    // These are a user's rights; an installation token gets `false` for each.
    let is_user = matches!(caller, Caller::User);
    let described = json!({
        "id": repo.id,
        "owner": {"login": repo.owner},
        "name": repo.name,
        "full_name": repo.full_name(),
        "private": true,
        "default_branch": repo.default_branch,
        "html_url": call.html_url(repo),
        "clone_url": format!("{}.git", call.html_url(repo)),
        "archived": repo.settings.archived,
        "has_issues": repo.settings.has_issues,
        "has_pull_requests": repo.settings.has_pull_requests,
        "permissions": {"admin": false, "pull": is_user, "push": is_user && repo.settings.can_push},
    });
    Ok(Json(described).into_response())
}

pub(super) async fn own_profile(call: Call) -> Reply {
    match call.caller(&call.world.lock())? {
        Caller::User => account(USER_LOGIN),
        Caller::Actions | Caller::App(_) => Err(Refusal::not_accessible()),
    }
}

pub(super) async fn profile(call: Call) -> Reply {
    call.caller(&call.world.lock())?;
    account(&call.param::<String>("login")?)
}

fn account(login: &str) -> Reply {
    let known = ACCOUNT_IDS.into_iter().find(|&(known, _)| known == login);
    let (login, id) = known.ok_or_else(Refusal::not_found)?;
    Ok(Json(json!({"id": id, "login": login, "name": null})).into_response())
}
