use std::{sync::Arc, time::Duration};

use futures::future::join_all;
use outrider_gateway::Stop;
use outrider_scripted_model::{Reply, ScriptedModel};
use serde_json::json;
use tokio::sync::Notify;

use crate::rig::*;

#[tokio::test]
async fn streamed_and_whole_replies_are_charged_what_the_provider_counted() {
    let model = willing_model().await;
    let rig = Rig::new(&model.url()).await;
    let updates = rig.budget.subscribe();

    rig.agent.answer(json!({ "stream": true })).await;
    rig.agent.answer(json!({ "stream": false })).await;

    let usage = rig.budget.usage();
    assert_eq!(
        (usage.calls, usage.input_tokens, usage.output_tokens),
        (2, 2_000, 200)
    );
    assert_eq!(
        (rig.budget.cost_usd(), usage.estimated),
        (Some(0.04), false)
    );
    assert!(updates.has_changed().unwrap());
}

#[tokio::test]
async fn output_and_thinking_are_lowered_to_what_is_left() {
    let model = willing_model().await;
    let rig = Rig::serving(session(&model.url(), &dollars(0.5))).await;
    let thinking = json!({ "type": "enabled", "budget_tokens": 31_999 });

    rig.agent
        .answer(json!({ "max_tokens": 32_000, "thinking": thinking }))
        .await;

    let body = &model.requests()[0].body;
    assert!((4_900..5_000).contains(&body["max_tokens"].as_u64().unwrap()));
    assert_eq!(body["thinking"]["budget_tokens"], 2_048);
}

#[tokio::test]
async fn most_of_a_budget_is_spent_before_the_session_stops() {
    let model = willing_model().await;
    let rig = Rig::serving(session(&model.url(), &dollars(2.0))).await;

    let refused = loop {
        let response = rig.agent.ask(json!({ "max_tokens": 128_000 })).await;
        if !response.status().is_success() {
            break response;
        }
        response.bytes().await.unwrap();
    };

    assert!(refusal(refused, 403).await.contains("budget of $2"));
    assert_eq!(rig.gateway.stopped().await, Stop::BudgetExceeded);
    let usage = rig.budget.usage();
    assert!((1.75..=2.0).contains(&usage.cost_usd), "{usage:?}");
    assert_eq!(model.requests().len() as u64, usage.calls);
}

#[tokio::test]
async fn parallel_sessions_cannot_overspend_their_shared_budget() {
    let use_it_all = |request: &outrider_scripted_model::Request| {
        Reply::text("done").usage(100, request.body["max_tokens"].as_u64().unwrap())
    };
    let (model, budget) = (
        ScriptedModel::start(use_it_all).await.unwrap(),
        dollars(2.0),
    );
    let rigs = join_all((0..3).map(|_| Rig::serving(session(&model.url(), &budget)))).await;

    join_all(
        rigs.iter()
            .cycle()
            .take(24)
            .map(|rig| rig.agent.answer(json!({}))),
    )
    .await;

    let usage = budget.usage();
    assert!((1.75..=2.0).contains(&usage.cost_usd), "{usage:?}");
}

#[tokio::test]
async fn prompts_that_beat_the_estimate_overspend_by_at_most_four_calls() {
    let model = ScriptedModel::start(|_| {
        Reply::text("done")
            .usage(1_000_000, 1)
            .after(Duration::from_millis(100))
    });
    let model = model.await.unwrap();
    let rig = Rig::serving(session(&model.url(), &dollars(5.0))).await;

    join_all((0..30).map(|_| rig.agent.answer(json!({ "max_tokens": 1 })))).await;

    assert!((1..=4).contains(&rig.budget.usage().calls));
    assert_eq!(rig.gateway.close().await.stop, Some(Stop::BudgetExceeded));
}

#[tokio::test]
async fn calls_that_only_have_to_wait_their_turn_all_succeed() {
    let model = willing_model().await;
    let rig = Rig::serving(session(&model.url(), &dollars(1.0))).await;

    join_all((0..8).map(|_| rig.agent.answer(json!({ "max_tokens": 128_000 })))).await;

    assert_eq!(rig.budget.usage().calls, 8);
    assert_eq!(rig.gateway.close().await.stop, None);
}

#[tokio::test]
async fn hanging_up_mid_stream_is_charged() {
    let (url, feed) = provider_fed_by_hand().await;
    let rig = Rig::new(&url).await;
    feed.send(message_start(500)).unwrap();
    let mut response = rig.agent.ask(json!({})).await;
    response.chunk().await.unwrap();

    drop(response);

    let mut updates = rig.budget.subscribe();
    let usage = updates
        .wait_for(|usage| usage.calls == 1)
        .await
        .unwrap()
        .clone();
    assert!(usage.estimated && usage.input_tokens == 500);
}

#[tokio::test]
async fn closing_settles_a_call_that_was_never_answered() {
    let asked = Arc::new(Notify::new());
    let arrival = asked.clone();
    let model = ScriptedModel::start(move |_| {
        arrival.notify_one();
        Reply::text("late").held_until(std::future::pending::<()>())
    });
    let model = model.await.unwrap();
    let rig = Rig::new(&model.url()).await;
    let call = rig
        .agent
        .post("/v1/messages")
        .json(&request(json!({ "stream": false })));
    let call = tokio::spawn(call.send());
    asked.notified().await;

    rig.gateway.close().await;

    let usage = rig.budget.usage();
    assert!(usage.estimated && usage.input_tokens > 0 && usage.output_tokens == 4_000);
    assert!(call.await.unwrap().is_err());
}
