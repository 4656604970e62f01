//! A brief run's work done bare: checkout, two containers, commit and push.
//!
//! It has no fetch, queue, record, gateway, guard, watchdog, gate or PR.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bollard::Docker;
use bollard::models::ContainerCreateBody;
use bollard::query_parameters::AttachContainerOptionsBuilder;
use futures::TryStreamExt;
use outrider_sandbox::{Engine, HOME, Limits, User};
use outrider_sandbox_images::{GATEWAY_SOCKET, GATEWAY_URL};
use outrider_scripted_model::Request;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpStream, UnixListener};
use tokio_util::task::AbortOnDropHandle;

use crate::rig::{Rig, git, text};
use crate::table::Samples;

const BUNDLE: &str = ".remyx-recommendation";

#[derive(Default)]
pub struct Steps {
    pub prepare: Samples,
    pub draft: Samples,
    pub review: Samples,
    pub publish: Samples,
}

pub struct Floor {
    dir: TempDir,
    work_tree: PathBuf,
    push_url: String,
    /// Sent unasked, which saves a round trip.
    login: String,
    docker: Docker,
    draft: Session,
    review: Session,
    _relay: AbortOnDropHandle<()>,
}

struct Session {
    container: ContainerCreateBody,
    prompt: String,
}

impl Floor {
    /// `calls` are those of a real run, which supply the model, prompts and tools.
    pub async fn new(rig: &Rig, repo: &str, calls: &[Request]) -> Self {
        let dir = tempfile::tempdir_in(&rig.dir).unwrap();
        let origin = rig.github.git_dir(repo).display().to_string();
        git(dir.path(), &["clone", "--bare", &origin, "mirror"]);

        let socket = dir.path().join("relay.sock");
        let listener = UnixListener::bind(&socket).unwrap();
        fs::set_permissions(&socket, Permissions::from_mode(0o666)).unwrap();
        let relay = tokio::spawn(relay(listener, rig.model.url().replace("http://", "")));

        let engine = Engine::connect().await.unwrap();
        let work_tree = dir.path().join("tree");
        let mut first_calls = calls.iter().filter(|call| call.turn() == 0);
        let mut session =
            || Session::like(first_calls.next().unwrap(), &engine, &work_tree, &socket);
        let login = BASE64_STANDARD.encode(format!("x-access-token:{}", rig.github.token()));
        Self {
            draft: session(),
            review: session(),
            push_url: format!("{}{repo}.git", rig.github.web_url()),
            login: format!("http.extraHeader=Authorization: Basic {login}"),
            docker: engine.docker().clone(),
            _relay: AbortOnDropHandle::new(relay),
            work_tree,
            dir,
        }
    }

    pub async fn run(&self, branch: &str, steps: &mut Steps) {
        steps.prepare.time(async { self.check_out() }).await;
        steps.draft.time(self.draft.run(&self.docker)).await;
        steps.review.time(self.review.run(&self.docker)).await;
        steps.publish.time(async { self.push(branch) }).await;
    }

    /// Not timed, since the worker too clears up after the command has returned.
    pub fn clear(&self) {
        fs::remove_dir_all(&self.work_tree).unwrap();
    }

    fn check_out(&self) {
        let clone = [
            "clone",
            "--shared",
            "--single-branch",
            "--no-tags",
            "--no-checkout",
            "--template=",
            "--config=checkout.workers=0",
            "--config=maintenance.auto=false",
            // With these two, a new owner does not make git read every file again.
            "--config=core.checkStat=minimal",
            "--config=core.trustctime=false",
            "mirror",
            "tree",
        ];
        git(self.dir.path(), &clone);
        let info = self.work_tree.join(".git/info");
        fs::create_dir(&info).unwrap();
        let raw_bytes = "* -text -eol -filter -ident -working-tree-encoding";
        fs::write(info.join("attributes"), raw_bytes).unwrap();
        fs::write(info.join("exclude"), BUNDLE).unwrap();
        self.git(&["read-tree", "--reset", "-u", "HEAD"]);
        fs::create_dir(self.work_tree.join(BUNDLE)).unwrap();
        if rustix::process::geteuid().is_root() {
            let mut chown = std::process::Command::new("chown");
            chown.args(["-R", &sandbox_user()]).arg(&self.work_tree);
            assert!(chown.status().unwrap().success());
        }
    }

    fn push(&self, branch: &str) {
        self.git(&["add", "--all"]);
        // Unlike `git commit`, these do not look at every file a second time.
        let tree = self.git(&["write-tree"]);
        let commit = self.git(&["commit-tree", &tree, "-p", "HEAD", "-m", branch]);
        let refspec = format!("{commit}:refs/heads/{branch}");
        self.git(&["-c", &self.login, "push", &self.push_url, &refspec]);
    }

    /// Naming the git folder spares git its check of the owner.
    fn git(&self, args: &[&str]) -> String {
        git(&self.work_tree, &[&["--git-dir=.git"], args].concat())
    }
}

impl Session {
    /// The session that began with `call`, in a container as locked down as the worker's.
    fn like(call: &Request, engine: &Engine, work_tree: &Path, socket: &Path) -> Self {
        let (limits, host) = (Limits::default(), engine.describe());
        let access = if call.has_tool("Bash") { "rw" } else { "ro" };
        let (tree, user) = (work_tree.display(), User::for_this_process());
        let container = json!({
            "Image": outrider_sandbox_images::tag(),
            "Cmd": claude_command(call),
            "Env": [
                format!("ANTHROPIC_BASE_URL={GATEWAY_URL}"),
                "ANTHROPIC_API_KEY=placeholder",
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
                "DISABLE_AUTOUPDATER=1",
                "DISABLE_TELEMETRY=1",
                "CI=true",
            ],
            "WorkingDir": "/workspace",
            "User": sandbox_user(),
            "NetworkDisabled": true,
            "OpenStdin": true,
            "StdinOnce": true,
            "HostConfig": {
                "CapDrop": ["ALL"],
                "SecurityOpt": ["no-new-privileges"],
                "ReadonlyRootfs": true,
                "Init": true,
                "NetworkMode": "none",
                "IpcMode": "private",
                "CgroupnsMode": "private",
                "LogConfig": {"Type": "none"},
                "Binds": [
                    format!("{tree}:/workspace:{access}"),
                    format!("{tree}/.git:/workspace/.git:ro"),
                    format!("{}:{GATEWAY_SOCKET}:ro", socket.display()),
                ],
                "Tmpfs": {"/tmp": "exec,mode=1777", HOME: format!("exec,uid={}", user.uid)},
                "Memory": host.enforced.memory.then_some(limits.memory_bytes),
                "PidsLimit": host.enforced.pids.then_some(limits.pids),
            },
        });
        // Claude Code puts its own reminders in blocks before the prompt.
        let content = &call.body["messages"][0]["content"];
        let prompt = content.as_array().and_then(|blocks| blocks.last());
        Self {
            container: serde_json::from_value(container).unwrap(),
            prompt: text(prompt.map_or(content, |block| &block["text"])).into(),
        }
    }

    async fn run(&self, docker: &Docker) {
        let created = docker.create_container(None, self.container.clone()).await;
        let id = created.unwrap().id;
        let streams = AttachContainerOptionsBuilder::new()
            .stream(true)
            .stdin(true)
            .stdout(true)
            .stderr(true);
        let attached = docker.attach_container(&id, Some(streams.build())).await;
        let mut attached = attached.unwrap();
        docker.start_container(&id, None).await.unwrap();
        let prompt = self.prompt.as_bytes();
        attached.input.write_all(prompt).await.unwrap();
        attached.input.shutdown().await.unwrap();
        let printed = attached.output.map_ok(|frame| frame.to_string());
        let printed: String = printed.try_collect().await.unwrap();
        let exit = docker.wait_container(&id, None).try_next().await;
        docker.remove_container(&id, None).await.unwrap();

        let result = printed.lines().last().unwrap_or_default();
        let result: Value = serde_json::from_str(result).unwrap_or_default();
        assert!(exit.is_ok() && result["is_error"] == false, "{printed}");
    }
}

/// The relay is listening long before Claude Code has loaded, so nothing waits for it.
fn claude_command(call: &Request) -> Vec<String> {
    let shell = format!(
        "socat TCP4-LISTEN:27183,bind=127.0.0.1,fork,nodelay UNIX-CONNECT:{GATEWAY_SOCKET} \
         >/dev/null 2>&1 & \
         exec claude --print --output-format stream-json --verbose --dangerously-skip-permissions \
         --setting-sources '' --strict-mcp-config --disable-slash-commands \"$@\""
    );
    let mut command = vec!["sh".into(), "-c".into(), shell, "sh".into()];
    let mut tools = Vec::new();
    for tool in call.body["tools"].as_array().unwrap() {
        match text(&tool["name"]) {
            "StructuredOutput" => command.push(format!("--json-schema={}", tool["input_schema"])),
            name => tools.push(name),
        }
    }
    command.push(format!("--tools={}", tools.join(",")));
    command.push(format!("--model={}", text(&call.body["model"])));
    command
}

fn sandbox_user() -> String {
    let User { uid, gid } = User::for_this_process();
    format!("{uid}:{gid}")
}

async fn relay(listener: UnixListener, model: String) {
    loop {
        let (mut agent, _) = listener.accept().await.unwrap();
        let mut model = TcpStream::connect(&model).await.unwrap();
        model.set_nodelay(true).unwrap();
        tokio::spawn(async move { tokio::io::copy_bidirectional(&mut agent, &mut model).await });
    }
}
