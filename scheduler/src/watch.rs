//! One run's record and events as a single stream.

use futures::future::Either;
use futures::{Stream, StreamExt, TryStreamExt};
use outrider_proto::record::RunRecord;
use outrider_proto::store::Store;
use outrider_proto::v1::watch_response::Update;

/// Ends with the run as it finished, after all of its events.
pub fn updates(
    store: Store,
    mut run: RunRecord,
    mut seen: u64,
    history_only: bool,
) -> impl Stream<Item = anyhow::Result<Update>> {
    async_stream::try_stream! {
        let closed = || anyhow::anyhow!("NATS closed the connection");
        let mut events = store.events.follow(&run.id, seen).await?;
        if !history_only && !run.is_finished() {
            let records = store.runs.watch(&run.id).await?.map_ok(Either::Left);
            let mut changes = futures::stream::select(records, events.by_ref().map_ok(Either::Right));
            loop {
                match changes.try_next().await?.ok_or_else(closed)? {
                    Either::Left(changed) if changed.is_finished() => {
                        run = changed;
                        break;
                    }
                    Either::Left(changed) => yield Update::Run(Box::new(changed.into())),
                    Either::Right(event) => {
                        seen = event.0;
                        yield Update::Event(event.into());
                    }
                }
            }
        }
        let last = store.events.last_sequence(&run.id).await?;
        while seen < last {
            let event = events.try_next().await?.ok_or_else(closed)?;
            seen = event.0;
            yield Update::Event(event.into());
        }
        yield Update::Run(Box::new(run.into()));
    }
}
