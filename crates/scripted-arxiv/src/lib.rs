//! An arXiv that serves the papers it is given, for the demo and tests.

mod feed;
mod oai;
mod record;
mod server;

use std::collections::BTreeMap;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use jiff::civil::Date;
use outrider_paper::Paper;
use tokio::net::TcpListener;

use crate::record::Record;
use crate::server::Stage;

/// A running server. Dropping it stops it.
pub struct ScriptedArxiv {
    address: SocketAddr,
    stage: Arc<Stage>,
}

/// A way in which a request goes wrong.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fault {
    /// A plain-text reply such as 403, 429, 500 or 503, with no `Retry-After`.
    Status(u16),
    /// A 429 that asks for this many seconds.
    RetryAfter(u64),
    /// OAI-PMH's `badArgument`, or the query API's error feed, as HTTP 200.
    ErrorUnder200,
    /// No records, though there are some.
    EmptyPage,
    /// Only the first record.
    ShortPage,
    /// Half of the body.
    CutShort,
    /// An HTML page about maintenance, as HTTP 200.
    WebPage,
    /// The right reply, this much later.
    Stall(Duration),
}

#[derive(Debug, Clone)]
pub struct Request {
    pub path: String,
    pub query: BTreeMap<String, String>,
    pub user_agent: String,
    pub began: Instant,
    /// When it was answered, if it was.
    pub ended: Option<Instant>,
}

impl ScriptedArxiv {
    /// Listens on a free port of 127.0.0.1.
    pub async fn start() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = listener.local_addr()?;
        let stage = Arc::new(Stage::default());
        let routes = Router::new()
            .fallback(server::answer)
            .with_state(stage.clone());
        let stopped = stage.stop.clone().cancelled_owned();
        let server = axum::serve(listener, routes).with_graceful_shutdown(stopped);
        tokio::spawn(server.into_future());
        Ok(Self { address, stage })
    }

    /// For `OUTRIDER_ARXIV_URL`, such as `http://127.0.0.1:40123`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// For `OUTRIDER_ARXIV_OAI_URL`.
    pub fn oai_url(&self) -> String {
        format!("{}/oai", self.url())
    }

    /// The day in UTC. A paper published on it is in every window.
    pub fn today() -> Date {
        jiff::tz::TimeZone::UTC
            .to_datetime(jiff::Timestamp::now())
            .date()
    }

    /// Lists a paper on the day of its `published`, or long ago if it has none. With no category it is in cs.LG.
    ///
    /// Adding an id again replaces its record, as a change made today.
    pub fn add(&self, paper: Paper) {
        let records = &mut self.stage.world().records;
        let mut record = Record::new(paper);
        if records.contains_key(&record.paper.id) {
            record.changed = Self::today();
        }
        records.insert(record.paper.id.clone(), record);
    }

    /// Serves any path, such as `/html/2401.12345`, which also answers for each version of that paper.
    pub fn put_file(&self, path: &str, content_type: &str, bytes: impl Into<Vec<u8>>) {
        let file = (content_type.into(), bytes.into());
        self.stage.world().files.insert(path.into(), file);
    }

    /// Every request so far, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.stage.world().requests.clone()
    }

    /// How many records an OAI-PMH page holds.
    pub fn set_page_size(&self, records: usize) {
        self.stage.world().page_size = Some(records);
    }

    /// What midnight does to the resumption tokens given out so far.
    pub fn expire_tokens(&self) {
        self.stage.world().token_era += 1;
    }

    /// Scripts the next requests, one each. `None` lets one through.
    pub fn fail_next(&self, faults: impl IntoIterator<Item = impl Into<Option<Fault>>>) {
        let faults = faults.into_iter().map(Into::into);
        self.stage.world().next_faults.extend(faults);
    }

    /// Applies to each request that `fail_next` has not scripted.
    pub fn fail_always(&self, fault: Option<Fault>) {
        self.stage.world().standing_fault = fault;
    }
}

impl Drop for ScriptedArxiv {
    fn drop(&mut self) {
        self.stage.stop.cancel();
    }
}
