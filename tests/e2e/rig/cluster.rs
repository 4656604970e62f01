//! NATS, a scheduler and workers as separate foreground processes, as on a fleet.

use std::fs;
use std::process::Stdio;

use outrider_proto::store::{Connection, Store};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::{Child, Command};
use tokio_util::sync::CancellationToken;

use super::{BRIEF, REPO, Rig, install_nats, text, until};

pub struct Cluster {
    nats_address: String,
    nats: Child,
    pub scheduler: Child,
}

/// Where a worker's connection to NATS goes dead: at the write that stores a stage's result.
#[derive(Clone, Copy, Debug)]
pub enum Cut {
    Before(&'static str),
    After(&'static str),
}

fn in_background(command: &mut Command) -> Child {
    command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
}

async fn json_in(file: std::path::PathBuf) -> Value {
    let read = || serde_json::from_slice::<Value>(&fs::read(&file).ok()?).ok();
    until(|| read().is_some()).await;
    read().unwrap()
}

async fn start_nats(rig: &Rig, port: &str) -> (Child, String) {
    let mut nats = rig.program(install_nats().await.to_str().unwrap());
    let nats = in_background(nats.args([
        "-a",
        "127.0.0.1",
        "-p",
        port,
        "-js",
        "-sd",
        "nats",
        "--ports_file_dir",
        ".",
    ]));
    let ports = json_in(
        rig.dir
            .path()
            .join(format!("nats-server_{}.ports", nats.id().unwrap())),
    )
    .await;
    (nats, text(&ports["nats"][0]).replace("nats://", ""))
}

impl Cluster {
    /// Points the rig's later commands at this cluster.
    pub async fn start(rig: &mut Rig) -> Self {
        let (nats, nats_address) = start_nats(rig, "-1").await;
        let (scheduler, address) = scheduler(rig, &nats_address).await;
        rig.set("OUTRIDER_SERVER", address);
        rig.set(
            "OUTRIDER_TOKEN",
            fs::read_to_string(rig.home().join("api.token")).unwrap(),
        );
        Self {
            nats_address,
            nats,
            scheduler,
        }
    }

    /// One more scheduler, and the address of its API.
    pub async fn another_scheduler(&self, rig: &Rig) -> (Child, String) {
        scheduler(rig, &self.nats_address).await
    }

    /// The stores, as a worker sees them.
    pub async fn store(&self) -> Store {
        let connection = Connection::open(&self.nats_address).await.unwrap();
        connection.store().await.unwrap()
    }

    pub async fn restart_nats(&mut self, rig: &Rig) {
        self.nats.kill().await.unwrap();
        (self.nats, _) = start_nats(rig, self.nats_address.rsplit(':').next().unwrap()).await;
    }

    /// Workers on different machines share nothing but NATS and Docker.
    pub fn worker(&self, rig: &Rig, machine: &str) -> Child {
        worker(rig, machine, &self.nats_address)
    }

    /// A worker, and a signal that its connection has gone dead at `cut`.
    pub async fn worker_cut_off(
        &self,
        rig: &Rig,
        machine: &str,
        cut: Cut,
    ) -> (Child, CancellationToken) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let worker = worker(rig, machine, &listener.local_addr().unwrap().to_string());
        let is_cut = CancellationToken::new();
        tokio::spawn(relay(
            listener,
            self.nats_address.clone(),
            cut,
            is_cut.clone(),
        ));
        (worker, is_cut)
    }

    pub async fn trigger(&self, rig: &Rig) -> String {
        let submitted = rig
            .outrider(&["trigger", "--repo", REPO, "--brief", BRIEF, "--json"])
            .await;
        text(&submitted.json()["run_id"]).into()
    }

    /// The run, once it has ended.
    pub async fn result(&self, rig: &Rig, run_id: &str) -> Value {
        let followed = rig.outrider(&["runs", "logs", "--follow", run_id]).await;
        assert_eq!(followed.code, 0, "{followed:?}");
        println!("{}", followed.stdout);
        rig.outrider(&["runs", "show", run_id, "--json"])
            .await
            .json()
    }
}

async fn scheduler(rig: &Rig, nats: &str) -> (Child, String) {
    let ready = rig.dir.path().join("ready");
    fs::remove_file(&ready).ok();
    let mut scheduler = rig.command(&[
        "scheduler",
        "--listen=127.0.0.1:0",
        "--lease-seconds=3",
        "--ready-file=ready",
    ]);
    let scheduler = in_background(scheduler.args(["--nats", nats]));
    (scheduler, text(&json_in(ready).await["address"]).into())
}

fn worker(rig: &Rig, machine: &str, nats: &str) -> Child {
    in_background(
        rig.command(&["worker", "--nats", nats])
            .env("OUTRIDER_HOME", rig.dir.path().join(machine)),
    )
}

async fn relay(
    listener: TcpListener,
    nats: String,
    cut: Cut,
    is_cut: CancellationToken,
) -> std::io::Result<()> {
    let (from_worker, mut to_worker) = listener.accept().await?.0.into_split();
    let (mut from_nats, mut to_nats) = TcpStream::connect(nats).await?.into_split();
    tokio::spawn(async move { tokio::io::copy(&mut from_nats, &mut to_worker).await });
    let mut from_worker = BufReader::new(from_worker);
    let (Cut::Before(stage) | Cut::After(stage)) = cut;
    loop {
        let mut command = String::new();
        if from_worker.read_line(&mut command).await? == 0 {
            return Ok(());
        }
        let is_publish = command.starts_with("PUB ") || command.starts_with("HPUB ");
        let length = command
            .split_whitespace()
            .last()
            .filter(|_| is_publish)
            .map(|length| length.parse::<usize>().unwrap() + 2);
        let mut payload = vec![0; length.unwrap_or(0)];
        from_worker.read_exact(&mut payload).await?;
        let is_the_write = command.contains("$KV.") && finishes(&payload, stage);
        if !(is_the_write && matches!(cut, Cut::Before(_))) {
            to_nats
                .write_all(&[command.as_bytes(), &payload].concat())
                .await?;
        }
        if is_the_write {
            is_cut.cancel();
            return std::future::pending().await;
        }
    }
}

fn finishes(payload: &[u8], stage: &str) -> bool {
    let json = payload
        .iter()
        .position(|&byte| byte == b'{')
        .map_or(&[][..], |start| &payload[start..]);
    let record: Value = serde_json::from_slice(json).unwrap_or_default();
    let mut stages = record["stages"].as_array().into_iter().flatten();
    stages.any(|stored| stored["name"] == stage && !stored["finished_at"].is_null())
}
