use std::{
    fs,
    os::unix::fs::{FileTypeExt, PermissionsExt},
};

use outrider_gateway::Gateway;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::rig::*;

const GUARD: &str = "POST /outrider/guard HTTP/1.1\r\nhost: localhost\r\n";

#[tokio::test]
async fn a_chunk_arrives_while_the_provider_still_holds_the_next() {
    let (url, feed) = provider_fed_by_hand().await;
    let rig = Rig::new(&url).await;
    let mut response = rig.agent.ask(json!({})).await;

    for chunk in [message_start(500), "event: ping\ndata: {}\n\n".to_owned()] {
        feed.send(chunk.clone()).unwrap();
        assert_eq!(response.chunk().await.unwrap().unwrap(), chunk);
    }

    rig.gateway.close().await;
    assert_eq!(
        rig.budget.usage().input_tokens,
        500,
        "closing settles an open stream"
    );
    assert!(response.chunk().await.is_err());
}

#[tokio::test]
async fn a_long_path_is_bound_over_a_stale_file_for_any_user() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("deep".repeat(40));
    let socket = folder.join("gateway.sock");
    fs::create_dir(&folder).unwrap();
    fs::write(&socket, "stale").unwrap();

    let session = session(&willing_model().await.url(), &dollars(1.0));
    let _gateway = Gateway::serve(&socket, session).await.unwrap();

    let file = fs::metadata(&socket).unwrap();
    assert!(file.file_type().is_socket());
    assert_eq!(file.permissions().mode() & 0o777, 0o666);
}

#[tokio::test]
async fn local_routes_are_answered_and_never_forwarded() {
    let model = willing_model().await;
    let rig = Rig::new(&model.url()).await;

    let response = rig
        .agent
        .post("/outrider/guard")
        .body("ls")
        .send()
        .await
        .unwrap();

    assert_eq!(response.text().await.unwrap(), "ls");
    assert!(model.requests().is_empty());
}

#[tokio::test]
async fn an_oversized_body_is_refused_unread_on_every_route() {
    let rig = Rig::new(&willing_model().await.url()).await;
    for head in [
        GUARD.to_owned(),
        GUARD.replace("/outrider/guard", "/v1/messages"),
    ] {
        let request = format!("{head}content-length: {}\r\n\r\n", (32 << 20) + 1);
        assert_eq!(
            status_on(&mut rig.agent.send_raw(&request).await).await,
            413
        );
    }
}

#[tokio::test]
async fn deep_or_broken_json_is_refused() {
    let rig = Rig::new(&willing_model().await.url()).await;
    for (body, reason) in [
        ("[".repeat(100_000), "64 levels"),
        ("{} {}".to_owned(), "trailing"),
    ] {
        let response = rig
            .agent
            .post("/v1/messages")
            .body(body)
            .send()
            .await
            .unwrap();
        assert!(refusal(response, 400).await.contains(reason));
    }
}

#[tokio::test]
async fn connections_past_the_limit_wait_for_a_free_slot() {
    let rig = Rig::new(&willing_model().await.url()).await;
    let mut open = Vec::new();
    for _ in 0..32 {
        open.push(rig.agent.send_raw("").await);
    }
    let mut extra = rig.agent.send_raw(&format!("{GUARD}\r\n")).await;

    // Were it served, the extra connection would be answered before these later requests.
    for stream in &mut open {
        stream
            .write_all(format!("{GUARD}\r\n").as_bytes())
            .await
            .unwrap();
        assert_eq!(status_on(stream).await, 200);
    }
    assert!(extra.try_read(&mut [0]).is_err());

    open.pop();
    assert_eq!(status_on(&mut extra).await, 200);
}

#[tokio::test]
async fn dropping_the_gateway_ends_its_connections() {
    let rig = Rig::new(&willing_model().await.url()).await;
    let mut stream = rig.agent.send_raw(&format!("{GUARD}\r\n")).await;
    assert_eq!(status_on(&mut stream).await, 200);

    drop(rig.gateway);

    assert!(stream.read_to_end(&mut Vec::new()).await.is_ok());
}
