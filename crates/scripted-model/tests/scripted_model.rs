use std::sync::Arc;

use outrider_scripted_model::{Reply, ScriptedModel};
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

async fn post(url: String, body: Value) -> reqwest::Result<reqwest::Response> {
    #[expect(deprecated, reason = "ring is the workspace's one TLS provider")]
    rustls::crypto::ring::default_provider()
        .install_default()
        .ok();
    let client = reqwest::Client::builder().no_proxy().build()?;
    client.post(url).json(&body).send().await
}

async fn ask(model: &ScriptedModel, body: Value) -> reqwest::Response {
    let url = format!("{}/v1/messages?beta=true", model.url());
    post(url, body).await.unwrap()
}

async fn events(model: &ScriptedModel) -> Vec<Value> {
    let response = ask(model, json!({ "stream": true })).await;
    let text = response.text().await.unwrap();
    let data = text.lines().filter_map(|line| line.strip_prefix("data: "));
    data.map(|json| serde_json::from_str(json).unwrap())
        .collect()
}

#[tokio::test]
async fn a_script_reads_the_conversation() {
    let script = |request: &outrider_scripted_model::Request| {
        Reply::text(format!("turn {}", request.turn()))
    };
    let model = ScriptedModel::start(script).await.unwrap();
    let text = |text| json!({ "type": "text", "text": text });
    let body = json!({
        "tools": [{ "name": "Bash" }],
        "messages": [
            { "role": "user", "content": [text("one"), text("two")] },
            { "role": "system", "content": "not from the user" },
            { "role": "assistant", "content": "ok" },
            { "role": "user", "content": [
                { "type": "tool_result", "content": "plain" },
                { "type": "tool_result", "content": [text("in a block")] },
                text("later"),
            ] },
        ],
    });

    let answer: Value = ask(&model, body).await.json().await.unwrap();

    assert_eq!(answer["content"], json!([text("turn 1")]));
    let request = &model.requests()[0];
    assert_eq!(request.path, "/v1/messages");
    assert_eq!(request.prompt(), "one\ntwo");
    assert_eq!(request.tool_results(), ["plain", "in a block"]);
    assert!(request.has_tool("Bash") && !request.has_tool("Write"));
}

#[tokio::test]
async fn a_tool_call_is_streamed_with_its_usage_and_a_fresh_id() {
    let model = ScriptedModel::start(|_| Reply::bash("ls").usage(7, 3))
        .await
        .unwrap();

    let (first, second) = (events(&model).await, events(&model).await);

    assert_eq!(first[0]["message"]["usage"]["input_tokens"], 7);
    assert_eq!(first[1]["content_block"]["name"], "Bash");
    assert_eq!(first[2]["delta"]["partial_json"], r#"{"command":"ls"}"#);
    assert_eq!(first[4]["delta"]["stop_reason"], "tool_use");
    assert_eq!(first[4]["usage"]["output_tokens"], 3);
    assert_eq!(first[5]["type"], "message_stop");
    assert_ne!(
        first[1]["content_block"]["id"],
        second[1]["content_block"]["id"]
    );
}

#[tokio::test]
async fn failures_are_played() {
    let refusing = ScriptedModel::start(|_| Reply::error(529, "overloaded_error", "busy"));
    assert_eq!(ask(&refusing.await.unwrap(), json!({})).await.status(), 529);

    let cut = ScriptedModel::start(|_| Reply::text("hi").cut_short())
        .await
        .unwrap();
    assert_eq!(
        events(&cut).await.last().unwrap()["type"],
        "content_block_delta"
    );
    assert!(ask(&cut, json!({})).await.json::<Value>().await.is_err());

    let failing = ScriptedModel::start(|_| Reply::text("hi").failing_mid_stream("api_error", "no"));
    let events = events(&failing.await.unwrap()).await;
    assert_eq!(events.last().unwrap()["error"]["type"], "api_error");
}

#[tokio::test]
async fn a_held_reply_waits_for_its_release_and_a_drop_ends_it() {
    for (released, status) in [(true, 200), (false, 503)] {
        let (release, asked) = (CancellationToken::new(), Arc::new(Notify::new()));
        let (token, arrival) = (release.clone(), asked.clone());
        let model = ScriptedModel::start(move |_| {
            arrival.notify_one();
            Reply::text("hi").held_until(token.clone().cancelled_owned())
        });
        let model = model.await.unwrap();

        let call = tokio::spawn(post(format!("{}/v1/messages", model.url()), json!({})));
        asked.notified().await;
        if released {
            release.cancel();
        } else {
            drop(model);
        }

        assert_eq!(call.await.unwrap().unwrap().status(), status);
    }
}

#[tokio::test]
async fn tokens_are_counted_without_the_script() {
    let model = ScriptedModel::start(|_| Reply::error(500, "api_error", "no"))
        .await
        .unwrap();
    let url = format!("{}/v1/messages/count_tokens", model.url());

    let response = post(url, json!({ "system": "x".repeat(400) }))
        .await
        .unwrap();

    assert_eq!(response.json::<Value>().await.unwrap()["input_tokens"], 103);
}
