//! The proxy between a socket and two servers on loopback: a registry, and a host that is not one.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::{AUTHORIZATION, LOCATION};
use axum::response::{IntoResponse, Response};
use outrider_registry_proxy::{Kind, Proxy, Settings};
use serde_json::json;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, UnixStream};

const ORIGIN: &str = "http://door";
/// For `me:secret`.
const LOGIN: &str = "Basic bWU6c2VjcmV0";

struct Server {
    url: String,
    seen: Arc<Mutex<Vec<String>>>,
}

impl Server {
    async fn start(answer: impl Fn(&str) -> Response + Clone + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            seen: Arc::default(),
        };
        let seen = server.seen.clone();
        let handle = async move |request: Request| {
            let logins = request.headers().get_all(AUTHORIZATION).iter();
            let logins: String = logins.map(|login| login.to_str().unwrap()).collect();
            let line = format!("{} {} {logins}", request.method(), request.uri());
            seen.lock().unwrap().push(line.trim().into());
            answer(request.uri().path())
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(handle)).into_future());
        server
    }

    fn seen(&self) -> Vec<String> {
        self.seen.lock().unwrap().clone()
    }
}

struct Rig {
    proxy: Proxy,
    registry: Server,
    other: Server,
    /// Where the other host redirects to, if anywhere.
    onward: Arc<Mutex<Option<String>>>,
    dir: TempDir,
}

fn redirect(to: String) -> Response {
    (StatusCode::FOUND, [(LOCATION, to)]).into_response()
}

fn registry_answer(path: &str, other: &str) -> Response {
    match path {
        "/team/html/" => format!(
            "<a HREF='../../store/a.whl?key=signed&amp;b=1#sha256=00'>a</a> <a href=\"{other}/b.whl\">"
        )
        .into_response(),
        "/team/json/" => json!({"files": [{"url": "/store/c.whl"}]}).to_string().into_response(),
        "/team/config.json" => {
            let template = format!("{other}/{{lowerprefix}}/{{crate}}-{{version}}.crate");
            json!({"dl": template, "api": other}).to_string().into_response()
        }
        "/team/moved.tgz/-/a.tgz" => redirect(format!("{other}/signed")),
        "/team/loop" => redirect("loop".into()),
        "/team/private" => (StatusCode::UNAUTHORIZED, format!("{LOGIN} is wrong")).into_response(),
        _ => ([("set-cookie", "session=secret")], "the registry's file").into_response(),
    }
}

impl Rig {
    async fn new() -> Self {
        let onward = Arc::<Mutex<Option<String>>>::default();
        let set = onward.clone();
        let other = Server::start(move |_| match set.lock().unwrap().clone() {
            Some(url) => redirect(url),
            None => "the other's file".into_response(),
        })
        .await;
        let other_url = other.url.clone();
        let registry = Server::start(move |path| registry_answer(path, &other_url)).await;
        // Longer than a socket's address may be.
        let dir = tempfile::Builder::new()
            .prefix(&"x".repeat(120))
            .tempdir()
            .unwrap();
        let url = registry.url.replace("//", "//me:secret@") + "/team";
        let cargo =
            format!("source.crates-io.replace-with = 'a'\nsource.a.registry = 'sparse+{url}'");
        std::fs::write(dir.path().join("config.toml"), cargo).unwrap();
        let settings = Settings::in_home(dir.path())
            .with("CARGO_HOME", dir.path().to_str().unwrap())
            .with("PIP_INDEX_URL", &url)
            .with("npm_config_registry", &url);
        let kinds = [Kind::Pypi, Kind::Npm, Kind::Cargo];
        let registries = kinds
            .map(|kind| settings.registries(kind).unwrap())
            .concat();
        let proxy = Proxy::serve(&dir.path().join("socket"), ORIGIN, registries).unwrap();
        Self {
            proxy,
            registry,
            other,
            onward,
            dir,
        }
    }

    /// The whole answer. The request is sent as it is written.
    async fn ask(&self, request: &str) -> String {
        let mut stream = connect(&self.dir).await.unwrap();
        let head = "Host: door\r\nAuthorization: the client's\r\nConnection: close";
        let request = format!("{request} HTTP/1.1\r\n{head}\r\n\r\n");
        stream.write_all(request.as_bytes()).await.unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).await.unwrap();
        assert!(
            !answer.contains("secret") && !answer.contains(LOGIN),
            "{answer}"
        );
        assert!(!answer.contains("127.0.0.1"), "{answer}");
        answer
    }

    /// The paths of the links in a page.
    async fn links(&self, path: &str) -> Vec<String> {
        let page = self.ask(&format!("GET {path}")).await;
        let links = page.split('"').filter_map(|text| text.strip_prefix(ORIGIN));
        links.map(String::from).collect()
    }
}

async fn connect(dir: &TempDir) -> std::io::Result<UnixStream> {
    let short = tempfile::tempdir()?;
    std::os::unix::fs::symlink(dir, short.path().join("dir"))?;
    UnixStream::connect(short.path().join("dir/socket")).await
}

#[tokio::test]
async fn only_reads_of_packages_reach_a_registry() {
    let rig = Rig::new().await;
    let other = &rig.other.url;
    let address = other.trim_start_matches("http://");
    for (status, request) in [
        (405, "PUT /npm/0/a".into()),
        (405, "POST /pypi/0/a/".into()),
        (405, "DELETE /npm/0/a/-/a.tgz".into()),
        (405, format!("CONNECT {address}")),
        (403, format!("GET {other}/a")),
        (403, format!("GET /npm/0/{other}/a.tgz")),
        (403, format!("GET /npm/0///{address}/a.tgz")),
        (403, "GET /npm/0/../a.tgz".into()),
        (403, "GET /npm/0/%2e%2e%2fa.tgz".into()),
        (403, "GET /npm/0/..;/a.tgz".into()),
        (403, "GET /npm/0/-/whoami".into()),
        (403, "GET /cargo/0/api/v1/me".into()),
        (403, "GET /cargo/0/crate-files/....a/1/00".into()),
        (403, "GET /pypi/1/a/".into()),
        (403, "GET /go/0/a/@v/list".into()),
        (403, "GET /files/00/a.whl".into()),
    ] {
        let answer = rig.ask(&request).await;
        assert!(
            answer.starts_with(&format!("HTTP/1.1 {status}")),
            "{request}: {answer}"
        );
    }
    assert_eq!([rig.registry.seen(), rig.other.seen()].concat(), [""; 0]);

    let answer = rig.ask("GET /npm/0/a/-/a.tgz?write=true").await;
    assert!(answer.ends_with("the registry's file"), "{answer}");
    assert_eq!(
        rig.registry.seen(),
        [format!("GET /team/a/-/a.tgz {LOGIN}")]
    );
}

#[tokio::test]
async fn links_lead_through_the_proxy_and_not_to_any_host_that_a_page_names() {
    let rig = Rig::new().await;
    let [own, foreign] = rig.links("/pypi/0/html/").await.try_into().unwrap();
    let own = own.strip_suffix("#sha256=00").unwrap();
    assert!(own.ends_with("/a.whl"), "{own}");
    let [from_json] = rig.links("/pypi/0/json/").await.try_into().unwrap();
    for path in [own, &format!("{own}.metadata"), &from_json, &foreign] {
        rig.ask(&format!("GET {path}")).await;
    }
    let files = [
        "a.whl?key=signed&b=1",
        "a.whl.metadata?key=signed&b=1",
        "c.whl",
    ];
    let expected = files.map(|file| format!("GET /store/{file} {LOGIN}"));
    assert_eq!(rig.registry.seen()[2..], expected);
    assert_eq!(rig.other.seen(), [""; 0]);
}

#[tokio::test]
async fn another_host_that_the_registry_sends_to_gets_no_credentials() {
    let rig = Rig::new().await;
    let [template] = rig.links("/cargo/0/config.json").await.try_into().unwrap();
    let download = template.replace("{crate}/{version}/{sha256-checksum}", "Serde/1.0.0/00");
    for path in ["/npm/0/moved.tgz/-/a.tgz", &download] {
        let answer = rig.ask(&format!("GET {path}")).await;
        assert!(answer.ends_with("the other's file"), "{answer}");
    }
    assert_eq!(
        rig.other.seen(),
        ["GET /signed", "GET /se/rd/Serde-1.0.0.crate"]
    );
}

#[tokio::test]
async fn another_host_can_neither_spend_the_credentials_nor_lead_to_a_third() {
    let rig = Rig::new().await;
    let third = Server::start(|_| "internal".into_response()).await;
    for (server, status) in [(&rig.registry, "200"), (&third, "502")] {
        *rig.onward.lock().unwrap() = Some(format!("{}/account", server.url));
        let answer = rig.ask("GET /npm/0/moved.tgz/-/a.tgz").await;
        assert_eq!(answer.split(' ').nth(1), Some(status), "{answer}");
    }
    assert_eq!(rig.registry.seen()[1], "GET /account");
    assert_eq!(third.seen(), [""; 0]);
}

#[tokio::test]
async fn a_link_that_was_altered_or_is_another_proxys_leads_nowhere() {
    let (rig, second) = (Rig::new().await, Rig::new().await);
    let [link] = rig.links("/pypi/0/json/").await.try_into().unwrap();
    let mut altered = link.clone();
    altered.replace_range(40..41, if &link[40..41] == "A" { "B" } else { "A" });
    for (rig, path) in [(&rig, altered), (&second, link)] {
        let answer = rig.ask(&format!("GET {path}")).await;
        assert!(answer.starts_with("HTTP/1.1 403"), "{answer}");
    }
}

#[tokio::test]
async fn failures_are_named_without_the_registrys_words() {
    let rig = Rig::new().await;
    assert!(
        rig.ask("GET /npm/0/private")
            .await
            .starts_with("HTTP/1.1 401")
    );
    assert!(rig.ask("GET /npm/0/loop").await.starts_with("HTTP/1.1 502"));
    let troubles = rig.proxy.troubles().concat();
    assert!(
        troubles.contains("401") && troubles.contains("redirects"),
        "{troubles}"
    );
}

#[tokio::test]
async fn dropping_the_proxy_closes_the_socket_and_open_connections() {
    let rig = Rig::new().await;
    let mut open = connect(&rig.dir).await.unwrap();
    open.write_all(b"GET / HTTP/1.1\r\n\r\n").await.unwrap();
    open.read_u8().await.unwrap();
    drop(rig.proxy);
    let mut rest = Vec::new();
    let closed = open.read_to_end(&mut rest);
    let soon = std::time::Duration::from_secs(10);
    tokio::time::timeout(soon, closed).await.unwrap().unwrap();
    assert!(connect(&rig.dir).await.is_err());
}

#[tokio::test]
async fn a_package_managers_own_http_proxy_is_used() {
    let relay = Server::start(|_| "relayed".into_response()).await;
    let mut rig = Rig::new().await;
    rig.dir = tempfile::tempdir().unwrap();
    let settings = Settings::in_home(rig.dir.path())
        .with("npm_config_registry", "http://registry.invalid")
        .with("npm_config_proxy", &relay.url);
    let registries = settings.registries(Kind::Npm).unwrap();
    rig.proxy = Proxy::serve(&rig.dir.path().join("socket"), ORIGIN, registries).unwrap();
    assert!(rig.ask("GET /npm/0/a/-/a.tgz").await.ends_with("relayed"));
    assert_eq!(relay.seen(), ["GET http://registry.invalid/a/-/a.tgz"]);
}
