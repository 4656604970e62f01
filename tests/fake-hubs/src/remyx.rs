//! The Remyx engine's routes that Outrider uses.

use std::collections::HashMap;

use axum::Json;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::{FakeHubs, LoggedRequest, refusal};

/// The one key that the engine accepts.
pub const REMYX_KEY: &str = "dummy-remyx-key";

#[derive(Default)]
pub(crate) struct Engine {
    interests: HashMap<String, Interest>,
    assets: Vec<Value>,
}

#[derive(Default)]
struct Interest {
    fields: Value,
    pool: Vec<Value>,
    after_refresh: Vec<Value>,
}

/// A recommendation as the engine sends it. Set more fields by indexing.
pub fn envelope(arxiv_id: &str, title: &str, r#abstract: &str, relevance: f64) -> Value {
    json!({
        "recommendation_id": format!("recommendation-{arxiv_id}"),
        "source_type": "arxiv_paper",
        "resource_id": arxiv_id,
        "title": title,
        "url": format!("https://arxiv.org/abs/{arxiv_id}"),
        "relevance_score": relevance,
        "reasoning": null,
        "suggested_experiment": null,
        "resource": { "arxiv_id": arxiv_id, "abstract": r#abstract },
    })
}

impl FakeHubs {
    pub fn add_interest(&self, id: &str, name: &str, context: &str) {
        let fields = json!({ "name": name, "context": context, "experiment_history": "" });
        self.change_interest(id, |interest| interest.fields = fields);
    }

    pub fn recommend(&self, interest_id: &str, envelope: Value) {
        self.change_interest(interest_id, |interest| interest.pool.push(envelope));
    }

    /// The recommendation joins the pool once a refresh is asked for.
    pub fn recommend_after_refresh(&self, interest_id: &str, envelope: Value) {
        self.change_interest(interest_id, |interest| {
            interest.after_refresh.push(envelope)
        });
    }

    /// Adds to the catalog. A search finds the assets that hold any word of its query.
    pub fn add_asset(&self, asset: Value) {
        self.world().engine.assets.push(asset);
    }

    fn change_interest(&self, id: &str, change: impl FnOnce(&mut Interest)) {
        change(self.world().engine.interests.entry(id.into()).or_default());
    }
}

impl Engine {
    pub fn answer(&mut self, route: &str, request: &LoggedRequest) -> Response {
        if request.authorization != Some(format!("Bearer {REMYX_KEY}")) {
            return refusal(401, "Invalid API key");
        }
        match self.route(route, request) {
            Some(reply) => Json(reply).into_response(),
            None => refusal(404, "Not Found"),
        }
    }

    fn route(&mut self, route: &str, request: &LoggedRequest) -> Option<Value> {
        let (query, body) = (&request.query, &request.body);
        let segments: Vec<_> = route.split('/').skip(1).collect();
        match (request.method.as_str(), &segments[..]) {
            ("GET", ["research-interests", id]) => Some(self.interests.get(*id)?.fields.clone()),
            ("GET", ["papers", "recommended"]) => {
                let (id, limit) = (query.get("interest_id")?, query.get("limit")?.parse().ok()?);
                let papers: Vec<_> = self.interests.get(id)?.pool.iter().take(limit).collect();
                let period = query.get("period");
                Some(
                    json!({ "papers": papers, "count": papers.len(), "period": period, "interest_id": id }),
                )
            }
            ("POST", ["papers", "recommended", "refresh"]) => {
                let id = body["interest_id"].as_str()?;
                let interest = self.interests.get_mut(id)?;
                interest.pool.append(&mut interest.after_refresh);
                Some(
                    json!({ "tasks": [{ "task_id": "1", "interest_id": id, "status": "pending" }] }),
                )
            }
            ("POST", ["search", "assets"]) => {
                let (words, limit) = (
                    body["query"].as_str()?.to_lowercase(),
                    body["max_results"].as_u64()?,
                );
                let hits = self.assets.iter().filter(|asset| {
                    let text = asset.to_string().to_lowercase();
                    words.split_whitespace().any(|word| text.contains(word))
                });
                Some(json!({ "assets": hits.take(limit as usize).collect::<Vec<_>>() }))
            }
            ("GET", ["search", "assets", id @ ..]) => self
                .assets
                .iter()
                .find(|asset| asset["arxiv_id"] == id.join("/"))
                .cloned(),
            _ => None,
        }
    }
}
