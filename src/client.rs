//! A connection to a scheduler: the one that the user named, or the local stack's.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use outrider_proto::v1::runs_client::RunsClient;
use outrider_proto::{BadInput, bad_input};
use tonic::Code;
use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Channel, Endpoint};

use crate::local::{Home, Needs, Stack};

pub const MAX_REPLY_BYTES: usize = 64 << 20;

pub type Link = InterceptedService<Channel, Bearer>;
pub type Api = RunsClient<Link>;

#[derive(Clone)]
pub struct Bearer(AsciiMetadataValue);

impl Interceptor for Bearer {
    fn call(
        &mut self,
        mut request: tonic::Request<()>,
    ) -> Result<tonic::Request<()>, tonic::Status> {
        request
            .metadata_mut()
            .insert("authorization", self.0.clone());
        Ok(request)
    }
}

#[expect(clippy::large_enum_variant, reason = "a command has only one")]
pub enum Server {
    Local(Stack),
    Remote(String),
}

impl Server {
    pub fn choose(named: Option<&str>) -> Result<Self> {
        Ok(match named.filter(|address| !address.is_empty()) {
            Some(address) => Self::Remote(address.into()),
            None => Self::Local(Stack::new(Home::open()?)),
        })
    }

    pub async fn connect(&self, needs: Needs) -> Result<Api> {
        self.link(needs).await.map(runs)
    }

    /// Starts what `needs` asks for, if the stack is local.
    pub async fn link(&self, needs: Needs) -> Result<Link> {
        match self {
            Self::Local(stack) => {
                link(
                    &stack.ensure(needs).await?.to_string(),
                    &stack.home.api_token()?,
                )
                .await
            }
            Self::Remote(address) => {
                let token = std::env::var("OUTRIDER_TOKEN").map_err(|_| {
                    bad_input!("--server needs a token. Set OUTRIDER_TOKEN to the contents of `api.token` in the scheduler's home.")
                })?;
                link(address, &token).await
            }
        }
    }
}

pub fn runs(link: Link) -> Api {
    RunsClient::new(link).max_decoding_message_size(MAX_REPLY_BYTES)
}

/// The local scheduler, if it runs. Nothing is started.
pub async fn link_if_running(stack: &Stack) -> Option<Link> {
    let address = stack.address()?.to_string();
    link(&address, &stack.home.api_token().ok()?).await.ok()
}

async fn link(address: &str, token: &str) -> Result<Link> {
    // The token travels in the clear, so it stays on this machine.
    let address =
        crate::args::loopback(address.trim_start_matches("http://").trim_end_matches('/'))
            .map_err(|remedy| bad_input!("--server cannot be used: {remedy}."))?;
    let bearer = format!("Bearer {}", token.trim())
        .parse()
        .map_err(|_| bad_input!("The API token has odd characters. Copy it again."))?;
    let endpoint = Endpoint::from_shared(format!("http://{address}"))?
        .connect_timeout(Duration::from_secs(5))
        .http2_keep_alive_interval(Duration::from_secs(15));
    let channel = endpoint
        .connect()
        .await
        .map_err(|error| anyhow!("{}", anyhow::Error::from(error).root_cause()));
    let channel = channel.with_context(|| {
        format!("No scheduler answers at {address}. Start one there, or check --server")
    })?;
    Ok(InterceptedService::new(channel, Bearer(bearer)))
}

/// The reply to a call, or the server's own words as the error.
pub fn reply<T>(result: Result<tonic::Response<T>, tonic::Status>) -> Result<T> {
    result.map(tonic::Response::into_inner).map_err(refusal)
}

pub fn refusal(status: tonic::Status) -> anyhow::Error {
    match status.code() {
        Code::InvalidArgument | Code::NotFound | Code::Unauthenticated => {
            BadInput(status.message().into()).into()
        }
        Code::FailedPrecondition => anyhow!("{}", status.message()),
        _ => anyhow!("the scheduler failed: {}", status.message()),
    }
}
