//! What GitHub and Hugging Face hold.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::{FakeHubs, GITHUB};

/// What GitHub makes of a repository's licence file.
#[derive(Debug, Clone, Copy)]
pub enum Licence<'a> {
    None,
    Spdx(&'a str),
    /// A text that it does not recognise, and reports as `NOASSERTION`.
    Text(&'a str),
}

impl FakeHubs {
    /// Adds `OWNER/NAME` to GitHub. An empty `readme` means that it has none.
    pub fn add_repo(&self, slug: &str, licence: Licence, readme: &str) {
        self.describe_repo(slug, None, &[]);
        let route = |name| format!("{GITHUB}/repos/{slug}/{name}");
        if !readme.is_empty() {
            self.add_page(&route("readme"), file(readme).to_string());
        }
        let (key, id, text) = match licence {
            Licence::None => return,
            Licence::Spdx(id) => (id.to_lowercase(), id, id),
            Licence::Text(text) => ("other".into(), "NOASSERTION", text),
        };
        let mut reply = file(text);
        reply["license"] = json!({ "key": key, "spdx_id": id });
        self.add_page(&route("license"), reply.to_string());
    }

    pub fn describe_repo(&self, slug: &str, description: Option<&str>, topics: &[&str]) {
        let repo = json!({ "full_name": slug, "description": description, "topics": topics });
        self.add_page(&format!("{GITHUB}/repos/{slug}"), repo.to_string());
    }

    /// Adds a model to Hugging Face. `licence` is null, a string or a list.
    pub fn add_model(&self, id: &str, licence: Value, card: &str) {
        self.add_page(&format!("api/models/{id}"), card_data(id, licence));
        self.add_page(&format!("{id}/raw/main/README.md"), card);
    }

    pub fn add_dataset(&self, id: &str, licence: Value, card: &str) {
        self.add_page(&format!("api/datasets/{id}"), card_data(id, licence));
        self.add_page(&format!("datasets/{id}/raw/main/README.md"), card);
    }

    /// Indexes a paper on Hugging Face, with any of `githubRepo`, `projectPage` and `linkedModels`.
    pub fn add_paper(&self, arxiv_id: &str, mut fields: Value) {
        fields["id"] = arxiv_id.into();
        self.add_page(&format!("api/papers/{arxiv_id}"), fields.to_string());
    }
}

/// GitHub breaks its base64 into lines.
fn file(text: &str) -> Value {
    let lines = text
        .as_bytes()
        .chunks(45)
        .map(|line| BASE64_STANDARD.encode(line) + "\n");
    json!({ "encoding": "base64", "content": lines.collect::<String>() })
}

fn card_data(id: &str, licence: Value) -> String {
    let mut reply = json!({ "id": id, "gated": false, "tags": [] });
    if !licence.is_null() {
        reply["cardData"] = json!({ "license": licence });
    }
    reply.to_string()
}
