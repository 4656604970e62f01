//! The sandbox image: its recipe, which travels in the binary, and building it.

mod bootstrap;
mod builder;
mod host;
mod recipe;

use std::path::Path;

use anyhow::{Context, Result};
use bollard::Docker;
use outrider_debian::{Apt, Workbench};

use crate::builder::Builder;
pub use crate::recipe::tag;
use crate::recipe::{BuildContext, DEBIAN_RELEASE};

/// The helper inside the image: `HELPER run CMD...` and `HELPER guard`.
pub const HELPER: &str = "/usr/local/bin/outrider-helper";
/// Where the helper expects the gateway's socket. Mount the folder that holds it.
pub const GATEWAY_SOCKET: &str = "/run/outrider/gateway.sock";
/// Where the helper's relay offers the gateway to programs in the container.
/// The port is one that a target's own servers are unlikely to want.
pub const GATEWAY_URL: &str = "http://127.0.0.1:27183";
/// Reads a PDF on stdin, and writes the text of its first 100 pages to stdout.
pub const PDF_TO_TEXT: [&str; 8] = [
    "pdftotext",
    "-enc",
    "UTF-8",
    "-nopgbrk",
    "-l",
    "100",
    "-",
    "-",
];

/// Receives short lines for a person who is waiting.
pub type Progress<'a> = &'a (dyn Fn(&str) + Send + Sync);

/// Where the Debian system under the sandbox's tools comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Base {
    /// This image, pulled unless Docker has it. Falls back to `Bootstrap` if that fails.
    Pull(String),
    /// Assembled from the host's own Debian mirror, with no image registry.
    Bootstrap,
}

impl Default for Base {
    fn default() -> Self {
        Self::Pull("debian:12-slim".into())
    }
}

impl Base {
    /// Reads `OUTRIDER_SANDBOX_BASE`: `bootstrap`, or the name of an image.
    pub fn from_env() -> Self {
        match std::env::var("OUTRIDER_SANDBOX_BASE").as_deref() {
            Ok("bootstrap") => Self::Bootstrap,
            Ok("") | Err(_) => Self::default(),
            Ok(image) => Self::Pull(image.into()),
        }
    }
}

/// Whether Docker has the image for this version of the recipe.
pub async fn is_built(docker: &Docker) -> Result<bool> {
    builder::has_image(docker, &tag()).await
}

/// Builds the image unless Docker has it, and returns its tag.
///
/// Callers with the same `work_dir` share one build, across processes too.
#[tracing::instrument(name = "sandbox_image.ensure", skip_all)]
pub async fn ensure(
    docker: &Docker,
    base: &Base,
    work_dir: &Path,
    progress: Progress<'_>,
) -> Result<String> {
    let recipe = BuildContext::new(recipe::SANDBOX);
    ensure_tag(docker, &tag(), recipe, base, work_dir, progress).await?;
    Ok(tag())
}

/// Adds the sandbox's tools to an operator's Debian or Ubuntu image, and returns the result's tag.
///
/// `image` is pulled unless Docker has it. Its variables are kept.
#[tracing::instrument(name = "sandbox_image.ensure_on", skip(docker, work_dir, progress))]
pub async fn ensure_on(
    docker: &Docker,
    image: &str,
    work_dir: &Path,
    progress: Progress<'_>,
) -> Result<String> {
    builder::pull(docker, image, progress).await?;
    let (id, variables) = builder::describe(docker, image).await?;
    let (tag, recipe) = (recipe::tag_on(&id), BuildContext::keeping(&variables));
    let built = ensure_tag(docker, &tag, recipe, &Base::Pull(id), work_dir, progress).await;
    built.with_context(|| format!("cannot use the image {image}"))?;
    Ok(tag)
}

async fn ensure_tag(
    docker: &Docker,
    tag: &str,
    recipe: BuildContext,
    base: &Base,
    work_dir: &Path,
    progress: Progress<'_>,
) -> Result<()> {
    if !builder::has_image(docker, tag).await? {
        let waiting = || progress("Waiting for another build of the sandbox image");
        let bench = Workbench::claim(&work_dir.join("sandbox-image"), waiting).await?;
        if !builder::has_image(docker, tag).await? {
            progress("Building the sandbox image, which happens once");
            let builder = Builder::new(docker, &bench, progress);
            let built = build(&builder, tag, recipe, base, bench.scratch(), progress).await;
            builder.remove_scaffolding().await;
            built.context("cannot build the sandbox image")?;
        }
    }
    Ok(())
}

async fn build(
    builder: &Builder<'_>,
    tag: &str,
    mut context: BuildContext,
    base: &Base,
    scratch: &Path,
    progress: Progress<'_>,
) -> Result<()> {
    // A pulled base can do without: it has sources of its own.
    let apt = Apt::open(DEBIAN_RELEASE, &scratch.join("apt")).await;
    host::add_settings(&mut context, apt.as_ref().ok()).await?;

    let bootstrap = async { bootstrap::base_image(builder, &apt?, scratch, progress).await };
    let base_image = base_image(builder, base, bootstrap, progress).await?;
    builder.build(context, Some(&base_image), Some(tag)).await?;
    Ok(())
}

async fn base_image(
    builder: &Builder<'_>,
    base: &Base,
    bootstrap: impl Future<Output = Result<String>>,
    progress: Progress<'_>,
) -> Result<String> {
    let Base::Pull(image) = base else {
        return bootstrap.await;
    };
    let Err(error) = builder::pull(builder.docker, image, progress).await else {
        return Ok(image.clone());
    };
    progress(&format!(
        "Cannot pull {image}; using Debian's packages instead"
    ));
    bootstrap.await.with_context(|| {
        format!(
            "{error:#}. Set OUTRIDER_SANDBOX_BASE to a Debian 12 image that Docker has or can \
             pull. Assembling one from packages failed too"
        )
    })
}

#[cfg(test)]
mod tests;
