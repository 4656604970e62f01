//! The `outrider.v1.Runs` service.

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use outrider_proto::record::{RunRecord, State};
use outrider_proto::store::Store;
use outrider_proto::text::one_line;
use outrider_proto::v1::{self, runs_server};
use outrider_proto::{BadInput, RunId};
use tokio_util::io::ReaderStream;
use tonic::{Request, Response, Status};

use crate::index::Index;

const CHUNK_BYTES: usize = 128 * 1024;

pub struct Api {
    pub store: Store,
    pub index: Index,
}

pub type Reply<T> = Result<Response<T>, Status>;

fn unavailable(error: impl Into<anyhow::Error>) -> Status {
    Status::unavailable(format!("{:#}", error.into()))
}

/// The caller's mistake, or else ours.
pub fn failure(error: anyhow::Error) -> Status {
    match error.downcast::<BadInput>() {
        Ok(bad) => Status::invalid_argument(bad.0),
        Err(error) => unavailable(error),
    }
}

fn no_such_run(id: &str) -> Status {
    Status::not_found(format!(
        "There is no run `{}`. See `outrider runs list`.",
        one_line(id, 40)
    ))
}

impl Api {
    fn resolve(&self, typed: &str) -> Result<RunId, Status> {
        let prefix = typed.trim().to_lowercase();
        match (prefix.parse(), &self.index.starting_with(&prefix)[..]) {
            (Ok(id), _) => Ok(id),
            (_, [only]) if !prefix.is_empty() => Ok(only.clone()),
            (_, []) => Err(no_such_run(typed)),
            _ => Err(Status::invalid_argument(format!(
                "`{prefix}` does not single out a run. Give more of its id."
            ))),
        }
    }

    async fn find(&self, typed: &str) -> Result<RunRecord, Status> {
        let found = self.store.runs.get(&self.resolve(typed)?).await;
        found
            .map_err(unavailable)?
            .ok_or_else(|| no_such_run(typed))
    }
}

#[tonic::async_trait]
impl runs_server::Runs for Api {
    type WatchStream = BoxStream<'static, Result<v1::WatchResponse, Status>>;
    type ReadArtifactStream = BoxStream<'static, Result<v1::ArtifactChunk, Status>>;

    #[tracing::instrument(skip_all, fields(run))]
    async fn submit(&self, request: Request<v1::SubmitRequest>) -> Reply<v1::Run> {
        let admitted = crate::admission::admit(request.into_inner(), Timestamp::now())
            .map_err(|bad| Status::invalid_argument(bad.0))?;
        tracing::Span::current().record("run", admitted.id.as_str());
        let record = self
            .store
            .runs
            .insert(admitted)
            .await
            .map_err(unavailable)?;
        self.index.note(&record);
        // The run is stored, so it will be queued later if not now: the submission has succeeded.
        if !record.is_finished()
            && let Err(error) = self.store.queue.push(&record.id).await
        {
            tracing::warn!("{error:#}");
        }
        tracing::info!("submitted");
        Ok(Response::new(record.into()))
    }

    async fn get(&self, request: Request<v1::RunRequest>) -> Reply<v1::Run> {
        Ok(Response::new(
            self.find(&request.get_ref().run_id).await?.into(),
        ))
    }

    async fn list(&self, request: Request<v1::ListRequest>) -> Reply<v1::ListResponse> {
        let v1::ListRequest {
            limit,
            unfinished_only,
        } = request.into_inner();
        let limit = if limit == 0 { 20 } else { limit.min(1000) };
        let runs = futures::stream::iter(self.index.newest(limit as usize, unfinished_only))
            .map(|id| async move { self.store.runs.get(&id).await })
            .buffered(32)
            .try_filter_map(|record| std::future::ready(Ok(record.map(v1::Run::from))))
            .try_collect()
            .await;
        Ok(Response::new(v1::ListResponse {
            runs: runs.map_err(unavailable)?,
        }))
    }

    async fn watch(&self, request: Request<v1::WatchRequest>) -> Reply<Self::WatchStream> {
        let request = request.into_inner();
        let run = self.find(&request.run_id).await?;
        let updates = crate::watch::updates(
            self.store.clone(),
            run,
            request.after_sequence,
            request.history_only,
        );
        let responses = updates.map_ok(|update| v1::WatchResponse {
            update: Some(update),
        });
        Ok(Response::new(responses.map_err(unavailable).boxed()))
    }

    #[tracing::instrument(skip_all, fields(run))]
    async fn cancel(&self, request: Request<v1::RunRequest>) -> Reply<v1::Run> {
        let id = self.resolve(&request.get_ref().run_id)?;
        tracing::Span::current().record("run", id.as_str());
        let updated = self
            .store
            .runs
            .update(&id, |run| run.request_cancel(Timestamp::now()))
            .await;
        let (record, ()) = updated
            .map_err(unavailable)?
            .ok_or_else(|| no_such_run(id.as_str()))?;
        if matches!(record.state, State::Queued { .. }) {
            self.store.queue.hurry(&id).await.map_err(unavailable)?;
        }
        Ok(Response::new(record.into()))
    }

    async fn read_artifact(
        &self,
        request: Request<v1::ReadArtifactRequest>,
    ) -> Reply<Self::ReadArtifactStream> {
        let request = request.into_inner();
        let run = self.find(&request.run_id).await?;
        let Some(artifact) = run.artifacts.get(&request.name) else {
            let name = one_line(&request.name, 60);
            return Err(Status::not_found(format!(
                "Run {0} has no `{name}`. `outrider runs show {0}` says why, and lists what it has.",
                run.id
            )));
        };
        let reader = self
            .store
            .artifacts
            .read(artifact)
            .await
            .map_err(unavailable)?;
        let chunks = ReaderStream::with_capacity(reader, CHUNK_BYTES);
        Ok(Response::new(
            chunks
                .map_ok(|data| v1::ArtifactChunk { data: data.into() })
                .map_err(unavailable)
                .boxed(),
        ))
    }
}
