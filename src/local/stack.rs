use std::ffi::OsString;
use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail};
use outrider_proto::credentials::Credentials;

use super::Home;
use super::process::Process;
use crate::show;

/// The file that keeps the address given to `up --listen`.
const LISTEN: &str = "listen";
const ASIDE: &str = "results/demo-stack";

/// How much of the stack a command needs.
#[derive(Clone, Copy, PartialEq)]
pub enum Needs {
    /// No worker, so that reading about runs never sets one going.
    Scheduler,
    /// With no keys of its own. Each run brings those of the command that submitted it.
    Worker,
    /// As `Worker`, but only to replace what has died, never to undo `down`.
    Revival,
    /// What `up` starts: the worker keeps this shell's keys.
    Service { listen: Option<SocketAddr> },
}

pub struct Stack {
    pub home: Home,
    nats: Process,
    scheduler: Process,
    worker: Process,
    /// Where NATS is installed.
    tools: PathBuf,
    /// Variables that its roles get in place of this process's.
    settings: Vec<(&'static str, String)>,
}

impl Stack {
    pub fn new(home: Home) -> Self {
        let [nats, scheduler, worker] =
            ["nats", "scheduler", "worker"].map(|name| Process::new(&home, name));
        Self {
            tools: home.path().into(),
            settings: Vec::new(),
            home,
            nats,
            scheduler,
            worker,
        }
    }

    /// The demo's own stack, inside `home`.
    pub fn aside(home: &Home, settings: Vec<(&'static str, String)>) -> Result<Self> {
        Ok(Self {
            tools: home.path().into(),
            settings,
            ..Self::new(Home::at(&home.path().join(ASIDE))?)
        })
    }

    /// Stops it and forgets its runs and papers. Nobody else can do so while the lock is held.
    pub async fn clear(&self) -> Result<File> {
        let lock = self.lock("clear.lock").await?;
        self.stop().await?;
        for name in ["nats", "cache"] {
            outrider_sandbox::tree::remove(&self.home.path().join(name))?;
        }
        Ok(lock)
    }

    /// The API's address, if the scheduler is running.
    pub fn address(&self) -> Option<SocketAddr> {
        self.scheduler.ready()?.address
    }

    pub fn worker_holds_keys(&self) -> bool {
        self.worker.ready().is_some_and(|ready| ready.holds_keys)
    }

    pub fn is_whole(&self) -> bool {
        [&self.nats, &self.scheduler, &self.worker]
            .iter()
            .all(|process| process.is_running())
    }

    pub fn was_stopped(&self) -> bool {
        self.run_file("stopped").exists()
    }

    /// Starts whatever is not running, and returns the API's address.
    pub async fn ensure(&self, needs: Needs) -> Result<SocketAddr> {
        let _turn = self.take_turn().await?;
        if needs == Needs::Revival && self.was_stopped() {
            bail!("The local stack was stopped.");
        } else if needs != Needs::Scheduler {
            fs::remove_file(self.run_file("stopped")).ok();
        }
        if !self.nats.is_running() {
            // They would keep calling the old server's port.
            self.worker.stop().await?;
            self.scheduler.stop().await?;
            self.start_nats().await?;
            if needs != Needs::Revival && self.settings.is_empty() {
                show::note("Started the local stack. `outrider down` stops it.");
            }
        }
        let nats_url = self.nats.wait_for(|| self.nats_url()).await?;

        let listen = self.listen_address(needs);
        if listen.port() != 0 && self.address() != Some(listen) {
            self.scheduler.stop().await?;
        }
        if !self.scheduler.is_running() {
            let mut scheduler = self.role("scheduler", &self.scheduler, &nats_url)?;
            scheduler.arg("--listen").arg(listen.to_string());
            // Otherwise glibc keeps the memory that indexing papers has freed.
            scheduler.env("MALLOC_MMAP_THRESHOLD_", "131072");
            self.scheduler.spawn(without_keys(&mut scheduler))?;
        }
        let address = self.scheduler.wait_for(|| self.address()).await?;
        if matches!(needs, Needs::Service { listen: Some(_) }) {
            fs::write(self.run_file(LISTEN), listen.to_string())?;
        }

        if needs != Needs::Scheduler {
            if !self.worker.is_running() {
                let mut worker = self.role("worker", &self.worker, &nats_url)?;
                worker.arg("--allow-local-repos");
                // Otherwise glibc keeps a heap for each thread that has ever been busy.
                worker.env("MALLOC_ARENA_MAX", "1");
                let keeps_keys = matches!(needs, Needs::Service { .. });
                self.worker.spawn(if keeps_keys {
                    &mut worker
                } else {
                    without_keys(&mut worker)
                })?;
            }
            self.worker.wait_for(|| self.worker.ready()).await?;
        }
        Ok(address)
    }

    /// Returns whether anything was running.
    pub async fn stop(&self) -> Result<bool> {
        let _turn = self.take_turn().await?;
        fs::write(self.run_file("stopped"), "")?;
        fs::remove_file(self.run_file(LISTEN)).ok();
        // A demo that was killed leaves its stack running.
        if self.home.path().join(ASIDE).exists() {
            Box::pin(Self::aside(&self.home, Vec::new())?.stop()).await?;
        }
        Ok(self.worker.stop().await? | self.scheduler.stop().await? | self.nats.stop().await?)
    }

    /// The address given to `up` holds until `down`, whichever command replaces a dead scheduler.
    fn listen_address(&self, needs: Needs) -> SocketAddr {
        let chosen = match needs {
            Needs::Service { listen } => listen,
            _ => None,
        };
        let kept = || fs::read_to_string(self.run_file(LISTEN)).ok()?.parse().ok();
        chosen
            .or_else(kept)
            .unwrap_or((Ipv4Addr::LOCALHOST, 0).into())
    }

    /// Commands start and stop the stack one at a time.
    async fn take_turn(&self) -> Result<File> {
        self.lock("start.lock").await
    }

    async fn lock(&self, name: &str) -> Result<File> {
        let lock = File::create(self.run_file(name))?;
        Ok(tokio::task::spawn_blocking(move || lock.lock().map(|()| lock)).await??)
    }

    async fn start_nats(&self) -> Result<()> {
        let program = outrider_nats_install::ensure(&self.tools, &show::note).await?;
        let token = self.home.token("run/nats.token")?;
        let config = self.run_file("nats.conf");
        // Without `always`, a write is acknowledged minutes before it is on disk.
        fs::write(
            &config,
            format!(
                "listen: \"127.0.0.1:-1\"\nauthorization {{ token: \"{token}\" }}\njetstream {{ sync_interval: always }}\n"
            ),
        )?;
        let mut server = Command::new(program);
        server
            .env_clear()
            .current_dir(self.home.path())
            .arg("--config")
            .arg(config);
        server.arg("--store_dir").arg(self.home.path().join("nats"));
        self.nats
            .spawn(server.arg("--ports_file_dir").arg(self.run_file("")))
    }

    fn nats_url(&self) -> Option<String> {
        let ports =
            fs::read(self.run_file(&format!("nats-server_{}.ports", self.nats.pid()?))).ok()?;
        let ports: serde_json::Value = serde_json::from_slice(&ports).ok()?;
        let token = self.home.token("run/nats.token").ok()?;
        Some(
            ports["nats"][0]
                .as_str()?
                .replace("://", &format!("://{token}@")),
        )
    }

    fn role(&self, name: &str, process: &Process, nats_url: &str) -> Result<Command> {
        let program = std::env::current_exe().context("cannot find this program's own file")?;
        let mut command = Command::new(program);
        command
            .arg(name)
            .arg("--ready-file")
            .arg(&process.ready_file);
        command
            .env("OUTRIDER_HOME", self.home.path())
            .env("OUTRIDER_NATS_URL", nats_url)
            .envs(self.settings.clone())
            .env_remove("OUTRIDER_TOKEN");
        // The role outlives this folder, and git cannot start in one that has been deleted.
        command
            .current_dir(self.home.path())
            .envs(with_absolute_paths(std::env::vars_os()));
        Ok(command)
    }

    fn run_file(&self, name: &str) -> PathBuf {
        self.home.path().join("run").join(name)
    }
}

/// The variables that name a file, as they must be given to a process in another folder.
fn with_absolute_paths(
    variables: impl Iterator<Item = (OsString, OsString)>,
) -> impl Iterator<Item = (OsString, PathBuf)> {
    variables
        .filter(|(name, _)| name.as_encoded_bytes().ends_with(b"_FILE"))
        .filter_map(|(name, path)| Some((name, std::path::absolute(path).ok()?)))
}

fn without_keys(command: &mut Command) -> &mut Command {
    Credentials::variable_names().fold(command, |command, name| command.env_remove(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_role_does_not_depend_on_the_folder_that_it_was_started_from() {
        let home = tempfile::tempdir().unwrap();
        let stack = Stack::new(Home::at(home.path()).unwrap());
        let worker = stack.role("worker", &stack.worker, "nats://x").unwrap();
        assert_eq!(worker.get_current_dir(), Some(stack.home.path()));

        let given = [("A_FILE", "key"), ("B_FILE", ""), ("C", "key")];
        let given = given.map(|(name, value)| (name.into(), value.into()));
        let changed: Vec<_> = with_absolute_paths(given.into_iter()).collect();
        let key = std::env::current_dir().unwrap().join("key");
        assert_eq!(changed, [("A_FILE".into(), key)]);
    }

    #[tokio::test]
    async fn the_address_given_to_up_holds_until_down() {
        let home = tempfile::tempdir().unwrap();
        let stack = Stack::new(Home::at(home.path()).unwrap());
        fs::write(stack.run_file(LISTEN), "127.0.0.1:7000").unwrap();
        assert_eq!(stack.listen_address(Needs::Revival).port(), 7000);
        let listen = "127.0.0.1:7001".parse().ok();
        assert_eq!(stack.listen_address(Needs::Service { listen }).port(), 7001);
        stack.stop().await.unwrap();
        assert_eq!(stack.listen_address(Needs::Worker).port(), 0);
    }
}
