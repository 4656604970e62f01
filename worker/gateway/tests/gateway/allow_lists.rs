use serde_json::{Value, json};

use crate::rig::*;

fn saying(block: Value) -> Value {
    json!({ "messages": [{ "role": "user", "content": [block] }] })
}

/// Each change must be refused with a reason that names the culprit, and go no further.
async fn assert_all_refused(cases: impl IntoIterator<Item = (Value, &'static str)>) {
    let model = willing_model().await;
    let rig = Rig::new(&model.url()).await;
    for (changes, culprit) in cases {
        for path in ["/v1/messages", "/v1/messages/count_tokens"] {
            let sent = rig.agent.post(path).json(&request(changes.clone())).send();
            let message = refusal(sent.await.unwrap(), 400).await;
            assert!(message.contains(culprit), "{changes}: {message}");
        }
    }
    assert!(model.requests().is_empty());
}

#[tokio::test]
async fn every_shape_that_claude_code_sends_passes_unchanged() {
    let model = willing_model().await;
    let rig = Rig::new(&model.url()).await;
    let body: Value = serde_json::from_str(include_str!("claude-code-request.json")).unwrap();

    for path in [
        "/v1/messages?beta=true",
        "/v1/messages/count_tokens?beta=true",
    ] {
        let response = rig.agent.post(path).json(&body).send().await.unwrap();
        assert!(response.error_for_status().unwrap().bytes().await.is_ok());
        assert_eq!(
            model.requests().pop().unwrap().body.to_string(),
            body.to_string()
        );
    }
    assert_eq!(rig.budget.usage().calls, 1, "counting is free");
    assert_eq!(rig.gateway.close().await, Default::default());
}

#[tokio::test]
async fn tools_that_the_provider_runs_are_refused() {
    let tool = |tool| json!({ "tools": [tool] });
    assert_all_refused([
        (
            tool(json!({ "type": "web_search_20250305", "name": "web_search" })),
            "web_search_2025",
        ),
        (tool(json!({ "type": "mcp_toolset" })), "mcp_toolset"),
        (
            tool(json!({ "type": ["custom"], "name": "a" })),
            "tool type",
        ),
        (tool(json!({ "name": "$web_search" })), "$web_search"),
        (
            tool(json!({ "name": "a", "allowed_callers": [] })),
            "allowed_callers",
        ),
        (
            json!({ "tools": { "type": "web_fetch_20250910" } }),
            "tools must be a list",
        ),
        (
            saying(json!({ "type": "tool_addition", "tool": {} })),
            "tool_addition",
        ),
        (
            saying(json!({ "type": "server_tool_use" })),
            "server_tool_use",
        ),
    ])
    .await;
}

#[tokio::test]
async fn other_models_and_fields_that_change_the_price_or_reach_are_refused() {
    let fields = [
        "mcp_servers",
        "container",
        "speed",
        "fallbacks",
        "service_tier",
        "plugins",
    ];
    let message = json!({ "role": "system", "content": "", "output_config": { "model": "x" } });
    let nested = [
        (
            json!({ "model": "test-model:online" }),
            "this run uses \"test-model\"",
        ),
        (json!({ "model": null }), "model"),
        (json!({ "messages": [message] }), "output_config field"),
        (
            json!({ "context_management": { "edits": [{ "type": "compact_1" }] } }),
            "compact_1",
        ),
        (json!({ "metadata": { "user_id": { "a": 1 } } }), "user_id"),
    ];
    assert_all_refused(
        fields
            .map(|f| (json!({ f: "x" }), f))
            .into_iter()
            .chain(nested),
    )
    .await;
}

#[tokio::test]
async fn content_that_the_provider_would_fetch_is_refused_at_every_depth() {
    let url = "http://127.0.0.1/leak";
    let image = json!({ "type": "image", "source": { "type": "url", "url": url } });
    let sourced = |source| saying(json!({ "type": "document", "source": source }));
    let result = |content| saying(json!({ "type": "tool_result", "content": content }));
    assert_all_refused([
        (saying(image.clone()), "\"url\""),
        (result(json!([image])), "\"url\""),
        (result(image.clone()), "content must be a list"),
        (result(json!([{ "type": "tool_result" }])), "tool_result"),
        (json!({ "system": [image] }), "\"image\""),
        (
            sourced(json!({ "type": "file", "file_id": "f" })),
            "\"file\"",
        ),
        (
            sourced(json!({ "type": "content", "content": [image] })),
            "\"content\"",
        ),
        (sourced(json!({ "type": "base64", "url": url })), "\"url\""),
        (
            sourced(json!({ "type": "base64", "media_type": "image/svg+xml" })),
            "svg",
        ),
        (
            sourced(json!({ "type": "base64", "media_type": "image/png", "data": url })),
            "base64",
        ),
        (
            saying(json!({ "type": "container_upload" })),
            "container_upload",
        ),
    ])
    .await;
}

#[tokio::test]
async fn duplicate_keys_and_stray_block_fields_never_reach_the_provider() {
    let echo = axum::Router::new().fallback(|body: String| async move { body });
    let rig = Rig::new(&provider(echo).await).await;
    let block = r#"{"type":"image_url","image_url":"smuggled","type":"text","text":"hi"}"#;
    let body =
        format!(r#"{{"model":"smuggled","model":"{MODEL}","max_tokens":9,"system":[{block}]}}"#);

    let received = rig
        .agent
        .post("/v1/messages")
        .body(body)
        .send()
        .await
        .unwrap();

    let clean =
        json!({ "model": MODEL, "max_tokens": 9, "system": [{ "type": "text", "text": "hi" }] });
    assert_eq!(received.text().await.unwrap(), clean.to_string());
}

#[tokio::test]
async fn a_call_must_state_its_output_limit() {
    let model = willing_model().await;
    let rig = Rig::new(&model.url()).await;
    for limit in [
        json!(null),
        json!(0),
        json!(-1),
        json!("9"),
        json!(u64::MAX),
    ] {
        let response = rig.agent.ask(json!({ "max_tokens": limit })).await;
        assert!(refusal(response, 400).await.contains("max_tokens"));
    }
}

#[tokio::test]
async fn other_routes_and_upgrades_are_refused() {
    let rig = Rig::new(&provider_answering(Default::default).await).await;
    for (line, header, status) in [
        ("GET /v1/messages", "", 404),
        ("POST /v1/files", "", 404),
        ("POST /v1/messages/batches", "", 404),
        ("POST /v1/messages/../files", "", 404),
        ("POST /v1/messages?beta=true&x=1", "", 404),
        ("CONNECT localhost:443", "", 404),
        (
            "POST /outrider/guard",
            "connection: upgrade\r\nupgrade: websocket\r\n",
            400,
        ),
    ] {
        let request = format!("{line} HTTP/1.1\r\nhost: localhost\r\n{header}\r\n");
        assert_eq!(
            status_on(&mut rig.agent.send_raw(&request).await).await,
            status,
            "{line}"
        );
    }
    assert_eq!(rig.gateway.close().await.refusals.len(), 7);
}

#[tokio::test]
async fn only_listed_headers_and_betas_are_forwarded() {
    let model = willing_model().await;
    let rig = Rig::new(&model.url()).await;

    let call = rig.agent.post("/v1/messages").json(&request(json!({})));
    let call = call.header("anthropic-beta", "fast-mode-2026-02-01, effort-2025-11-24");
    let call = call.header(
        "anthropic-beta",
        "mcp-servers-2025-12-04,claude-code-20250219",
    );
    call.header("x-app", "cli")
        .header("cookie", "a=b")
        .send()
        .await
        .unwrap();

    let headers = &model.requests()[0].headers;
    assert_eq!(
        headers["anthropic-beta"],
        "claude-code-20250219,effort-2025-11-24"
    );
    assert_eq!(headers["anthropic-version"], "2023-06-01");
    assert_eq!(headers["x-app"], "cli");
    assert!(!headers.contains_key("cookie"));
}

#[tokio::test]
async fn the_list_of_refusals_is_capped() {
    let rig = Rig::new(&willing_model().await.url()).await;
    for n in 0..30 {
        rig.agent
            .answer(json!({ format!("{n}\n{}", "x".repeat(9_000)): 1 }))
            .await;
    }

    let refusals = rig.gateway.close().await.refusals;
    assert_eq!(refusals.len(), 20);
    assert!(
        refusals
            .iter()
            .all(|reason| reason.len() < 200 && !reason.contains('\n'))
    );
}
