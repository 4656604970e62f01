//! The account of how a run looked for its paper.

use outrider_proto::store::Content;
use serde_json::json;

use super::pool::Pool;
use super::select::Selection;
use crate::halt::Halt;
use crate::pipeline::Run;
use crate::text::render;

const ARTIFACT: &str = "discovery.md";

pub fn pointer(run: &Run<'_>) -> String {
    format!(
        "`outrider runs artifact {} {ARTIFACT}` has the details.",
        run.claim.run
    )
}

pub async fn keep(run: &Run<'_>, pool: &Pool, selection: Option<&Selection>) -> Result<(), Halt> {
    let rules: Vec<_> = pool
        .dropped
        .iter()
        .map(|one| one.rule.to_string())
        .collect();
    let facts = json!({"pool": pool, "rules": rules, "selection": selection});
    let text = render("discovery.md", &facts) + "\n";
    run.claim
        .keep(ARTIFACT, Content::Bytes(text.as_bytes()))
        .await
}
