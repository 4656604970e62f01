use std::io;
use std::path::PathBuf;

/// Why a container could not be run. A limit that was hit is an [`Ending`](crate::Ending).
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "Docker does not answer at {host} ({reason}). Install Docker Engine and start it, \
         or point DOCKER_HOST at its socket"
    )]
    NoDocker { host: String, reason: String },

    #[error(
        "this user may not use Docker at {host}. Join the docker group with \
         `sudo usermod -aG docker $USER`, then log in again"
    )]
    PermissionDenied { host: String },

    #[error(transparent)]
    Unsupported(#[from] Unsupported),

    #[error("refusing to start a container: {0}")]
    InvalidSpec(&'static str),

    #[error("refusing to mount through the symlink {0}. Replace it with a real file or folder")]
    SymlinkMount(PathBuf),

    #[error("cannot use the mounted path {path}")]
    Mount { path: PathBuf, source: io::Error },

    #[error(
        "Docker did not apply the isolation setting {0}, so the container was not started. \
         Check the daemon's warnings with `docker info`"
    )]
    NotApplied(String),

    #[error(
        "the image declares the volume {0}, which no disk limit covers. Remove its VOLUME line"
    )]
    ImageVolume(String),

    #[error("Docker failed to {action}")]
    Docker {
        action: &'static str,
        source: bollard::errors::Error,
    },
}

impl Error {
    /// For `map_err` on a Docker call.
    pub(crate) fn docker(action: &'static str) -> impl FnOnce(bollard::errors::Error) -> Self {
        move |source| Self::Docker { action, source }
    }
}

/// A working Docker on which the sandbox cannot work.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unsupported {
    #[error(
        "Docker is on another machine, where it cannot mount this one's files. \
         Run the worker there, or point DOCKER_HOST at a local socket"
    )]
    Remote,

    #[error(
        "Docker is rootless, so a container's user cannot own the workspace. \
         Point DOCKER_HOST at a Docker Engine that runs as root"
    )]
    Rootless,

    #[error(
        "Docker remaps users, so a container's user cannot own the workspace. \
         Remove `userns-remap` from daemon.json, or point DOCKER_HOST at another daemon"
    )]
    UsernsRemap,

    #[error("Docker's API version is {0}. Upgrade to Docker Engine 20.10 (API 1.41) or newer")]
    TooOld(String),
}

/// The HTTP status with which Docker refused a call.
pub(crate) fn status_of(error: &bollard::errors::Error) -> Option<u16> {
    match error {
        bollard::errors::Error::DockerResponseServerError { status_code, .. } => Some(*status_code),
        _ => None,
    }
}
