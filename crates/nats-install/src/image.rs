//! Copies the server out of the official image, where it is one static binary.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bollard::Docker;
use bollard::models::ContainerCreateBody;
use bollard::query_parameters::{
    CreateImageOptionsBuilder, DownloadFromContainerOptionsBuilder, InspectImageOptions,
    RemoveContainerOptionsBuilder,
};
use futures::TryStreamExt;

use crate::PROGRAM;

const PATH_IN_IMAGE: &str = "/nats-server";

/// Returns the copy, in `scratch`. Nothing in the image is started.
#[tracing::instrument(name = "nats.copy_from_image", skip(scratch))]
pub(crate) async fn copy_server(image: &str, scratch: &Path) -> Result<PathBuf> {
    let connect = async { Docker::connect_with_defaults()?.negotiate_version().await };
    let docker = connect.await.context("cannot reach Docker")?;
    if docker
        .inspect_image(image, None::<InspectImageOptions>)
        .await
        .is_err()
    {
        pull(&docker, image).await?;
    }
    let config = ContainerCreateBody {
        image: Some(image.into()),
        entrypoint: Some(vec![PATH_IN_IMAGE.into()]),
        ..Default::default()
    };
    let container = docker.create_container(None, config).await?.id;
    let download = DownloadFromContainerOptionsBuilder::new()
        .path(PATH_IN_IMAGE)
        .build();
    let archive = docker
        .download_from_container(&container, Some(download))
        .map_ok(Vec::from)
        .try_concat()
        .await;
    let with_volumes = RemoveContainerOptionsBuilder::new().v(true).build();
    docker
        .remove_container(&container, Some(with_volumes))
        .await?;

    tar::Archive::new(archive?.as_slice()).unpack(scratch)?;
    let copy = scratch.join(PROGRAM);
    ensure!(
        copy.symlink_metadata()?.is_file(),
        "its {PATH_IN_IMAGE} is not a plain file"
    );
    Ok(copy)
}

async fn pull(docker: &Docker, image: &str) -> Result<()> {
    // Given no tag, Docker would pull every tag of the repository.
    let has_tag = image
        .rsplit('/')
        .next()
        .is_some_and(|name| name.contains(':'));
    ensure!(has_tag, "its name needs a tag, such as :2.10.27");
    let options = CreateImageOptionsBuilder::new().from_image(image).build();
    let events = docker.create_image(Some(options), None, None);
    events
        .try_for_each(async |_| Ok(()))
        .await
        .context("cannot pull it")
}
