//! What models cost.

use url::Url;

/// The model that the pinned Claude Code uses when none is named.
pub const DEFAULT_MODEL: &str = "claude-opus-5-6";

/// Turns one of Claude Code's short names into the id that it sends. Other names are unchanged.
pub fn resolve_alias(model: &str) -> &str {
    match model {
        "opus" => DEFAULT_MODEL,
        "sonnet" => "claude-sonnet-5-6",
        "haiku" => "claude-haiku-5-5",
        "fable" => "claude-fable-5-2",
        id => id,
    }
}

/// US dollars per million tokens.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write_5m: f64,
    pub cache_write_1h: f64,
    pub long_prompt: Option<LongPrompt>,
    /// False when the price is borrowed from another model or another host.
    pub exact: bool,
}

/// Every rate is multiplied by `factor` in a call whose prompt has more than `above_tokens`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LongPrompt {
    pub above_tokens: u64,
    pub factor: f64,
}

impl Price {
    /// An exact price under which writing to the cache costs the same as other input.
    pub const fn new(input: f64, output: f64, cache_read: f64) -> Self {
        Self {
            input,
            output,
            cache_read,
            cache_write_5m: input,
            cache_write_1h: input,
            long_prompt: None,
            exact: true,
        }
    }

    const fn claude(input: f64, output: f64, cache_read: f64) -> Self {
        Self {
            cache_write_5m: input * 1.25,
            cache_write_1h: input * 2.0,
            ..Self::new(input, output, cache_read)
        }
    }

    const fn dearer_above(mut self, above_tokens: u64, factor: f64) -> Self {
        self.long_prompt = Some(LongPrompt {
            above_tokens,
            factor,
        });
        self
    }
}

struct Provider {
    host: &'static str,
    /// The model whose price stands in for one that is not listed.
    fallback: Option<&'static str>,
    models: &'static [(&'static str, Price)],
}

/// The list prices that Claude Code 2.1.358 charges.
#[rustfmt::skip]
const ANTHROPIC: Provider = Provider {
    host: "api.anthropic.com",
    fallback: None,
    models: &[
        ("claude-fable-5-2",  Price::claude( 8.0, 40.0, 0.20)),
        ("claude-fable-5-1",  Price::claude(10.0, 50.0, 0.25)),
        ("claude-fable-5",    Price::claude(10.0, 50.0, 1.00)),
        ("claude-opus-5-6",   Price::claude( 4.0, 20.0, 0.20)),
        ("claude-opus-5-5",   Price::claude( 4.0, 20.0, 0.20)),
        ("claude-opus-5",     Price::claude( 5.0, 25.0, 0.50)),
        ("claude-opus-4-8",   Price::claude( 5.0, 25.0, 0.50)),
        ("claude-opus-4-7",   Price::claude( 5.0, 25.0, 0.50)),
        ("claude-opus-4-6",   Price::claude( 5.0, 25.0, 0.50)),
        ("claude-opus-4-5",   Price::claude( 5.0, 25.0, 0.50)),
        ("claude-sonnet-5-6", Price::claude( 2.0, 10.0, 0.10)),
        ("claude-sonnet-5-5", Price::claude( 2.0, 10.0, 0.10)),
        ("claude-sonnet-5",   Price::claude( 2.0, 10.0, 0.20)),
        ("claude-sonnet-4-6", Price::claude( 3.0, 15.0, 0.30)),
        ("claude-sonnet-4-5", Price::claude( 3.0, 15.0, 0.30)),
        ("claude-haiku-5-5",  Price::claude( 0.1,  0.5, 0.01).dearer_above(100_000, 5.0)),
        ("claude-haiku-4-5",  Price::claude( 1.0,  5.0, 0.10)),
    ],
};

#[rustfmt::skip]
const PROVIDERS: [Provider; 3] = [
    ANTHROPIC,
    Provider {
        host: "api.z.ai",
        fallback: Some("glm-5.3"),
        models: &[
            ("glm-5.3", Price::new(1.40, 4.40, 0.26)),
            ("glm-5.2", Price::new(1.40, 4.40, 0.26)),
            ("glm-4.6", Price::new(0.60, 2.20, 0.11)),
        ],
    },
    Provider {
        host: "api.moonshot.ai",
        fallback: Some("kimi-k3"),
        models: &[
            ("kimi-k3",                  Price::new(3.00, 15.00, 0.30)),
            ("kimi-k2.7-code",           Price::new(0.95,  4.00, 0.19)),
            ("kimi-k2.7-code-highspeed", Price::new(1.90,  8.00, 0.38)),
        ],
    },
];

impl Provider {
    fn price(&self, model: &str) -> Option<Price> {
        let model = undated(model);
        let row = self
            .models
            .iter()
            .find(|(id, _)| id.eq_ignore_ascii_case(model));
        row.map(|(_, price)| *price)
    }
}

/// The price of `model` at `base_url`: its own row, else the host's fallback row, else what
/// Anthropic asks for the same Claude model.
pub fn lookup(base_url: &Url, model: &str) -> Option<Price> {
    let provider = PROVIDERS
        .iter()
        .find(|p| base_url.host_str() == Some(p.host));
    let listed = provider.and_then(|provider| provider.price(model));
    listed.or_else(|| {
        let borrowed = match provider {
            Some(provider) => provider.price(provider.fallback?),
            // Routers write `claude-opus-5-6` as `anthropic/claude-opus-5.6`.
            None => ANTHROPIC.price(&model.trim_start_matches("anthropic/").replace('.', "-")),
        };
        borrowed.map(|price| Price {
            exact: false,
            ..price
        })
    })
}

/// `claude-haiku-4-5-20251001` is a snapshot of `claude-haiku-4-5`.
fn undated(model: &str) -> &str {
    match model.rsplit_once('-') {
        Some((name, date)) if date.len() == 8 && date.bytes().all(|b| b.is_ascii_digit()) => name,
        _ => model,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn input_rate(host: &str, model: &str) -> Option<(f64, bool)> {
        let url = format!("https://{host}/api").parse().unwrap();
        lookup(&url, model).map(|price| (price.input, price.exact))
    }

    #[test]
    fn a_listed_model_is_exact_on_its_own_host() {
        assert_eq!(input_rate("api.z.ai", "glm-4.6"), Some((0.6, true)));
        assert_eq!(
            input_rate(ANTHROPIC.host, "claude-haiku-4-5-20251001"),
            Some((1.0, true))
        );
        for alias in ["opus", "sonnet", "haiku", "fable"] {
            assert!(input_rate(ANTHROPIC.host, resolve_alias(alias)).unwrap().1);
        }
    }

    #[test]
    fn a_borrowed_price_is_approximate() {
        assert_eq!(input_rate("api.z.ai", "glm-9"), Some((1.4, false)));
        assert_eq!(
            input_rate("api.moonshot.ai", DEFAULT_MODEL),
            Some((3.0, false))
        );
        assert_eq!(input_rate("127.0.0.1", DEFAULT_MODEL), Some((4.0, false)));
        assert_eq!(
            input_rate("openrouter.ai", "anthropic/claude-sonnet-4.6"),
            Some((3.0, false))
        );
    }

    #[test]
    fn an_unknown_model_has_no_price() {
        assert_eq!(input_rate(ANTHROPIC.host, "claude-opus-5-99"), None);
        assert_eq!(input_rate("127.0.0.1", "llama"), None);
    }
}
