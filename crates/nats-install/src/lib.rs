//! Finds a NATS server that is new enough, or installs one under Outrider's home.

mod image;

use std::fs::{self, File, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result, anyhow};
use backon::{BlockingRetryable, ConstantBuilder};
use outrider_debian::{Apt, Workbench};
use semver::Version;

/// The oldest server that Outrider runs on.
pub const MIN_VERSION: Version = Version::new(2, 10, 23);

const PROGRAM: &str = "nats-server";
/// Debian 12's own server is too old, and Debian 13's runs on it.
const DEBIAN_RELEASE: &str = "trixie";
const DEFAULT_IMAGE: &str = "nats:2.10.27";

/// Receives short lines for a person who is waiting.
pub type Progress<'a> = &'a (dyn Fn(&str) + Send + Sync);

/// The first server of [`MIN_VERSION`] or newer, on `PATH` or else in `home/bin`.
///
/// Blocks for the few milliseconds that `nats-server --version` takes.
pub fn find(home: &Path) -> Option<(PathBuf, Version)> {
    let path = env::var_os("PATH").unwrap_or_default();
    // A relative entry would mean whichever repository the user happens to be in.
    let folders = env::split_paths(&path).filter(|folder| folder.is_absolute());
    first_usable(folders.chain([home.join("bin")]))
}

/// The server that [`find`] gives, after installing one in `home/bin` if there is none.
///
/// It comes from Debian's package or, failing that, from the official Docker image
/// (`OUTRIDER_NATS_IMAGE` names another). Concurrent callers share one installation.
#[tracing::instrument(name = "nats.ensure", skip_all)]
pub async fn ensure(home: &Path, progress: Progress<'_>) -> Result<PathBuf> {
    if let Some((server, _)) = find(home) {
        return Ok(server);
    }
    let bin = home.join("bin");
    // Inside `bin`, so that the finished file can be renamed into place.
    let waiting = || progress("Waiting for another installation of NATS");
    let bench = Workbench::claim(&bin.join(".nats-install"), waiting).await?;
    if let Some((server, _)) = find(home) {
        return Ok(server);
    }
    let server = bin.join(PROGRAM);
    let image = env::var("OUTRIDER_NATS_IMAGE")
        .ok()
        .filter(|name| !name.is_empty());
    let image = image.as_deref().unwrap_or(DEFAULT_IMAGE);
    let package = from_debian(bench.scratch());
    install(&server, package, image, bench.scratch(), progress).await?;
    Ok(server)
}

/// Installs the file that `package` yields, or else the one in `image`.
async fn install(
    server: &Path,
    package: impl Future<Output = Result<PathBuf>>,
    image: &str,
    scratch: &Path,
    progress: Progress<'_>,
) -> Result<()> {
    progress("Installing the NATS server, which happens once");
    let Err(package_error) = package.await.and_then(|file| adopt(&file, server)) else {
        return Ok(());
    };
    progress(&format!("Taking the NATS server from the image {image}"));
    let copied = image::copy_server(image, scratch).await;
    copied
        .and_then(|file| adopt(&file, server))
        .map_err(|image_error| {
            anyhow!(
                "there is no {PROGRAM} {MIN_VERSION} or newer, and installing one failed.\n\
             From Debian's package: {package_error:#}\n\
             From the image {image}: {image_error:#}\n\
             Download it from https://github.com/nats-io/nats-server/releases, and put it on \
             PATH or at {}",
                server.display()
            )
        })
}

async fn from_debian(scratch: &Path) -> Result<PathBuf> {
    let apt = Apt::open(DEBIAN_RELEASE, &scratch.join("apt")).await?;
    Ok(apt.unpack(PROGRAM).await?.join("usr/sbin").join(PROGRAM))
}

/// Moves `file` to `server` in one step, once it has shown that it runs here.
fn adopt(file: &Path, server: &Path) -> Result<()> {
    fs::set_permissions(file, Permissions::from_mode(0o755))?;
    usable_version(file)?;
    File::open(file)?.sync_all()?;
    fs::rename(file, server).with_context(|| format!("cannot write {}", server.display()))
}

fn first_usable(folders: impl IntoIterator<Item = PathBuf>) -> Option<(PathBuf, Version)> {
    folders
        .into_iter()
        .map(|folder| folder.join(PROGRAM))
        .filter(|server| server.is_file())
        .find_map(|server| {
            usable_version(&server)
                .ok()
                .map(|version| (server, version))
        })
}

#[tracing::instrument]
fn usable_version(server: &Path) -> Result<Version> {
    let output = (|| Command::new(server).arg("--version").output())
        .retry(ConstantBuilder::new().with_delay(Duration::from_millis(50)))
        // A child that another thread is spawning can briefly hold a new file open.
        .when(|error| error.kind() == ErrorKind::ExecutableFileBusy)
        .sleep(thread::sleep)
        .call()
        .context("the server does not run on this system")?;
    let version = parse_version(&String::from_utf8_lossy(&output.stdout)).with_context(|| {
        let complaint = String::from_utf8_lossy(&output.stderr);
        format!("the server did not print its version. {}", complaint.trim())
    })?;
    anyhow::ensure!(version >= MIN_VERSION, "version {version} is too old");
    Ok(version)
}

fn parse_version(output: &str) -> Option<Version> {
    output.trim().strip_prefix("nats-server: v")?.parse().ok()
}

#[cfg(test)]
mod tests;
