//! The watchdog for memory and processes.
//!
//! It reads `ps` through Docker, since Docker's statistics come from the very cgroups
//! whose absence makes a watchdog necessary.

use std::time::Duration;

use tokio::time::sleep;

use crate::container::Container;
use crate::{Ending, Enforced, Error, Limits};

const STANDING_IN_INTERVAL: Duration = Duration::from_millis(250);
/// With Docker's limits in force, the watchdog only ends a container stuck at its pid limit.
const RELAXED_INTERVAL: Duration = Duration::from_secs(2);
/// Listing also fails when the container has just exited.
const TOLERATED_FAILURES: u32 = 8;

/// Completes when the container is over a limit, or cannot be watched although it must be.
pub(crate) async fn watch(
    container: &Container,
    limits: &Limits,
    enforced: Enforced,
) -> Result<Ending, Error> {
    let standing_in = !(enforced.memory && enforced.pids);
    let interval = if standing_in {
        STANDING_IN_INTERVAL
    } else {
        RELAXED_INTERVAL
    };
    let mut failures = 0;
    loop {
        sleep(interval).await;
        // Docker needs the pid column to pick out the container's rows.
        let rows = match container.processes("pid,nlwp,rss").await {
            Ok(listing) => listing.processes.unwrap_or_default(),
            Err(error) if standing_in && failures == TOLERATED_FAILURES => return Err(error),
            Err(_) => {
                failures += 1;
                continue;
            }
        };
        failures = 0;
        let total = |column: usize| -> u64 {
            rows.iter()
                .filter_map(|row| row.get(column)?.parse::<u64>().ok())
                .sum()
        };
        let (threads, resident_kib) = (total(1), total(2));
        if threads >= limits.pids.into() {
            return Ok(Ending::TooManyProcesses);
        }
        if !enforced.memory && resident_kib * 1024 > limits.memory_bytes {
            return Ok(Ending::OutOfMemory);
        }
    }
}
