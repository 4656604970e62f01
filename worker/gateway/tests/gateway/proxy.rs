//! A machine that has proxy variables set.

use axum::{http::StatusCode, response::IntoResponse};
use serde_json::json;
use tokio::process::Command;

use crate::rig::{Rig, provider_answering, willing_model};

#[tokio::test]
async fn a_model_on_this_machine_answers() {
    let model = willing_model().await;
    let rig = Rig::new(model.url().as_ref()).await;
    assert!(rig.agent.answer(json!({})).await.contains("done"));
}

/// Runs the test above in a process of its own, as the variables are read once.
#[tokio::test]
async fn and_is_not_called_through_a_proxy() {
    let proxy = provider_answering(|| StatusCode::SERVICE_UNAVAILABLE.into_response()).await;
    let mut test = Command::new(std::env::current_exe().unwrap());
    test.args(["--exact", "proxy::a_model_on_this_machine_answers"]);
    let output = test.env_clear().env("http_proxy", proxy).output().await;
    let printed = String::from_utf8(output.unwrap().stdout).unwrap();
    assert!(printed.contains("ok. 1 passed"), "{printed}");
}
