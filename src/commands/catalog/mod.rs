//! The commands on papers and interests. They need a scheduler, but no worker and no Docker.

mod import;
mod interests;
mod papers;
mod profile;
mod rank;
mod refresh;
mod search;

use anyhow::Result;
pub use interests::interests;
use outrider_proto::v1::interests_client::InterestsClient;
use outrider_proto::v1::papers_client::PapersClient;
pub use papers::papers;
pub use rank::rank;
pub use search::search;

use crate::args::Global;
use crate::client::{Link, MAX_REPLY_BYTES, Server};
use crate::local::Needs;

const WEEK: u32 = 7;

struct Catalog {
    papers: PapersClient<Link>,
    interests: InterestsClient<Link>,
}

impl Catalog {
    async fn connect(global: &Global) -> Result<Self> {
        let link = Server::choose(global.server.as_deref())?
            .link(Needs::Scheduler)
            .await?;
        Ok(Self {
            papers: PapersClient::new(link.clone()).max_decoding_message_size(MAX_REPLY_BYTES),
            interests: InterestsClient::new(link).max_decoding_message_size(MAX_REPLY_BYTES),
        })
    }
}
