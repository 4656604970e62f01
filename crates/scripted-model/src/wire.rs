//! Writes a reply in the Messages wire format.

use axum::{
    Json,
    http::{StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use crate::{
    Reply, Request,
    reply::{Content, Ending},
};

/// `serial` makes the ids unique, which clients rely on to pair tool calls with results.
pub(crate) fn render(reply: Reply, request: &Request, serial: usize) -> Response {
    let (block, stop_reason) = match reply.content {
        Content::Error(status, body) => return (status, Json(body)).into_response(),
        Content::Text(text) => (json!({ "type": "text", "text": text }), "end_turn"),
        Content::Tool { name, input } => {
            let id = format!("toolu_{serial:08}");
            let block = json!({ "type": "tool_use", "id": id, "name": name, "input": input });
            (block, "tool_use")
        }
    };
    let message = json!({
        "id": format!("msg_{serial:08}"),
        "type": "message",
        "role": "assistant",
        "model": request.body["model"],
        "content": [block],
        "stop_reason": stop_reason,
        "stop_sequence": null,
        "usage": { "input_tokens": reply.tokens.input, "output_tokens": reply.tokens.output },
    });
    if request.body["stream"] == true {
        streamed(message, reply.ending)
    } else {
        whole(message, reply.ending)
    }
}

fn whole(message: Value, ending: Ending) -> Response {
    match ending {
        Ending::Complete => Json(message).into_response(),
        Ending::Error(error) => (StatusCode::INTERNAL_SERVER_ERROR, Json(error)).into_response(),
        Ending::Cut => {
            let mut bytes = message.to_string().into_bytes();
            bytes.truncate(bytes.len() / 2);
            ([(CONTENT_TYPE, "application/json")], bytes).into_response()
        }
    }
}

fn streamed(mut message: Value, ending: Ending) -> Response {
    let (opening, delta) = split_block(message["content"][0].take());
    let closing = json!({
        "type": "message_delta",
        "delta": { "stop_reason": message["stop_reason"].take(), "stop_sequence": null },
        "usage": { "output_tokens": message["usage"]["output_tokens"].take() },
    });
    message["content"] = json!([]);
    message["usage"]["output_tokens"] = json!(0);

    let mut events = vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": opening }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
    ];
    match ending {
        Ending::Complete => events.extend([
            json!({ "type": "content_block_stop", "index": 0 }),
            closing,
            json!({ "type": "message_stop" }),
        ]),
        Ending::Error(error) => events.push(error),
        Ending::Cut => {}
    }
    let body: String = events.iter().map(frame).collect();
    ([(CONTENT_TYPE, "text/event-stream")], body).into_response()
}

/// A stream opens each block empty, then fills it with deltas.
fn split_block(mut block: Value) -> (Value, Value) {
    let delta = if block["type"] == "text" {
        let text = std::mem::replace(&mut block["text"], json!(""));
        json!({ "type": "text_delta", "text": text })
    } else {
        let input = std::mem::replace(&mut block["input"], json!({}));
        json!({ "type": "input_json_delta", "partial_json": input.to_string() })
    };
    (block, delta)
}

fn frame(event: &Value) -> String {
    let name = event["type"].as_str().unwrap_or_default();
    format!("event: {name}\ndata: {event}\n\n")
}
