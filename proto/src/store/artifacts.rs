use std::path::Path;

use anyhow::Context;
use async_nats::jetstream::{self, object_store};
use backon::Retryable;
use tokio::io::AsyncRead;
use tokio_util::either::Either;

use super::patience;
use crate::RunId;
use crate::record::StoredArtifact;

const BUCKET: &str = "outrider_artifacts";

#[derive(Clone, Copy)]
pub enum Content<'a> {
    File(&'a Path),
    Bytes(&'a [u8]),
}

/// Diffs, transcripts and texts. An artifact belongs to a run once the run's record names it.
#[derive(Clone)]
pub struct Artifacts(object_store::ObjectStore);

impl Artifacts {
    pub(super) async fn create(js: &jetstream::Context) -> anyhow::Result<()> {
        if js.get_object_store(BUCKET).await.is_err() {
            js.create_object_store(object_store::Config {
                bucket: BUCKET.into(),
                ..Default::default()
            })
            .await?;
        }
        Ok(())
    }

    pub(super) async fn open(js: &jetstream::Context) -> anyhow::Result<Self> {
        Ok(Self(js.get_object_store(BUCKET).await?))
    }

    /// The object store has no compare-and-set, so each attempt writes under its own name.
    pub async fn put(
        &self,
        run: &RunId,
        attempt: u32,
        name: &str,
        content: Content<'_>,
    ) -> anyhow::Result<StoredArtifact> {
        let object = format!("{run}/{attempt}/{name}");
        let put = || async {
            let mut reader = match content {
                Content::File(path) => Either::Left(tokio::fs::File::open(path).await?),
                Content::Bytes(bytes) => Either::Right(bytes),
            };
            anyhow::Ok(self.0.put(object.as_str(), &mut reader).await?.size as u64)
        };
        let bytes = put
            .retry(patience())
            .await
            .with_context(|| format!("cannot store {name} in NATS"))?;
        Ok(StoredArtifact { object, bytes })
    }

    pub async fn read(
        &self,
        artifact: &StoredArtifact,
    ) -> anyhow::Result<Box<dyn AsyncRead + Send + Unpin>> {
        // An empty object has no chunk to wait for.
        if artifact.bytes == 0 {
            return Ok(Box::new(tokio::io::empty()));
        }
        let object = self.0.get(&artifact.object).await;
        Ok(Box::new(object.with_context(|| {
            format!("cannot read {} from NATS", artifact.object)
        })?))
    }
}
