//! The connection to Docker, and what that Docker can do.

use std::collections::HashMap;
use std::error::Error as StdError;
use std::time::Duration;
use std::{fmt, io, iter};

use bollard::models::SystemInfo;
use bollard::query_parameters::ListContainersOptionsBuilder;
use bollard::{ClientVersion, Docker};
use url::{Host, Url};

use crate::{Error, Owner, Unsupported, container};

const DEFAULT_HOST: &str = "unix:///var/run/docker.sock";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const MIN_API: ClientVersion = ClientVersion {
    major_version: 1,
    minor_version: 41,
};

/// A local Docker on which the sandbox works. Cheap to clone.
#[derive(Clone)]
pub struct Engine {
    docker: Docker,
    description: Description,
}

/// Facts about the daemon. `Display` gives one line for `doctor`.
#[derive(Clone, Debug)]
pub struct Description {
    pub version: String,
    pub api_version: String,
    pub cpus: u32,
    pub enforced: Enforced,
}

/// The limits that Docker itself can enforce on this host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Enforced {
    pub memory: bool,
    pub swap: bool,
    pub pids: bool,
    pub cpu: bool,
}

impl Engine {
    /// Connects to `DOCKER_HOST`, the current Docker context or the default socket.
    pub async fn connect() -> Result<Self, Error> {
        let host = bollard::context::resolve_host(DEFAULT_HOST)
            .map_err(Error::docker("read its current context"))?;
        Self::connect_to(&host).await
    }

    /// Connects to an address written like `DOCKER_HOST`.
    #[tracing::instrument(name = "docker.connect", skip_all)]
    pub async fn connect_to(host: &str) -> Result<Self, Error> {
        if is_remote(host) {
            return Err(Unsupported::Remote.into());
        }
        let (docker, info) = greet(host)
            .await
            .map_err(|error| explain_failure(host, &error))?;
        check_supported(docker.client_version(), &info)?;
        let description = Description::new(docker.client_version(), info);
        Ok(Self {
            docker,
            description,
        })
    }

    pub fn docker(&self) -> &Docker {
        &self.docker
    }

    pub fn describe(&self) -> &Description {
        &self.description
    }

    /// The id and owner of every container of one installation, running or not.
    #[tracing::instrument(name = "docker.list", skip(self))]
    pub async fn containers(&self, installation: &str) -> Result<Vec<(String, Owner)>, Error> {
        let label = format!("{}={installation}", Owner::INSTALLATION);
        let options = ListContainersOptionsBuilder::new()
            .all(true)
            .filters(&HashMap::from([("label", vec![label])]))
            .build();
        let listed = self.docker.list_containers(Some(options)).await;
        Ok(listed
            .map_err(Error::docker("list containers"))?
            .into_iter()
            .filter_map(|container| Some((container.id?, Owner::from_labels(container.labels?)?)))
            .collect())
    }

    /// Kills and removes a container, and returns once it is gone. It may be gone already.
    pub async fn remove(&self, id: &str) -> Result<(), Error> {
        container::remove(&self.docker, id).await
    }
}

async fn greet(host: &str) -> Result<(Docker, SystemInfo), bollard::errors::Error> {
    let docker = Docker::connect_with_host(host)?;
    let usual_timeout = docker.timeout();
    let docker = docker
        .with_timeout(CONNECT_TIMEOUT)
        .negotiate_version()
        .await?;
    let info = docker.info().await?;
    Ok((docker.with_timeout(usual_timeout), info))
}

/// Loopback counts as local: a sidecar daemon shares the worker's volumes.
fn is_remote(host: &str) -> bool {
    let Ok(url) = Url::parse(host) else {
        return false;
    };
    match (url.scheme(), url.host_str().map(Host::parse)) {
        ("unix", _) => false,
        (_, Some(Ok(Host::Domain(name)))) => name != "localhost",
        (_, Some(Ok(Host::Ipv4(address)))) => !address.is_loopback(),
        (_, Some(Ok(Host::Ipv6(address)))) => !address.is_loopback(),
        (_, _) => false,
    }
}

fn explain_failure(host: &str, error: &(dyn StdError + 'static)) -> Error {
    let host = host.to_owned();
    let cause = iter::successors(Some(error), |&error| error.source())
        .last()
        .unwrap_or(error);
    match cause.downcast_ref().map(io::Error::kind) {
        Some(io::ErrorKind::PermissionDenied) => Error::PermissionDenied { host },
        _ => Error::NoDocker {
            host,
            reason: cause.to_string(),
        },
    }
}

fn check_supported(api: ClientVersion, info: &SystemInfo) -> Result<(), Unsupported> {
    let has = |option: &str| info.security_options.iter().flatten().any(|o| o == option);
    if api < MIN_API {
        Err(Unsupported::TooOld(api.to_string()))
    } else if has("name=rootless") {
        Err(Unsupported::Rootless)
    } else if has("name=userns") {
        Err(Unsupported::UsernsRemap)
    } else {
        Ok(())
    }
}

impl Description {
    fn new(api: ClientVersion, info: SystemInfo) -> Self {
        Self {
            version: info.server_version.unwrap_or_default(),
            api_version: api.to_string(),
            cpus: info.ncpu.and_then(|n| n.try_into().ok()).unwrap_or(1),
            enforced: Enforced {
                memory: info.memory_limit == Some(true),
                swap: info.memory_limit == Some(true) && info.swap_limit == Some(true),
                pids: info.pids_limit == Some(true),
                cpu: info.cpu_cfs_quota == Some(true),
            },
        }
    }
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let by = |docker, otherwise| if docker { "Docker" } else { otherwise };
        write!(
            f,
            "Docker {} (API {}); limits: memory by {}, swap by {}, processes by {}, CPU by {}, \
             disk by the worker",
            self.version,
            self.api_version,
            by(self.enforced.memory, "the worker"),
            by(self.enforced.swap, "nothing"),
            by(self.enforced.pids, "the worker"),
            by(self.enforced.cpu, "nothing"),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_sockets_and_loopback_are_local() {
        for host in [
            DEFAULT_HOST,
            "tcp://localhost:2375",
            "tcp://127.0.0.1:1",
            "tcp://[::1]:1",
        ] {
            assert!(!is_remote(host), "{host}");
        }
        for host in ["ssh://me@build.invalid", "tcp://192.0.2.1:2376"] {
            assert!(is_remote(host), "{host}");
        }
    }

    #[test]
    fn a_forbidden_socket_points_to_the_docker_group() {
        let error = io::Error::from(io::ErrorKind::PermissionDenied);
        let message = explain_failure(DEFAULT_HOST, &error).to_string();
        assert!(message.contains("docker group"), "{message}");
    }

    #[test]
    fn an_api_before_1_41_is_refused() {
        let api = ClientVersion {
            minor_version: 40,
            ..MIN_API
        };
        let info = SystemInfo::default();
        assert_eq!(
            check_supported(api, &info),
            Err(Unsupported::TooOld("1.40".into()))
        );
        assert_eq!(check_supported(MIN_API, &info), Ok(()));
    }
}
