//! What the worker's gateway adds to the first byte of a streamed reply.
//!
//! The model keeps a real run's agent waiting while the benchmark calls that run's socket.

use std::time::Duration;

use outrider_scripted_model::{Reply, ScriptedModel};
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::repos::source_file;
use crate::rig::{REPO, Rig, finish, until};
use crate::stack::{published, run_folders, script, settle, submission};
use crate::table::{Samples, Table, Target, Unit};

const SIZES: [usize; 3] = [10_000, 100_000, 1_000_000];
/// The scripted model keeps every request, so the calls are spread over several models and runs.
const SESSIONS: usize = 5;
const CALLS_PER_SESSION: usize = 100;
/// Lets the worker record a call's spend before the next, as it can between an agent's calls.
const PAUSE: Duration = Duration::from_millis(5);
const CALLER: &str = "benchmark";
const ANSWER: &str = "Measured.";
const MS: Unit = Unit {
    name: "ms",
    decimals: 2,
};

#[derive(Default)]
struct FirstBytes {
    through_gateway: Samples,
    direct: Samples,
}

pub async fn measure(rig: &Rig, table: &mut Table) {
    #[expect(deprecated, reason = "ring is the workspace's one TLS provider")]
    rustls::crypto::ring::default_provider()
        .install_default()
        .ok();
    let mut times = SIZES.map(|_| FirstBytes::default());
    for _ in 0..SESSIONS {
        session(rig, &mut times).await;
    }
    for (size, times) in SIZES.iter().zip(times) {
        for (name, percent) in [("median", 50), ("p99", 99)] {
            table.row(
                &format!("First byte: {} KB body, {name}", size / 1000),
                times.through_gateway.percentile(percent),
                times.direct.percentile(percent),
                MS,
                Target::AddedUnder(2.0),
            );
        }
    }
}

async fn session(rig: &Rig, times: &mut [FirstBytes]) {
    let measured = CancellationToken::new();
    let model = model_holding_agents_until(measured.clone()).await;
    let mut run = submission(rig, "run", REPO);
    let run = run.env("ANTHROPIC_BASE_URL", model.url()).spawn().unwrap();
    until(|| !model.requests().is_empty()).await;
    let agents_call = model.requests().remove(0).body;

    let socket = run_folders(rig)[0].join("sessions/draft/door/gateway.sock");
    let gateway = Client::builder().unix_socket(socket).build().unwrap();
    let direct = Client::builder().no_proxy().build().unwrap();
    for (size, times) in SIZES.into_iter().zip(times) {
        let body = conversation(&agents_call, size);
        let [gateway, direct] = [&gateway, &direct].map(|client| {
            let url = format!("{}/v1/messages?beta=true", model.url());
            client.post(url).json(&body)
        });
        // The first call of each opens its connections.
        call(&gateway, &mut Samples::default()).await;
        call(&direct, &mut Samples::default()).await;
        for _ in 0..CALLS_PER_SESSION {
            call(&gateway, &mut times.through_gateway).await;
            call(&direct, &mut times.direct).await;
        }
    }
    measured.cancel();
    published(rig, REPO, &finish(run).await);
    settle(rig).await;
}

async fn model_holding_agents_until(release: CancellationToken) -> ScriptedModel {
    let script = script();
    let model = ScriptedModel::start(move |request| {
        if request.body["metadata"]["user_id"] == CALLER {
            return Reply::text(ANSWER).usage(1, 1);
        }
        let released = release.clone().cancelled_owned();
        script.reply(request).held_until(released)
    });
    model.await.unwrap()
}

async fn call(request: &RequestBuilder, first_bytes: &mut Samples) {
    tokio::time::sleep(PAUSE).await;
    let request = request.try_clone().unwrap();
    let first_chunk = async {
        let mut reply = request.send().await.unwrap();
        let first = reply.chunk().await.unwrap().unwrap();
        (first, reply)
    };
    let (first, reply) = first_bytes.time(first_chunk).await;
    let events = [first, reply.bytes().await.unwrap()].concat();
    crate::assert_has!(String::from_utf8_lossy(&events), ANSWER, "message_stop");
}

/// Claude Code's own request with only its `Read` tool, and files read until it has `size` bytes.
fn conversation(agents_call: &Value, size: usize) -> Value {
    let mut body = agents_call.clone();
    body["metadata"]["user_id"] = CALLER.into();
    body["system"] = "You are a coding agent.".into();
    body["messages"] = json!([{"role": "user", "content": "Read the code."}]);
    let tools = body["tools"].as_array_mut().unwrap();
    tools.retain(|tool| tool["name"] == "Read");

    let mut bytes = body.to_string().len();
    let messages = body["messages"].as_array_mut().unwrap();
    while bytes < size {
        for message in reading_a_file(messages.len()) {
            bytes += message.to_string().len();
            messages.push(message);
        }
    }
    body
}

fn reading_a_file(number: usize) -> [Value; 2] {
    let id = format!("toolu_{number:024}");
    let listing: String = (1..)
        .zip(source_file(number).lines())
        .map(|(line, code)| format!("{line}\t{code}\n"))
        .collect();
    let input = json!({"file_path": format!("/workspace/src/unit_{number}.py")});
    [
        json!({"role": "assistant", "content": [
            {"type": "thinking", "thinking": "", "signature": "c2ln".repeat(100)},
            {"type": "text", "text": "The next file may hold the caller."},
            {"type": "tool_use", "id": id, "name": "Read", "input": input},
        ]}),
        json!({"role": "user", "content": [
            {"type": "tool_result", "tool_use_id": id, "content": listing},
        ]}),
    ]
}
