use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use tokio::fs;
use tokio::process::Command;

use crate::{mirrors, stdout_of};

const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

/// Read after the system's settings, whose proxies and credentials still apply. Their
/// hooks do not, since those write outside our folder.
const SETTINGS: &str = r#"
#clear APT::Update;
#clear APT::Default-Release;
Dir::Etc::sourceparts "-";
Dir::Etc::preferences "/dev/null";
Dir::Etc::preferencesparts "/dev/null";
Dir::State::status "/dev/null";
APT::Update::Error-Mode "any";
APT::Get::AllowUnauthenticated "false";
Acquire::AllowInsecureRepositories "false";
Acquire::Retries "2";
"#;

/// A private apt for one Debian release. It accepts only what Debian's keys signed.
pub struct Apt {
    dir: PathBuf,
    mirror: String,
}

impl Apt {
    /// Fetches the package list of `release` into `dir`, from the system's own mirror.
    #[tracing::instrument(name = "apt.open", skip(dir))]
    pub async fn open(release: &str, dir: &Path) -> Result<Self> {
        ensure!(
            Path::new(KEYRING).exists(),
            "this is not a Debian system: {KEYRING} is missing"
        );
        let mut first_failure = None;
        for mirror in mirrors::candidates().await? {
            match Self::open_mirror(mirror, release, dir).await {
                Ok(apt) => return Ok(apt),
                Err(error) => first_failure.get_or_insert(error),
            };
        }
        let failure = first_failure.unwrap_or_else(|| anyhow!("they name no Debian mirror"));
        Err(failure.context(format!(
            "the system's apt sources do not give Debian {release}"
        )))
    }

    async fn open_mirror(mirror: String, release: &str, dir: &Path) -> Result<Self> {
        let apt = Self {
            dir: dir.to_owned(),
            mirror,
        };
        let source = format!(
            "deb [signed-by={KEYRING} target=Packages] {} {release} main\n",
            apt.mirror
        );
        fs::create_dir_all(dir.join("lists/partial")).await?;
        fs::write(apt.sources_list(), source).await?;
        fs::write(dir.join("apt.conf"), SETTINGS).await?;
        stdout_of(apt.apt_get().arg("update")).await?;
        Ok(apt)
    }

    /// The mirror's URL, which may hold a password.
    pub fn mirror(&self) -> &str {
        &self.mirror
    }

    /// A sources list that names the mirror, the release and Debian's keys.
    pub fn sources_list(&self) -> PathBuf {
        self.dir.join("sources.list")
    }

    /// The system's proxy settings as the text of an `apt.conf`. They may hold a password.
    pub async fn proxy_settings(&self) -> Result<String> {
        let dump = [
            "dump",
            "--no-empty",
            "Acquire::http::Proxy",
            "Acquire::https::Proxy",
        ];
        stdout_of(Command::new("apt-config").args(dump)).await
    }

    /// Downloads one package without its dependencies, and returns the root of its files.
    #[tracing::instrument(name = "apt.unpack", skip(self))]
    pub async fn unpack(&self, package: &str) -> Result<PathBuf> {
        let dir = self.dir.join("packages").join(package);
        fs::create_dir_all(&dir).await?;
        stdout_of(self.apt_get().args(["download", package]).current_dir(&dir)).await?;
        let archive = fs::read_dir(&dir).await?.next_entry().await?;
        let archive = archive.with_context(|| format!("apt-get did not download {package}"))?;
        let root = dir.join("root");
        stdout_of(
            Command::new("dpkg-deb")
                .arg("-x")
                .arg(archive.path())
                .arg(&root),
        )
        .await?;
        Ok(root)
    }

    fn apt_get(&self) -> Command {
        let mut command = Command::new("apt-get");
        command.arg("-c").arg(self.dir.join("apt.conf"));
        for (setting, path) in [
            ("Dir::Etc::sourcelist", &self.sources_list()),
            ("Dir::State::lists", &self.dir.join("lists")),
            ("Dir::Cache", &self.dir),
        ] {
            command
                .arg("-o")
                .arg(format!("{setting}={}", path.display()));
        }
        command
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_unsigned_mirror_is_refused() {
        let dir = tempfile::tempdir().unwrap();
        let release = dir.path().join("mirror/dists/trixie");
        std::fs::create_dir_all(&release).unwrap();
        std::fs::write(
            release.join("Release"),
            "Codename: trixie\nComponents: main\n",
        )
        .unwrap();
        let mirror = format!("file:{}/mirror", dir.path().display());

        let opened = Apt::open_mirror(mirror, "trixie", &dir.path().join("apt")).await;

        let error = opened.err().unwrap().to_string();
        assert!(error.contains("is not signed"), "{error}");
    }
}
