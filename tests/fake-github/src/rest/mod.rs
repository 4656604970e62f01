//! The REST routes, and the two that lead to GraphQL.

mod apps;
mod call;
mod repos;
mod threads;

use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};

use crate::graphql;
use crate::refusal::Refusal;
use crate::world::Shared;

pub(crate) const ENTERPRISE_ROOT: &str = "/api/v3";

type Reply = Result<Response, Refusal>;

pub(crate) fn routes() -> Router<Shared> {
    let mut router = Router::new()
        .route("/graphql", post(query))
        .route("/api/graphql", post(query));
    for root in ["", ENTERPRISE_ROOT] {
        let mint = format!("{root}/app/installations/{{installation}}/access_tokens");
        router = router
            .route(&format!("{root}/user"), get(repos::own_profile))
            .route(&format!("{root}/users/{{login}}"), get(repos::profile))
            .route(&mint, post(apps::mint));
        for repo in ["/repos/{owner}/{name}", "/repositories/{id}"] {
            let path = |rest| format!("{root}{repo}{rest}");
            router = router
                .route(&path(""), get(repos::describe))
                .route(&path("/installation"), get(apps::installation))
                .route(
                    &path("/pulls"),
                    get(threads::list_pulls).post(threads::create_pull),
                )
                .route(
                    &path("/issues"),
                    get(threads::list_issues).post(threads::create_issue),
                )
                .route(&path("/issues/{number}"), get(threads::get_issue))
                .route(
                    &path("/issues/{number}/comments"),
                    get(threads::list_comments),
                )
                .route(&path("/issues/{number}/labels"), post(threads::add_labels));
        }
    }
    router
}

async fn query(call: call::Call, Json(request): Json<graphql::Request>) -> Reply {
    let world = call.world.lock();
    let caller = call.caller(&world)?;
    Ok(Json(graphql::answer(&world, &caller, &request)).into_response())
}
