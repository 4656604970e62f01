use outrider_gateway::{AuthStyle, rates};
use outrider_proto::inputs::{Inputs, Name, Provider, Value};
use outrider_proto::{BadInput, bad_input};
use secrecy::SecretString;
use url::Url;

use super::{Keys, Source, same_endpoint, url_setting};

const ANTHROPIC_KEY: &str = "ANTHROPIC_API_KEY";

#[derive(Debug)]
pub struct ModelAccess {
    pub base_url: Url,
    pub key: SecretString,
    pub auth: AuthStyle,
    pub model: String,
    /// The variable that the key came from, to name when the provider refuses it.
    pub key_name: &'static str,
    pub source: Source,
}

struct Vendor {
    key_names: &'static [&'static str],
    base_url: &'static str,
    default_model: Option<&'static str>,
}

fn vendor(provider: Option<Provider>) -> Result<Vendor, BadInput> {
    let (key_names, base_url, default_model): (&[_], _, _) = match provider {
        None | Some(Provider::Anthropic | Provider::Custom) => (
            &[ANTHROPIC_KEY, "ANTHROPIC_AUTH_TOKEN"],
            "https://api.anthropic.com",
            Some(rates::DEFAULT_MODEL),
        ),
        Some(Provider::Zai) => (
            &["ZAI_API_KEY"],
            "https://api.z.ai/api/anthropic",
            Some("glm-5.3"),
        ),
        Some(Provider::Moonshot) => (
            &["MOONSHOT_API_KEY"],
            "https://api.moonshot.ai/anthropic",
            Some("kimi-k3"),
        ),
        Some(Provider::Openrouter) => (&["OPENROUTER_API_KEY"], "https://openrouter.ai/api", None),
        Some(Provider::Openai) => {
            return Err(bad_input!(
                "Claude Code cannot call the `openai` provider. Choose another with --provider."
            ));
        }
    };
    Ok(Vendor {
        key_names,
        base_url,
        default_model,
    })
}

impl Keys {
    pub fn model(&self, inputs: &Inputs) -> Result<ModelAccess, BadInput> {
        let vendor = vendor(inputs.provider)?;
        let Some(key) = self.find(vendor.key_names) else {
            return Err(bad_input!(
                "There is no model key. Set {0}, or {0}_FILE to a file that holds it. `outrider demo` needs none.",
                vendor.key_names[0]
            ));
        };
        if key.value.len() < 8 || !key.value.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(bad_input!(
                "{} is too short to be a key, or has spaces or odd characters. Copy it again.",
                key.name
            ));
        }

        // Anthropic's variables say nothing about another vendor.
        let is_anthropic = vendor.key_names[0] == ANTHROPIC_KEY;
        let endpoint_in = |credentials| {
            url_setting(credentials, "ANTHROPIC_BASE_URL").map(|url| url.filter(|_| is_anthropic))
        };
        let usual = endpoint_in(key.among)?
            .unwrap_or_else(|| vendor.base_url.parse().expect("a valid constant"));
        let base_url = inputs
            .model_base_url
            .clone()
            .or(endpoint_in(&self.run)?)
            .unwrap_or_else(|| usual.clone());
        if key.source == Source::Worker && !same_endpoint(&base_url, &usual) {
            return Err(bad_input!(
                "The worker's {} is only ever sent to {usual}. To call {base_url}, give the run its own key, \
                 or set ANTHROPIC_BASE_URL on the worker.",
                key.name
            ));
        }

        let from_env = self
            .find(&["ANTHROPIC_MODEL"])
            .filter(|_| is_anthropic)
            .map(|found| Name::parse(found.value));
        let from_env = from_env
            .transpose()
            .map_err(|remedy| bad_input!("ANTHROPIC_MODEL is not valid. {remedy}"))?;
        let chosen = inputs
            .model
            .as_ref()
            .or(from_env.as_ref())
            .map(|name| name.0.as_str());
        let model = chosen
            .or(vendor.default_model)
            .ok_or_else(|| bad_input!("This provider has no default model. Add --model ID."))?;
        Ok(ModelAccess {
            base_url,
            key: key.value.into(),
            auth: if key.name == ANTHROPIC_KEY {
                AuthStyle::ApiKeyHeader
            } else {
                AuthStyle::Bearer
            },
            model: rates::resolve_alias(model).into(),
            key_name: key.name,
            source: key.source,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::super::credentials;
    use super::*;

    fn inputs(pairs: &[(&str, &str)]) -> Inputs {
        let pairs = [("mode", "brief")].iter().chain(pairs);
        Inputs::parse(
            &pairs
                .map(|(name, value)| (name.to_string(), value.to_string()))
                .collect(),
        )
        .unwrap()
    }

    #[test]
    fn a_workers_key_is_not_sent_where_a_run_points() {
        let key = credentials(&[(ANTHROPIC_KEY, "long-enough")]);
        let elsewhere = inputs(&[("model-base-url", "https://models.example")]);
        let held = Keys {
            worker: key.clone(),
            ..Keys::default()
        };
        assert!(
            held.model(&elsewhere)
                .unwrap_err()
                .0
                .contains("only ever sent to")
        );
        assert_eq!(held.model(&inputs(&[])).unwrap().source, Source::Worker);

        let redirected = Keys {
            run: credentials(&[("ANTHROPIC_BASE_URL", "https://models.example")]),
            ..held.clone()
        };
        assert!(redirected.model(&inputs(&[])).is_err());

        let brought = Keys { run: key, ..held }.model(&elsewhere).unwrap();
        assert_eq!(
            (brought.source, brought.base_url.as_str()),
            (Source::Run, "https://models.example/")
        );
    }

    #[test]
    fn only_the_chosen_providers_key_and_settings_are_used() {
        let run = credentials(&[
            (ANTHROPIC_KEY, "long-enough"),
            ("ANTHROPIC_BASE_URL", "https://models.example"),
            ("ANTHROPIC_MODEL", "opus"),
            ("ZAI_API_KEY", "also-long-enough"),
        ]);
        let keys = Keys {
            run,
            ..Keys::default()
        };
        let zai = keys.model(&inputs(&[("provider", "zai")])).unwrap();
        assert_eq!(
            (zai.key_name, zai.base_url.host_str(), &*zai.model),
            ("ZAI_API_KEY", Some("api.z.ai"), "glm-5.3")
        );
        assert!(
            keys.model(&inputs(&[("provider", "moonshot")]))
                .unwrap_err()
                .0
                .contains("MOONSHOT_API_KEY")
        );
    }
}
