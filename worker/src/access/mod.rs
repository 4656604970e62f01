//! Which key a run uses, and where that key may be sent.

mod github;
mod model;

pub use model::ModelAccess;
use outrider_proto::credentials::Credentials;
use outrider_proto::inputs::Value;
use outrider_proto::{BadInput, bad_input};
use url::Url;

/// A run's own keys come first. A worker's key goes only where the worker's own settings point,
/// so that being allowed to submit a run is not a way to read it.
#[derive(Debug, Clone, Default)]
pub struct Keys {
    pub run: Credentials,
    pub worker: Credentials,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Source {
    Run,
    Worker,
}

impl Source {
    pub fn name(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Worker => "worker",
        }
    }
}

impl Keys {
    pub fn secrets(&self) -> impl Iterator<Item = String> {
        self.run.secrets().chain(self.worker.secrets())
    }

    /// `None` if there is no key for one.
    pub fn remyx_engine(&self) -> Result<Option<outrider_remyx::Engine>, BadInput> {
        let Some(key) = self.find(&["REMYX_API_KEY", "REMYXAI_API_KEY"]) else {
            return Ok(None);
        };
        let base = url_setting(key.among, "REMYX_API_BASE")?;
        Ok(Some(outrider_remyx::Engine::new(
            base.as_ref(),
            key.value.into(),
        )))
    }

    /// The first of `names` that is set, with its value and the credentials that it is in.
    fn find<'n>(&self, names: &[&'n str]) -> Option<Found<'_, 'n>> {
        let sources = [(Source::Run, &self.run), (Source::Worker, &self.worker)];
        sources.into_iter().find_map(|(source, among)| {
            names.iter().find_map(|&name| {
                Some(Found {
                    source,
                    among,
                    name,
                    value: among.get(name)?,
                })
            })
        })
    }
}

struct Found<'k, 'n> {
    source: Source,
    among: &'k Credentials,
    name: &'n str,
    value: &'k str,
}

fn url_setting(credentials: &Credentials, name: &str) -> Result<Option<Url>, BadInput> {
    let parsed = credentials.get(name).map(<Url as Value>::parse).transpose();
    parsed.map_err(|remedy| bad_input!("{name} is not valid. {remedy}"))
}

fn same_endpoint(one: &Url, other: &Url) -> bool {
    one.as_str().trim_end_matches('/') == other.as_str().trim_end_matches('/')
}

#[cfg(test)]
fn credentials(pairs: &[(&str, &str)]) -> Credentials {
    let mut credentials = Credentials::default();
    pairs
        .iter()
        .for_each(|(name, value)| credentials.set(name, value));
    credentials
}
