//! Assembles a Debian base image from packages, for hosts that can pull none.

use std::path::{Path, PathBuf};

use anyhow::Result;
use outrider_debian::{Apt, stdout_of};
use tokio::fs;
use tokio::process::Command;

use crate::Progress;
use crate::builder::Builder;
use crate::recipe::{self, BuildContext, DEBIAN_RELEASE};

/// Debian 12 expects these links, and no package of its own brings them.
const MERGE_USR: &str = r#"for dir in bin sbin lib lib64; do mkdir -p "$1/usr/$dir" && ln -s "usr/$dir" "$1/$dir"; done"#;

/// Returns the id of the new base image.
pub(crate) async fn base_image(
    builder: &Builder<'_>,
    apt: &Apt,
    scratch: &Path,
    progress: Progress<'_>,
) -> Result<String> {
    progress("Downloading Debian's base packages");
    let mut context = BuildContext::new(recipe::BOOTSTRAP);
    context.add("rootfs.tar", unpacked_packages(apt, scratch).await?);
    progress("Setting up Debian");
    builder.build(context, None, None).await
}

/// Runs no package's scripts on the host, so it needs no privileges and changes nothing.
async fn unpacked_packages(apt: &Apt, scratch: &Path) -> Result<Vec<u8>> {
    let (proxy_settings, rootfs) = (scratch.join("proxy.conf"), scratch.join("rootfs.tar"));
    fs::write(&proxy_settings, apt.proxy_settings().await?).await?;
    stdout_of(
        Command::new(mmdebstrap(apt).await?)
            .env("TMPDIR", scratch)
            .args(["--mode=chrootless", "--variant=extract"])
            .args(["--include=?essential", "--include=apt,mawk,usr-is-merged"])
            // configure.sh installs from the cache. The checks are about package scripts,
            // and about a key that the sources list already names.
            .arg("--skip=cleanup/apt/cache,check/chrootless,check/signed-by")
            .args(["--setup-hook", MERGE_USR])
            .arg("--aptopt")
            .arg(proxy_settings)
            .arg(DEBIAN_RELEASE)
            .arg(&rootfs)
            .arg(apt.sources_list()),
    )
    .await?;
    Ok(fs::read(rootfs).await?)
}

async fn mmdebstrap(apt: &Apt) -> Result<PathBuf> {
    if stdout_of(Command::new("mmdebstrap").arg("--version"))
        .await
        .is_ok()
    {
        return Ok("mmdebstrap".into());
    }
    Ok(apt.unpack("mmdebstrap").await?.join("usr/bin/mmdebstrap"))
}
