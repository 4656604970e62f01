use axum::{
    Router,
    http::{StatusCode, Uri},
    response::{IntoResponse, Redirect},
};
use outrider_gateway::{AuthStyle, Gateway, ProviderErrorKind};
use serde_json::json;

use crate::rig::*;

/// An error that quotes the key with its slashes escaped, as some JSON writers do.
fn error_quoting_the_key() -> String {
    let error = json!({ "type": "authentication_error", "message": format!("bad {}", key()) });
    json!({ "type": "error", "error": error })
        .to_string()
        .replace('/', "\\/")
}

#[tokio::test]
async fn the_real_key_replaces_the_agents() {
    for (auth, used, value, unused) in [
        (AuthStyle::ApiKeyHeader, "x-api-key", key(), "authorization"),
        (
            AuthStyle::Bearer,
            "authorization",
            format!("Bearer {}", key()),
            "x-api-key",
        ),
    ] {
        let model = willing_model().await;
        let mut session = session(&model.url(), &dollars(100.0));
        session.upstream.auth = auth;
        let rig = Rig::serving(session).await;

        let call = rig.agent.post("/v1/messages").json(&request(json!({})));
        call.header("x-api-key", "dummy")
            .bearer_auth("dummy")
            .send()
            .await
            .unwrap();

        let headers = &model.requests()[0].headers;
        assert_eq!(headers.get_all(used).iter().collect::<Vec<_>>(), [&value]);
        assert!(!headers.contains_key(unused));
    }
}

#[tokio::test]
async fn a_key_echoed_in_a_body_or_header_never_reaches_the_agent() {
    let answers: [fn() -> _; 3] = [
        || (StatusCode::UNAUTHORIZED, error_quoting_the_key()).into_response(),
        || (StatusCode::BAD_GATEWAY, format!("<p>{}</p>", key())).into_response(),
        || ([("request-id", key()), ("set-cookie", "a=b".into())], key()).into_response(),
    ];
    for answer in answers {
        let rig = Rig::new(&provider_answering(answer).await).await;

        let response = rig.agent.ask(json!({})).await;

        let headers = format!("{:?}", response.headers());
        let body = response.text().await.unwrap();
        assert!(body.contains("[redacted]"), "{body}");
        assert!(!headers.contains("set-cookie"));
        assert!(!format!("{headers}{body}{:?}", rig.gateway.close().await).contains(&key()));
    }
}

#[tokio::test]
async fn a_key_echoed_in_a_stream_is_redacted_even_when_split_or_escaped() {
    let (url, feed) = provider_fed_by_hand().await;
    let rig = Rig::new(&url).await;
    let key = key();
    let (first_half, second_half) = key.split_at(8);

    feed.send(format!(": hello\n: {first_half}")).unwrap();
    let mut response = rig.agent.ask(json!({})).await;
    assert_eq!(response.chunk().await.unwrap().unwrap(), ": hello\n");
    feed.send(format!(
        "{second_half}\nevent: error\ndata: {}\n\n",
        error_quoting_the_key()
    ))
    .unwrap();

    let error = json!({ "type": "authentication_error", "message": "bad [redacted]" });
    let event = json!({ "type": "error", "error": error });
    let expected = format!(": [redacted]\nevent: error\ndata: {event}\n\n");
    assert_eq!(response.text().await.unwrap(), expected);
}

#[tokio::test]
async fn the_key_does_not_follow_a_redirect() {
    let elsewhere = willing_model().await;
    let target = format!("{}/v1/messages", elsewhere.url());
    let redirect = move || async move { Redirect::temporary(&target) };
    let rig = Rig::new(&provider(Router::new().fallback(redirect)).await).await;

    assert!(
        refusal(rig.agent.ask(json!({})).await, 502)
            .await
            .contains("redirect")
    );

    assert!(elsewhere.requests().is_empty());
    let error = rig.gateway.close().await.last_provider_error.unwrap();
    assert_eq!(
        (error.kind, error.status),
        (ProviderErrorKind::Rejected, 307)
    );
}

#[tokio::test]
async fn calls_go_under_the_path_of_the_base_url() {
    let url = provider(Router::new().fallback(|uri: Uri| async move { uri.to_string() })).await;
    let rig = Rig::new(&format!("{url}/api/anthropic/")).await;

    let call = rig
        .agent
        .post("/v1/messages?beta=true")
        .json(&request(json!({})));

    let seen = call.send().await.unwrap().text().await.unwrap();
    assert_eq!(seen, "/api/anthropic/v1/messages?beta=true");
}

#[tokio::test]
async fn a_key_that_cannot_be_a_header_is_reported_without_showing_it() {
    let folder = tempfile::tempdir().unwrap();
    let mut session = session(&willing_model().await.url(), &dollars(1.0));
    session.upstream.key = format!("{}\n", key()).into();

    let error = Gateway::serve(&folder.path().join("s"), session)
        .await
        .err()
        .unwrap();

    assert!(error.to_string().contains("copy it again") && !error.to_string().contains(&key()));
}
