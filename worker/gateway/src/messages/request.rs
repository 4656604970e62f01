//! A request that passed the filter, and what it could cost.

use serde_json::Value;

use super::{
    BYTES_PER_TOKEN,
    filter::{self, Findings},
};
use crate::{budget::Tokens, json, refusal::Refusal};

/// The provider's own instructions for using tools.
const HIDDEN_PROMPT_TOKENS: u64 = 500;
/// Providers scale an image down to at most this, and bill a page of a PDF at about as much.
const PICTURE_TOKENS: u64 = 5_000;
/// Counting pages would mean parsing a hostile PDF, so they are guessed from its base64 length.
const BYTES_PER_PAGE: u64 = 64 << 10;
const MAX_PAGES: u64 = 100;

pub(super) struct Checked {
    body: Value,
    bytes: usize,
    findings: Findings,
}

impl Checked {
    pub fn new(bytes: &[u8], model: &str) -> Result<Self, Refusal> {
        let unreadable = |error| Refusal::invalid(format!("the body is not usable JSON: {error}"));
        let mut body = json::parse(bytes).map_err(unreadable)?;
        let findings = filter::check(&mut body, model)?;
        Ok(Self {
            body,
            bytes: bytes.len(),
            findings,
        })
    }

    pub fn is_streamed(&self) -> bool {
        self.body["stream"] == true
    }

    /// An estimate that errs high for text and code.
    pub fn prompt_tokens(&self) -> u64 {
        let Findings { images, pdfs, .. } = &self.findings;
        let text_bytes = self.bytes as u64 - images.iter().chain(pdfs).sum::<u64>();
        let pages = pdfs
            .iter()
            .map(|bytes| bytes.div_ceil(BYTES_PER_PAGE).min(MAX_PAGES));
        let pictures = images.len() as u64 + pages.sum::<u64>();
        HIDDEN_PROMPT_TOKENS + text_bytes.div_ceil(BYTES_PER_TOKEN) + pictures * PICTURE_TOKENS
    }

    /// The whole prompt is written to the cache, and all the output asked for is used.
    pub fn worst_case(&self) -> Result<Tokens, Refusal> {
        let allowed = 1..=u64::from(u32::MAX);
        let output = self.body["max_tokens"]
            .as_u64()
            .filter(|n| allowed.contains(n));
        let invalid = || Refusal::invalid("max_tokens must be a positive 32-bit integer");
        let mut tokens = Tokens {
            output: output.ok_or_else(invalid)?,
            ..Tokens::default()
        };
        if self.findings.caches_for_an_hour {
            tokens.cache_write_1h = self.prompt_tokens();
        } else {
            tokens.cache_write_5m = self.prompt_tokens();
        }
        Ok(tokens)
    }

    /// Sets `max_tokens`, and keeps the thinking budget below it as the API demands.
    pub fn limit_output(&mut self, max_tokens: u64) {
        self.body["max_tokens"] = max_tokens.into();
        if let Some(thinking) = self.body.pointer_mut("/thinking/budget_tokens")
            && thinking
                .as_f64()
                .is_some_and(|tokens| tokens >= max_tokens as f64)
        {
            // Each change of the thinking budget voids the prompt cache, so it moves in steps.
            *thinking = ((1_u64 << max_tokens.ilog2()) / 2).into();
        }
    }

    /// Writes the body anew, so that the provider reads exactly what the filter saw.
    pub fn into_bytes(self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.bytes);
        serde_json::to_writer(&mut bytes, &self.body).expect("a value can be written to memory");
        bytes
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn worst_case(block: Value) -> Tokens {
        let messages = json!([{ "role": "user", "content": [block] }]);
        let body = json!({ "model": "m", "max_tokens": 9, "messages": messages }).to_string();
        Checked::new(body.as_bytes(), "m")
            .unwrap()
            .worst_case()
            .unwrap()
    }

    #[test]
    fn media_is_not_estimated_as_text() {
        let data = "A".repeat(600_000);
        let media = |kind, media_type| {
            let source = json!({ "type": "base64", "media_type": media_type, "data": data });
            worst_case(json!({ "type": kind, "source": source })).prompt()
        };
        assert!(worst_case(json!({ "type": "text", "text": data })).prompt() > 200_000);
        assert!((5_000..6_000).contains(&media("image", "image/png")));
        assert!((50_000..51_000).contains(&media("document", "application/pdf")));
    }

    #[test]
    fn an_hour_of_caching_is_reserved_at_its_own_rate() {
        let control = json!({ "type": "ephemeral", "ttl": "1h" });
        let tokens = worst_case(json!({ "type": "text", "text": "hi", "cache_control": control }));
        assert_eq!(tokens.cache_write_1h, tokens.prompt());
    }
}
