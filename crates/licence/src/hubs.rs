//! What GitHub and Hugging Face say about a repository or a paper.

use std::time::Duration;

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine};
use outrider_fetch::{Error, Fetcher, HeaderMap, HeaderValue, header, under};
use outrider_paper::ArxivId;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use url::Url;

use crate::class::shown_id;
use crate::text::id_of_text;
use crate::{Class, Kind, Link, Source};

pub(crate) const TIMEOUT: Duration = Duration::from_secs(15);
pub(crate) const MAX_REPLY_BYTES: usize = 4 << 20;

/// Where GitHub's API and Hugging Face are.
#[derive(Debug, Clone)]
pub struct Hubs {
    github_api: Url,
    hugging_face: Url,
    github_token: Option<SecretString>,
}

/// A licence as a hub states it.
#[derive(Debug, Clone)]
pub(crate) struct Stated {
    pub spdx: Option<String>,
    pub class: Class,
    pub source: Source,
}

impl Hubs {
    pub fn new(github_api: Url, hugging_face: Url) -> Self {
        Self {
            github_api,
            hugging_face,
            github_token: None,
        }
    }

    /// Reads `OUTRIDER_GITHUB_COM_API_URL` and `OUTRIDER_HUGGING_FACE_URL`.
    pub fn from_env() -> anyhow::Result<Self> {
        let read = |name, default| base(name, std::env::var(name).ok(), default);
        Ok(Self::new(
            read("OUTRIDER_GITHUB_COM_API_URL", "https://api.github.com")?,
            read("OUTRIDER_HUGGING_FACE_URL", "https://huggingface.co")?,
        ))
    }

    /// The token goes to [`Self::github_api`] alone. Without one, GitHub allows 60 calls an hour.
    pub fn with_github_token(self, token: SecretString) -> Self {
        Self {
            github_token: Some(token),
            ..self
        }
    }

    pub fn github_api(&self) -> &Url {
        &self.github_api
    }

    pub fn bases(&self) -> Vec<Url> {
        vec![self.github_api.clone(), self.hugging_face.clone()]
    }

    pub(crate) async fn licence(&self, link: &Link) -> Result<Stated, Error> {
        if link.kind() != Kind::Code {
            return Ok(card_licence(&self.about(link).await?.unwrap_or_default()));
        }
        let reply = json(self.github(link, "/license").await?)?;
        let (id, source) = match reply
            .as_ref()
            .map(|reply| (reply, reply["license"]["spdx_id"].as_str()))
        {
            None => {
                return Ok(Stated {
                    spdx: None,
                    class: Class::Missing,
                    source: Source::GitHub,
                });
            }
            Some((reply, None | Some("NOASSERTION"))) => {
                (id_of_text(&content(reply)), Source::LicenceText)
            }
            Some((_, id)) => (id, Source::GitHub),
        };
        let class = id.map_or(Class::Unknown, Class::of_id);
        Ok(Stated {
            spdx: id.and_then(shown_id),
            class,
            source,
        })
    }

    /// The hub's record of `link`, or nothing if it is missing or private.
    pub(crate) async fn about(&self, link: &Link) -> Result<Option<Value>, Error> {
        json(match link.kind() {
            Kind::Code => self.github(link, "").await?,
            kind => {
                self.hugging_face(&format!("api/{kind}s/{}", link.slug()))
                    .await?
            }
        })
    }

    /// Empty if there is none.
    pub(crate) async fn readme(&self, link: &Link) -> Result<String, Error> {
        let folder = match link.kind() {
            Kind::Code => {
                return Ok(content(
                    &json(self.github(link, "/readme").await?)?.unwrap_or_default(),
                ));
            }
            Kind::Model => "",
            Kind::Dataset => "datasets/",
        };
        let card = self
            .hugging_face(&format!("{folder}{}/raw/main/README.md", link.slug()))
            .await?;
        Ok(String::from_utf8_lossy(&card.unwrap_or_default()).into())
    }

    /// Hugging Face's record of a paper, or null.
    pub(crate) async fn paper(&self, id: &ArxivId) -> Result<Value, Error> {
        Ok(json(self.hugging_face(&format!("api/papers/{id}")).await?)?.unwrap_or_default())
    }

    async fn github(&self, link: &Link, route: &str) -> Result<Option<Vec<u8>>, Error> {
        let token = self.github_token.as_ref();
        let signed = token.and_then(|token| outrider_fetch::bearer(token.expose_secret()));
        let mut headers = signed.unwrap_or_default();
        headers.insert(
            header::ACCEPT,
            HeaderValue::from_static("application/vnd.github+json"),
        );
        headers.insert(
            "x-github-api-version",
            HeaderValue::from_static("2022-11-28"),
        );
        self.get(
            under(&self.github_api, &format!("repos/{}{route}", link.slug())),
            headers,
        )
        .await
    }

    async fn hugging_face(&self, path: &str) -> Result<Option<Vec<u8>>, Error> {
        match self
            .get(under(&self.hugging_face, path), HeaderMap::new())
            .await
        {
            // Its answer for a repository that is missing or private.
            Err(Error::Rejected { status: 401 }) => Ok(None),
            reply => reply,
        }
    }

    async fn get(&self, url: Url, headers: HeaderMap) -> Result<Option<Vec<u8>>, Error> {
        let fetcher = Fetcher::new(self.bases()).with_timeout(TIMEOUT);
        match fetcher.get_with(&url, headers, MAX_REPLY_BYTES).await {
            Err(Error::NotFound) => Ok(None),
            reply => reply.map(Some),
        }
    }
}

fn base(name: &str, value: Option<String>, default: &str) -> anyhow::Result<Url> {
    let value = value.filter(|value| !value.trim().is_empty());
    let url = Url::parse(value.as_deref().unwrap_or(default)).ok();
    url.filter(|url| matches!(url.scheme(), "http" | "https"))
        .with_context(|| {
            format!(
                "{name} is not an HTTP or HTTPS URL. Set it to one such as {default}, or unset it."
            )
        })
}

fn json(reply: Option<Vec<u8>>) -> Result<Option<Value>, Error> {
    let object = |bytes: Vec<u8>| match serde_json::from_slice(&bytes) {
        Ok(object @ Value::Object(_)) => Ok(object),
        _ => Err(Error::Unavailable("its reply is not a JSON object".into())),
    };
    reply.map(object).transpose()
}

/// The text of a file as GitHub sends it.
fn content(file: &Value) -> String {
    let encoded: String = file["content"]
        .as_str()
        .unwrap_or_default()
        .split_whitespace()
        .collect();
    String::from_utf8_lossy(&BASE64_STANDARD.decode(encoded).unwrap_or_default()).into()
}

/// A string, or the strings in a list.
pub(crate) fn strings(value: &Value) -> impl Iterator<Item = &str> {
    let items = value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice);
    items
        .iter()
        .filter_map(Value::as_str)
        .filter(|text| !text.trim().is_empty())
}

/// Of several licences, the strictest.
fn card_licence(record: &Value) -> Stated {
    let tagged = strings(&record["tags"]).filter_map(|tag| tag.strip_prefix("license:"));
    let ids = strings(&record["cardData"]["license"]).chain(tagged);
    let id = ids.max_by_key(|id| Class::of_id(id));
    Stated {
        spdx: id.and_then(shown_id),
        class: id.map_or(Class::Missing, Class::of_id),
        source: Source::HuggingFace,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blank_setting_is_the_default_and_a_bad_one_is_refused_by_name() {
        let read = |value: &str| base("HUB", Some(value.into()), "https://a.test");
        assert_eq!(read(" ").unwrap().as_str(), "https://a.test/");
        assert!(
            read("localhost:80")
                .unwrap_err()
                .to_string()
                .starts_with("HUB is not")
        );
    }
}
