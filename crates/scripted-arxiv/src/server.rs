use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use axum::extract::{Query, State};
use axum::http::header::{CONTENT_TYPE, LOCATION, RETRY_AFTER, USER_AGENT};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{Html, IntoResponse, Response};
use outrider_paper::ArxivId;
use tokio_util::sync::CancellationToken;

use crate::record::Record;
use crate::{Fault, Request, feed, oai};

pub type Arguments = BTreeMap<String, String>;

#[derive(Default)]
pub struct Stage {
    world: Mutex<World>,
    pub stop: CancellationToken,
}

#[derive(Default)]
pub struct World {
    pub records: BTreeMap<ArxivId, Record>,
    pub files: BTreeMap<String, (String, Vec<u8>)>,
    pub requests: Vec<Request>,
    pub page_size: Option<usize>,
    pub token_era: u32,
    pub next_faults: VecDeque<Option<Fault>>,
    pub standing_fault: Option<Fault>,
}

impl Stage {
    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub async fn answer(
    State(stage): State<Arc<Stage>>,
    uri: Uri,
    Query(query): Query<Arguments>,
    headers: HeaderMap,
) -> Response {
    let user_agent = headers.get(USER_AGENT).and_then(|name| name.to_str().ok());
    let (serial, fault) = {
        let mut world = stage.world();
        world.requests.push(Request {
            path: uri.path().into(),
            query: query.clone(),
            user_agent: user_agent.unwrap_or_default().into(),
            began: Instant::now(),
            ended: None,
        });
        let fault = world.next_faults.pop_front();
        (
            world.requests.len() - 1,
            fault.unwrap_or(world.standing_fault),
        )
    };
    if let Some(Fault::Stall(time)) = fault {
        stage
            .stop
            .run_until_cancelled(tokio::time::sleep(time))
            .await;
    }
    let mut world = stage.world();
    let response = respond(&world, uri.path(), &query, fault);
    world.requests[serial].ended = Some(Instant::now());
    response
}

fn respond(world: &World, path: &str, query: &Arguments, fault: Option<Fault>) -> Response {
    let (status, content_type, mut body) = match (fault, path) {
        (Some(Fault::Status(code)), _) => {
            let status = StatusCode::from_u16(code).expect("an HTTP status");
            let text = if code == 429 {
                "Rate exceeded."
            } else {
                "Error"
            };
            return (status, text).into_response();
        }
        (Some(Fault::RetryAfter(seconds)), _) => {
            let wait = [(RETRY_AFTER, seconds.to_string())];
            return (StatusCode::TOO_MANY_REQUESTS, wait, "Rate exceeded.").into_response();
        }
        (Some(Fault::WebPage), _) => {
            return Html("<html><body><p>Down for maintenance</p></body></html>").into_response();
        }
        (_, "/oai") => (
            StatusCode::OK,
            "text/xml",
            oai::reply(world, query, fault).into_bytes(),
        ),
        (_, "/api/query") => {
            let (status, xml) = feed::reply(world, query, fault);
            (status, "application/atom+xml", xml.into_bytes())
        }
        _ => match (file(world, path), moved(path)) {
            (Some((content_type, bytes)), _) => (StatusCode::OK, &content_type[..], bytes.clone()),
            (_, Some(to)) => {
                return (StatusCode::MOVED_PERMANENTLY, [(LOCATION, to)]).into_response();
            }
            _ => return StatusCode::NOT_FOUND.into_response(),
        },
    };
    if fault == Some(Fault::CutShort) {
        body.truncate(body.len() / 2);
    }
    (status, [(CONTENT_TYPE, content_type)], body).into_response()
}

fn file<'a>(world: &'a World, path: &str) -> Option<&'a (String, Vec<u8>)> {
    world.files.get(path).or_else(|| {
        let (unversioned, version) = path.rsplit_once('v')?;
        version.parse::<u32>().ok()?;
        world.files.get(unversioned)
    })
}

fn moved(path: &str) -> Option<String> {
    let source = path
        .strip_prefix("/e-print/")
        .map(|id| format!("/src/{id}"));
    let pdf = path
        .strip_suffix(".pdf")
        .filter(|path| path.starts_with("/pdf/"));
    source.or(pdf.map(Into::into))
}
