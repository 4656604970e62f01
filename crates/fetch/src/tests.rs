use std::io::{self, Read, Write};
use std::net::TcpListener;
use std::sync::Mutex;

use flate2::{Compression, read::GzEncoder};
use outrider_fake_hubs::{FakeHubs, Fault};

use super::*;

const LIMIT: usize = 10_000;

async fn trusted() -> (FakeHubs, Fetcher) {
    let server = FakeHubs::start().await;
    let fetcher = Fetcher::new(vec![server.url()]);
    (server, fetcher)
}

/// Answers one request with `head` and `body`, then with `more` until the client hangs up.
fn raw_server(head: &str, body: Vec<u8>, more: &'static [u8], pause: Duration) -> Url {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let head = format!("HTTP/1.1 200 OK\r\n{head}\r\n\r\n");
    std::thread::spawn(move || -> io::Result<()> {
        let (mut stream, _) = listener.accept()?;
        assert!(stream.read(&mut [0; 4096])? > 0);
        stream.write_all(&[head.into_bytes(), body].concat())?;
        while !more.is_empty() {
            stream.write_all(more)?;
            std::thread::sleep(pause);
        }
        Ok(())
    });
    url.parse().unwrap()
}

async fn get_raw(head: &str, body: Vec<u8>, more: &'static [u8]) -> Result<Vec<u8>, Error> {
    let url = raw_server(head, body, more, Duration::ZERO);
    Fetcher::new(vec![url.clone()]).get(&url, LIMIT).await
}

#[tokio::test]
async fn a_private_address_gets_no_connection_by_any_name_or_redirect() {
    let (server, fetcher) = trusted().await;
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    for start in [
        "https://localhost",
        "https://127.0.0.1",
        "https://0x7f.1",
        "http://127.0.0.1",
    ] {
        let target = format!("{start}:{port}/");
        server.fail("/hop", Fault::Redirect(target.clone()), 1);
        for url in [target.parse().unwrap(), under(&server.url(), "hop")] {
            let outcome = fetcher.get(&url, LIMIT).await;
            assert!(
                matches!(outcome, Err(Error::Refused(_))),
                "{start}: {outcome:?}"
            );
        }
    }
    assert_eq!(
        listener.accept().unwrap_err().kind(),
        io::ErrorKind::WouldBlock
    );
}

#[tokio::test]
async fn a_redirect_cannot_leave_the_path_of_a_base() {
    let server = FakeHubs::start().await;
    server.add_page("private", "no");
    server.fail("/open", Fault::Redirect("/private".into()), 1);
    let base = under(&server.url(), "open");
    let outcome = Fetcher::new(vec![base.clone()]).get(&base, LIMIT).await;
    assert!(matches!(outcome, Err(Error::Refused(_))));
    assert_eq!(server.paths(), ["/open"]);
}

#[tokio::test]
async fn credentials_stay_with_their_origin() {
    let (first, second) = (FakeHubs::start().await, FakeHubs::start().await);
    let end = first.add_page("end", "text");
    first.fail("/a", Fault::Redirect("b".into()), 1);
    first.fail("/b", Fault::Redirect(under(&second.url(), "c").into()), 1);
    second.fail("/c", Fault::Redirect(end.into()), 1);
    let fetcher = Fetcher::new(vec![first.url(), second.url()]);
    let start = under(&first.url(), "a");
    let body = fetcher
        .get_with(&start, bearer("key").unwrap(), LIMIT)
        .await;
    assert_eq!(body.unwrap(), b"text");

    let requests = [first.requests(), second.requests()].concat();
    let signed: Vec<_> = requests.iter().map(|r| r.authorization.is_some()).collect();
    assert_eq!(signed, [true, true, false, false]);
    assert!(
        requests
            .iter()
            .all(|r| r.user_agent.starts_with("Outrider/"))
    );
}

#[tokio::test]
async fn redirects_end_and_a_post_follows_none() {
    let (server, fetcher) = trusted().await;
    server.fail("/", Fault::Redirect("/".into()), usize::MAX);
    let looped = fetcher.get(&server.url(), LIMIT).await;
    assert_eq!(looped, Err(Error::Refused("it redirects too often")));
    let posted = fetcher
        .post_json(&server.url(), HeaderMap::new(), "{}".into(), LIMIT)
        .await;
    assert_eq!(posted, Err(Error::Refused("it redirects a POST")));
    assert_eq!(server.paths().len(), MAX_REDIRECTS + 2);
}

#[tokio::test]
async fn size_is_limited_as_declared_as_sent_and_as_inflated() {
    let gzip = |length| {
        let mut packed = Vec::new();
        let mut encoder = GzEncoder::new(io::repeat(b'a').take(length), Compression::fast());
        encoder.read_to_end(&mut packed).unwrap();
        assert!(packed.len() < LIMIT);
        get_raw("content-encoding: gzip", packed, b"")
    };
    let too_large = Err(Error::TooLarge { max_bytes: LIMIT });
    assert_eq!(
        get_raw("content-length: 10001", vec![], b"").await,
        too_large
    );
    assert_eq!(
        get_raw("connection: close", vec![], &[0; 512]).await,
        too_large
    );
    assert_eq!(gzip(100_000).await, too_large);
    assert_eq!(gzip(LIMIT as u64).await.unwrap(), [b'a'; LIMIT]);
}

#[tokio::test]
async fn a_reply_that_drips_or_breaks_off_is_unavailable() {
    let url = raw_server("connection: close", vec![], b"a", Duration::from_millis(20));
    let fetcher = Fetcher::new(vec![url.clone()]).with_timeout(Duration::from_millis(200));
    let late = Error::Unavailable("no whole reply in 200ms".into());
    assert_eq!(fetcher.get(&url, LIMIT).await, Err(late));
    for head in ["content-length: 9", "content-encoding: gzip"] {
        let outcome = get_raw(head, b"half".into(), b"").await;
        assert!(matches!(outcome, Err(Error::Unavailable(_))), "{outcome:?}");
    }
}

#[derive(Clone, Default)]
struct Turns {
    closed: bool,
    back_offs: Arc<Mutex<Vec<Option<u64>>>>,
}

impl Pace for Turns {
    fn take_turn(&self) -> BoxFuture<'_, Result<Box<dyn Turn>, String>> {
        let turn = Box::new(self.clone()) as Box<dyn Turn>;
        Box::pin(async {
            if self.closed {
                Err("no turn".into())
            } else {
                Ok(turn)
            }
        })
    }
}

impl Turn for Turns {
    fn give_back(self: Box<Self>, back_off: Option<Duration>) -> BoxFuture<'static, ()> {
        let seconds = back_off.map(|wait| wait.as_secs());
        Box::pin(async move { self.back_offs.lock().unwrap().push(seconds) })
    }
}

#[tokio::test]
async fn each_failure_is_told_apart_and_gives_back_its_turn() {
    let (server, fetcher) = trusted().await;
    let (page, turns) = (server.add_page("paced/a", "text"), Turns::default());
    let fetcher = fetcher.paced(under(&server.url(), "paced"), Arc::new(turns.clone()));
    let throttled = |status, seconds| Error::Throttled {
        status,
        wait: Duration::from_secs(seconds),
    };
    for (fault, error, back_off) in [
        (Fault::Status(404), Error::NotFound, None),
        (Fault::Status(401), Error::Rejected { status: 401 }, None),
        (
            Fault::Status(403),
            Error::Rejected { status: 403 },
            Some(86_400),
        ),
        (
            Fault::Status(500),
            Error::Unavailable("HTTP 500".into()),
            None,
        ),
        (Fault::Status(503), throttled(503, 60), Some(60)),
        (Fault::RetryAfter(7), throttled(429, 7), Some(7)),
        (
            Fault::RetryAfter(u64::MAX),
            throttled(429, 3600),
            Some(3600),
        ),
        (Fault::SecondaryLimit, throttled(403, 60), Some(60)),
    ] {
        server.fail("/paced", fault, 1);
        assert_eq!(fetcher.get(&page, LIMIT).await, Err(error));
        assert_eq!(turns.back_offs.lock().unwrap().split_off(0), [back_off]);
    }

    // Of these three requests, the first is outside the paced base.
    server.fail("/free", Fault::Redirect("/paced/b".into()), 1);
    server.fail("/paced/b", Fault::Redirect("a".into()), 1);
    fetcher
        .get(&under(&server.url(), "free"), LIMIT)
        .await
        .unwrap();
    assert_eq!(*turns.back_offs.lock().unwrap(), [None, None]);
}

#[tokio::test]
async fn nothing_is_sent_without_a_turn() {
    let server = FakeHubs::start().await;
    let turns = Arc::new(Turns {
        closed: true,
        ..Turns::default()
    });
    let fetcher = Fetcher::new(vec![]).paced(server.url(), turns);
    let outcome = fetcher.get(&server.url(), LIMIT).await;
    assert_eq!(outcome, Err(Error::Unavailable("no turn".into())));
    assert!(server.paths().is_empty());
}
