//! Reads what a reply says about its own cost.

use serde_json::Value;

use super::BYTES_PER_TOKEN;
use crate::budget::{Charge, Tokens};

#[derive(Debug, Default)]
pub(super) struct Meter {
    /// The latest value of each usage field.
    usage: Value,
    /// Bytes of content seen, once there has been any.
    content_bytes: Option<u64>,
    complete: bool,
}

impl Meter {
    /// Reads a reply that was not streamed.
    pub fn message(&mut self, message: &Value) {
        self.overwrite_usage(&message["usage"]);
        self.content_bytes = Some(text_bytes(&message["content"]));
        self.complete = true;
    }

    /// Reads one event of a stream.
    pub fn event(&mut self, event: &Value) {
        match event["type"].as_str().unwrap_or_default() {
            "message_start" => self.overwrite_usage(&event["message"]["usage"]),
            "content_block_start" | "content_block_delta" => {
                let bytes = text_bytes(&event["content_block"]) + text_bytes(&event["delta"]);
                *self.content_bytes.get_or_insert(0) += bytes;
            }
            "message_delta" => {
                self.overwrite_usage(&event["usage"]);
                self.complete |= event["delta"]["stop_reason"].is_string();
            }
            "message_stop" => self.complete = true,
            _ => {}
        }
    }

    pub fn is_complete(&self) -> bool {
        self.complete
    }

    pub fn saw_output(&self) -> bool {
        self.content_bytes.is_some()
    }

    /// The provider's counts, with estimates for those that never came: `prompt` for the input,
    /// and for an unfinished reply at least `unseen_output`.
    pub fn charge(&self, prompt: u64, unseen_output: u64) -> Charge {
        let reported = self.reported();
        let mut tokens = reported;
        if tokens.prompt() == 0 {
            tokens.input = prompt;
        }
        let seen_output = self.content_bytes.unwrap_or(0).div_ceil(BYTES_PER_TOKEN);
        if !self.complete {
            tokens.output = tokens.output.max(seen_output).max(unseen_output);
        } else if tokens.output == 0 {
            tokens.output = seen_output;
        }
        Charge {
            tokens,
            estimated: !self.complete || tokens != reported,
        }
    }

    /// Counts are cumulative, so they replace each other. They never fall, so a zero is a
    /// placeholder, like a null.
    fn overwrite_usage(&mut self, usage: &Value) {
        for (name, value) in usage.as_object().into_iter().flatten() {
            if !value.is_null() && value != 0 {
                self.usage[name] = value.clone();
            }
        }
    }

    /// Where `iterations` is given, the top-level counts cover only some of them.
    fn reported(&self) -> Tokens {
        let iterations = self.usage["iterations"]
            .as_array()
            .map_or(&[][..], Vec::as_slice);
        let count = |pointer| {
            let read = |usage: &Value| usage.pointer(pointer).and_then(Value::as_u64).unwrap_or(0);
            let total = iterations.iter().map(read).fold(0, u64::saturating_add);
            // The cap keeps sums of nonsense from overflowing.
            total.max(read(&self.usage)).min(u32::MAX.into())
        };
        let cache_write_1h = count("/cache_creation/ephemeral_1h_input_tokens");
        Tokens {
            input: count("/input_tokens"),
            output: count("/output_tokens"),
            cache_read: count("/cache_read_input_tokens"),
            cache_write_5m: count("/cache_creation_input_tokens").saturating_sub(cache_write_1h),
            cache_write_1h,
        }
    }
}

/// The length of what the model wrote in a block or a delta.
fn text_bytes(value: &Value) -> u64 {
    match value {
        Value::String(text) => text.len() as u64,
        Value::Array(items) => items.iter().map(text_bytes).sum(),
        Value::Object(fields) => {
            let written = fields.iter().filter(|(name, _)| *name != "type");
            written.map(|(_, value)| text_bytes(value)).sum()
        }
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const PROMPT_ESTIMATE: u64 = 7_000;
    const UNSEEN_OUTPUT: u64 = 50;

    /// Meters a stream with 300 bytes of text, cut short unless there is a `last` usage.
    fn charge(first: Value, last: Option<Value>) -> Charge {
        let mut meter = Meter::default();
        meter.event(&json!({ "type": "message_start", "message": { "usage": first } }));
        let delta = json!({ "type": "text_delta", "text": "x".repeat(300) });
        meter.event(&json!({ "type": "content_block_delta", "delta": delta }));
        if let Some(usage) = last {
            let delta = json!({ "stop_reason": "end_turn" });
            meter.event(&json!({ "type": "message_delta", "delta": delta, "usage": usage }));
        }
        meter.charge(PROMPT_ESTIMATE, UNSEEN_OUTPUT)
    }

    fn plain(input: u64, output: u64, estimated: bool) -> Charge {
        Charge {
            tokens: Tokens {
                input,
                output,
                ..Tokens::default()
            },
            estimated,
        }
    }

    #[test]
    fn later_counts_replace_earlier_ones() {
        let first = json!({
            "input_tokens": 10,
            "output_tokens": 1,
            "cache_read_input_tokens": 400,
            "cache_creation_input_tokens": 50,
            "cache_creation": { "ephemeral_5m_input_tokens": 20, "ephemeral_1h_input_tokens": 30 },
        });
        let last = json!({
            "input_tokens": 12,
            "output_tokens": 9,
            "cache_read_input_tokens": null,
            "cache_creation_input_tokens": 0,
            "iterations": [],
        });
        let tokens = Tokens {
            input: 12,
            output: 9,
            cache_read: 400,
            cache_write_5m: 20,
            cache_write_1h: 30,
        };
        assert_eq!(
            charge(first, Some(last)),
            Charge {
                tokens,
                estimated: false
            }
        );
    }

    #[test]
    fn iterations_are_summed() {
        let last = json!({ "input_tokens": 5, "output_tokens": 2, "iterations": [
            { "type": "compaction", "input_tokens": 900, "output_tokens": 40 },
            { "type": "message", "input_tokens": 5, "output_tokens": 2 },
        ] });
        assert_eq!(charge(json!({}), Some(last)), plain(905, 42, false));
    }

    #[test]
    fn a_stream_that_starts_at_zero_is_charged_its_last_counts_or_an_estimate() {
        let zero = json!({ "input_tokens": 0, "output_tokens": 0 });
        let last = json!({ "input_tokens": 80, "output_tokens": 6 });
        assert_eq!(charge(zero.clone(), Some(last)), plain(80, 6, false));
        assert_eq!(charge(zero, None), plain(PROMPT_ESTIMATE, 100, true));
    }

    #[test]
    fn a_provider_that_counts_nothing_is_not_free() {
        assert_eq!(
            charge(Value::Null, Some(Value::Null)),
            plain(PROMPT_ESTIMATE, 100, true)
        );
    }

    #[test]
    fn silent_thinking_is_charged_when_a_reply_is_cut() {
        let charge = Meter::default().charge(PROMPT_ESTIMATE, UNSEEN_OUTPUT);
        assert_eq!(charge, plain(PROMPT_ESTIMATE, UNSEEN_OUTPUT, true));
    }
}
