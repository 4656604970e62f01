//! The routes that take the App's JWT.

use axum::Json;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::Reply;
use super::call::Call;
use crate::APP_LOGIN;
use crate::access::{InstallationToken, Level, Permissions, grants, long_token};
use crate::app_key::APP_ID;
use crate::refusal::Refusal;
use crate::repository::Repository;

pub(super) async fn installation(call: Call) -> Reply {
    call.require_jwt()?;
    let mut world = call.world.lock();
    let owner = call
        .repo(&mut world, |repo| repo.settings.app_installed)?
        .owner
        .clone();
    let installation = json!({
        "id": world.access.installation_id(&owner),
        "app_id": APP_ID,
        "app_slug": APP_LOGIN.trim_end_matches("[bot]"),
        "account": {"login": owner},
        "permissions": world.access.app_permissions,
    });
    Ok(Json(installation).into_response())
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Scope {
    repositories: Vec<String>,
    repository_ids: Vec<u64>,
    permissions: Option<Permissions>,
}

pub(super) async fn mint(call: Call, scope: Option<Json<Scope>>) -> Reply {
    call.require_jwt()?;
    let Json(scope) = scope.unwrap_or_default();
    let mut world = call.world.lock();
    let owner = world.access.installation_owner(call.param("installation")?);
    let owner = owner.ok_or_else(Refusal::not_found)?;

    let repos = world.repos.iter();
    let installed: Vec<_> = repos
        .filter(|repo| repo.owner == owner && repo.settings.app_installed)
        .collect();
    let ids = scope.resolve(&installed).ok_or_else(|| {
        Refusal::new(
            422,
            "There is at least one repository that does not exist or is not accessible",
        )
    })?;

    let granted = &world.access.app_permissions;
    let permissions = scope.permissions.unwrap_or_else(|| granted.clone());
    let is_granted = |(name, level): (&String, &String)| {
        grants(
            granted,
            name,
            if level == "read" {
                Level::Read
            } else {
                Level::Write
            },
        )
    };
    if !permissions.iter().all(is_granted) {
        let message = "The permissions requested are not granted to this installation.";
        return Err(Refusal::new(422, message));
    }

    let minted = InstallationToken {
        token: long_token(),
        owner,
        repository_ids: (!ids.is_empty()).then_some(ids),
        permissions,
        expires_at: Timestamp::now() + world.access.token_lifetime,
    };
    let answer = json!({
        "token": minted.token,
        "expires_at": format!("{:.0}", minted.expires_at),
        "permissions": minted.permissions,
    });
    world.access.minted.push(minted);
    Ok((StatusCode::CREATED, Json(answer)).into_response())
}

impl Scope {
    /// The IDs of the repositories asked for; `None` if one is not among `installed`.
    fn resolve(&self, installed: &[&Repository]) -> Option<Vec<u64>> {
        let by_name = self.repositories.iter().map(|name| {
            installed
                .iter()
                .find(|repo| repo.name.eq_ignore_ascii_case(name))
        });
        let by_id = self
            .repository_ids
            .iter()
            .map(|&id| installed.iter().find(|repo| repo.id == id));
        by_name.chain(by_id).map(|repo| Some(repo?.id)).collect()
    }
}
