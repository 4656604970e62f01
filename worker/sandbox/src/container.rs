//! A created container, which is removed whatever happens to its handle.

use std::time::Duration;

use backon::{ConstantBuilder, Retryable};
use bollard::Docker;
use bollard::container::AttachContainerResults;
use bollard::errors::Error as DockerError;
use bollard::models::{ContainerCreateBody, ContainerInspectResponse, ContainerTopResponse};
use bollard::query_parameters::{
    AttachContainerOptionsBuilder, RemoveContainerOptionsBuilder, TopOptionsBuilder,
};
use futures::TryStreamExt;
use tokio::runtime::Handle;
use tracing::Instrument;

use crate::Error;
use crate::error::status_of;

pub(crate) struct Container {
    docker: Docker,
    id: String,
    removed: bool,
}

impl Container {
    /// Works in a task of its own: were the request abandoned halfway, Docker would
    /// create a container whose id nobody learns.
    pub async fn create(docker: &Docker, config: ContainerCreateBody) -> Result<Self, Error> {
        let docker = docker.clone();
        let create = async move {
            let created = docker.create_container(None, config).await?;
            for warning in &created.warnings {
                tracing::warn!(warning, "Docker warned about a container");
            }
            Ok(Self {
                docker,
                id: created.id,
                removed: false,
            })
        };
        tokio::spawn(create.instrument(tracing::info_span!("docker.create")))
            .await
            .unwrap_or_else(|error| Err(std::io::Error::from(error).into()))
            .map_err(Error::docker("create the container"))
    }

    pub async fn inspect(&self) -> Result<ContainerInspectResponse, Error> {
        let inspected = self.docker.inspect_container(&self.id, None).await;
        inspected.map_err(Error::docker("inspect the container"))
    }

    pub async fn attach(&self, stdin: bool) -> Result<AttachContainerResults, Error> {
        let options = AttachContainerOptionsBuilder::new()
            .stream(true)
            .stdin(stdin)
            .stdout(true)
            .stderr(true)
            .build();
        let attached = self.docker.attach_container(&self.id, Some(options)).await;
        attached.map_err(Error::docker("attach to the container"))
    }

    #[tracing::instrument(name = "docker.start", skip_all, fields(id = self.id))]
    pub async fn start(&self) -> Result<(), Error> {
        let started = self.docker.start_container(&self.id, None).await;
        started.map_err(Error::docker("start the container"))?;
        Ok(())
    }

    /// One row for each process, with the given `ps` columns.
    pub async fn processes(&self, columns: &str) -> Result<ContainerTopResponse, Error> {
        let options = TopOptionsBuilder::new().ps_args(&format!("-eo {columns}"));
        let listed = self
            .docker
            .top_processes(&self.id, Some(options.build()))
            .await;
        listed.map_err(Error::docker("list the container's processes"))
    }

    /// Waits for the exit status.
    pub async fn wait(&self) -> Result<i64, Error> {
        let answer = self.docker.wait_container(&self.id, None).try_next().await;
        match answer {
            Ok(Some(exit)) => Ok(exit.status_code),
            // bollard reports every status but zero as an error.
            Err(DockerError::DockerContainerWaitError { code, .. }) => Ok(code),
            Ok(None) => Err(std::io::Error::from(std::io::ErrorKind::UnexpectedEof).into()),
            Err(error) => Err(error),
        }
        .map_err(Error::docker("report the container's exit status"))
    }

    pub async fn remove(mut self) -> Result<(), Error> {
        remove(&self.docker, &self.id).await?;
        self.removed = true;
        Ok(())
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        // Without a runtime the process is ending, and the reaper takes over.
        if let (false, Ok(runtime)) = (self.removed, Handle::try_current()) {
            let (docker, id) = (self.docker.clone(), self.id.clone());
            runtime.spawn(async move {
                if let Err(error) = remove(&docker, &id).await {
                    tracing::warn!(id, ?error, "an abandoned container is left for the reaper");
                }
            });
        }
    }
}

#[tracing::instrument(name = "docker.remove", skip(docker))]
pub(crate) async fn remove(docker: &Docker, id: &str) -> Result<(), Error> {
    let options = RemoveContainerOptionsBuilder::new()
        .force(true)
        .v(true)
        .build();
    let for_a_minute = ConstantBuilder::new()
        .with_delay(Duration::from_millis(50))
        .with_max_times(1200);
    let removed = (|| docker.remove_container(id, Some(options.clone())))
        .retry(for_a_minute)
        // A conflict means that somebody else is removing it right now.
        .when(|error| status_of(error) == Some(409))
        .await;
    match removed {
        Err(error) if status_of(&error) == Some(404) => Ok(()),
        other => other.map_err(Error::docker("remove the container")),
    }
}
