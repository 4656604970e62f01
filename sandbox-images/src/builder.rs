//! Pulls, builds and tidies images through Docker's classic builder.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;

use anyhow::{Context, Result, bail};
use bollard::Docker;
use bollard::errors::Error as DockerError;
use bollard::query_parameters::{
    BuildImageOptionsBuilder, CreateImageOptionsBuilder, InspectImageOptions,
    PruneImagesOptionsBuilder,
};
use futures::{StreamExt, TryStreamExt};
use outrider_debian::{Workbench, last_lines};

use crate::recipe::{BuildContext, short_hash};
use crate::{Progress, host};

/// Marks the lines of install.sh's output that are meant for the user.
const PROGRESS_MARK: &str = "==> ";

pub(crate) async fn has_image(docker: &Docker, image: &str) -> Result<bool> {
    match docker
        .inspect_image(image, None::<InspectImageOptions>)
        .await
    {
        Ok(_) => Ok(true),
        Err(DockerError::DockerResponseServerError {
            status_code: 404, ..
        }) => Ok(false),
        Err(error) => Err(error).with_context(|| format!("cannot ask Docker about {image}")),
    }
}

/// An image's id and variables.
pub(crate) async fn describe(docker: &Docker, image: &str) -> Result<(String, Vec<String>)> {
    let inspected = docker
        .inspect_image(image, None::<InspectImageOptions>)
        .await;
    let inspected = inspected.with_context(|| format!("cannot ask Docker about {image}"))?;
    let variables = inspected.config.and_then(|config| config.env);
    let id = inspected.id.context("Docker knows no id of the image")?;
    Ok((id, variables.unwrap_or_default()))
}

/// Pulls `image` unless Docker has it.
#[tracing::instrument(name = "docker.pull", skip(docker, progress))]
pub(crate) async fn pull(docker: &Docker, image: &str, progress: Progress<'_>) -> Result<()> {
    if has_image(docker, image).await? {
        return Ok(());
    }
    progress(&format!("Pulling {image}"));
    let mut options = CreateImageOptionsBuilder::new().from_image(image);
    // Given no tag, Docker would pull every tag of the repository.
    if !image
        .rsplit('/')
        .next()
        .is_some_and(|name| name.contains(':'))
    {
        options = options.tag("latest");
    }
    docker
        .create_image(Some(options.build()), None, None)
        .try_for_each(async |_| Ok(()))
        .await
        .with_context(|| format!("cannot pull {image}"))
}

pub(crate) struct Builder<'a> {
    pub docker: &'a Docker,
    /// Labels the intermediate images. It is the same for every holder of one lock, so a
    /// build also tidies up after an interrupted one, and never disturbs a running one.
    id: String,
    progress: Progress<'a>,
}

impl<'a> Builder<'a> {
    pub fn new(docker: &'a Docker, bench: &Workbench, progress: Progress<'a>) -> Self {
        Self {
            docker,
            id: short_hash(bench.place().as_os_str().as_bytes()),
            progress,
        }
    }

    /// Returns the new image's id. An image without a tag is scaffolding.
    #[tracing::instrument(name = "docker.build", skip(self, context))]
    pub async fn build(
        &self,
        context: BuildContext,
        base: Option<&str>,
        tag: Option<&str>,
    ) -> Result<String> {
        let mut args = host::proxy_variables();
        args.insert("BUILDER", self.id.clone());
        args.extend(base.map(|image| ("BASE", image.to_owned())));
        let mut options = BuildImageOptionsBuilder::new()
            .buildargs(&args)
            // Proxies on loopback and a VPN's name servers work only on the host's network.
            .networkmode("host")
            .nocache(true)
            .forcerm(true);
        if let Some(tag) = tag {
            options = options.t(tag);
        }

        let context = bollard::body_full(context.into_tar()?.into());
        let mut events = self
            .docker
            .build_image(options.build(), None, Some(context));
        let (mut log, mut image_id) = (String::new(), None);
        while let Some(event) = events.next().await {
            let event = match event {
                Ok(event) => event,
                Err(error) => bail!("{error}. The build's last lines:\n{}", last_lines(&log)),
            };
            let text = event.stream.unwrap_or_default();
            text.lines()
                .filter_map(|line| line.strip_prefix(PROGRESS_MARK))
                .for_each(self.progress);
            log += &text;
            image_id = event.aux.and_then(|aux| aux.id).or(image_id);
        }
        image_id.context("Docker ended the build without an image")
    }

    /// Deletes the intermediate images, which are large and may hold mirror credentials.
    #[tracing::instrument(name = "docker.prune", skip_all)]
    pub async fn remove_scaffolding(&self) {
        let label = format!("outrider.scaffolding={}", self.id);
        let options = PruneImagesOptionsBuilder::new()
            .filters(&HashMap::from([("label", vec![label])]))
            .build();
        if let Err(error) = self.docker.prune_images(Some(options)).await {
            tracing::warn!(%error, "intermediate images remain; `docker image prune` removes them");
        }
    }
}
