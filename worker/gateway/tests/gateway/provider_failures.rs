use axum::{http::StatusCode, response::IntoResponse};
use outrider_gateway::{ProviderErrorKind::*, Stop, Usage};
use outrider_scripted_model::{Reply, ScriptedModel};
use serde_json::json;

use crate::rig::*;

#[tokio::test]
async fn errors_are_classified_and_free_and_hopeless_ones_stop_the_session() {
    for (status, message, kind, stop) in [
        (401, "invalid key", BadKey, Some(Stop::BadKey)),
        (402, "pay up", NoCredit, Some(Stop::NoCredit)),
        (
            400,
            "Your credit balance is too low",
            NoCredit,
            Some(Stop::NoCredit),
        ),
        (429, "Insufficient balance", NoCredit, Some(Stop::NoCredit)),
        (400, "prompt is too long", Rejected, None),
        (403, "not for you", Rejected, None),
        (429, "slow down", RateLimited, None),
        (529, "overloaded", Unavailable, None),
    ] {
        let model = ScriptedModel::start(move |_| Reply::error(status, "error", message));
        let model = model.await.unwrap();
        let rig = Rig::new(&model.url()).await;

        let response = rig.agent.ask(json!({})).await;

        if matches!(kind, RateLimited | Unavailable) {
            assert_eq!(response.status(), status);
            assert!(!response.headers().contains_key("x-should-retry"));
        } else {
            assert_eq!(refusal(response, status).await, message);
        }
        if let Some(stop) = stop {
            assert_eq!(rig.gateway.stopped().await, stop);
        }
        let closed = rig.gateway.close().await;
        let error = closed.last_provider_error.unwrap();
        assert_eq!(
            (error.kind, error.status, &*error.message),
            (kind, status, message)
        );
        assert_eq!((closed.stop, rig.budget.usage()), (stop, Usage::default()));
    }
}

#[tokio::test]
async fn a_later_success_clears_the_error() {
    let model = ScriptedModel::start(|request| match request.body["system"].as_str() {
        Some(_) => Reply::error(529, "overloaded_error", "busy"),
        None => Reply::text("done"),
    });
    let model = model.await.unwrap();
    let rig = Rig::new(&model.url()).await;

    assert!(
        rig.agent
            .answer(json!({ "system": "fail" }))
            .await
            .contains("busy")
    );
    rig.agent.answer(json!({})).await;

    assert_eq!(rig.gateway.close().await.last_provider_error, None);
}

#[tokio::test]
async fn the_providers_retry_advice_is_passed_on() {
    let busy = || (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "7")]).into_response();
    let rig = Rig::new(&provider_answering(busy).await).await;

    assert_eq!(rig.agent.ask(json!({})).await.headers()["retry-after"], "7");
}

#[tokio::test]
async fn a_provider_that_cannot_count_tokens_has_not_failed() {
    let rig = Rig::new(&provider_answering(|| StatusCode::NOT_FOUND.into_response()).await).await;

    let call = rig
        .agent
        .post("/v1/messages/count_tokens")
        .json(&request(json!({})));

    assert_eq!(call.send().await.unwrap().status(), 404);
    assert_eq!(rig.gateway.close().await.last_provider_error, None);
}

#[tokio::test]
async fn an_unreachable_provider_is_free() {
    // Bound but not listening, so the port is ours and refuses connections.
    let port = tokio::net::TcpSocket::new_v4().unwrap();
    port.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let rig = Rig::new(&format!("http://{}", port.local_addr().unwrap())).await;

    assert_eq!(rig.agent.ask(json!({})).await.status(), 502);

    assert_eq!(
        rig.gateway.close().await.last_provider_error.unwrap().kind,
        Unavailable
    );
    assert_eq!(rig.budget.usage(), Usage::default());
}

#[tokio::test]
async fn an_error_event_before_any_output_is_free() {
    let (url, feed) = provider_fed_by_hand().await;
    let rig = Rig::new(&url).await;
    let error =
        json!({ "type": "error", "error": { "type": "overloaded_error", "message": "busy" } });
    let stream = format!("{}event: error\ndata: {error}\n\n", message_start(500));
    feed.send(stream.clone()).unwrap();

    assert_eq!(rig.agent.answer(json!({})).await, stream);

    assert_eq!(
        rig.gateway
            .close()
            .await
            .last_provider_error
            .unwrap()
            .status,
        529
    );
    assert_eq!(rig.budget.usage(), Usage::default());
}

#[tokio::test]
async fn an_error_sent_with_status_200_is_still_an_error() {
    let limited = || r#"{"error":{"type":"rate_limit_error","message":"wait"}}"#.into_response();
    let rig = Rig::new(&provider_answering(limited).await).await;

    assert_eq!(
        rig.agent.ask(json!({ "stream": false })).await.status(),
        429
    );

    assert_eq!(rig.budget.usage(), Usage::default());
}

#[tokio::test]
async fn a_stream_that_breaks_after_output_is_charged_an_estimate() {
    let endings: [fn(Reply) -> Reply; 2] = [Reply::cut_short, |reply| {
        reply.failing_mid_stream("api_error", "oops")
    }];
    for ending in endings {
        let script = move |_: &_| ending(Reply::text("x".repeat(3_000)).usage(500, 1));
        let model = ScriptedModel::start(script).await.unwrap();
        let rig = Rig::new(&model.url()).await;

        rig.agent.answer(json!({})).await;

        let usage = rig.budget.usage();
        assert!(usage.estimated && usage.input_tokens == 500 && usage.output_tokens >= 1_000);
        assert_eq!(
            rig.gateway.close().await.last_provider_error.unwrap().kind,
            Unavailable
        );
    }
}

#[tokio::test]
async fn an_endless_line_or_reply_is_cut_off() {
    let (streaming, feed) = provider_fed_by_hand().await;
    feed.send("x".repeat(5 << 20)).unwrap();
    let whole = provider_answering(|| "x".repeat(5 << 20).into_response()).await;
    for url in [streaming, whole] {
        let rig = Rig::new(&url).await;

        assert!(rig.agent.answer(json!({})).await.len() < 200);

        let error = rig.gateway.close().await.last_provider_error.unwrap();
        assert!(error.message.contains("more than 4 MB"), "{error}");
    }
}
