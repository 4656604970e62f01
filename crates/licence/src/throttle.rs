//! Keeps a scan from flooding a hub, or from waiting on one that is down.

use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use outrider_fetch::Error;
use tokio::sync::Semaphore;

const AT_ONCE: usize = 6;
const FAILURES_BEFORE_PAUSE: u32 = 3;
const PAUSE: Duration = Duration::from_secs(60);

pub(crate) struct Throttle {
    name: &'static str,
    slots: Semaphore,
    health: Mutex<Health>,
}

#[derive(Default)]
struct Health {
    failures_in_a_row: u32,
    paused: Option<(Instant, Error)>,
}

impl Throttle {
    pub fn new(name: &'static str) -> Self {
        Self {
            name,
            slots: Semaphore::new(AT_ONCE),
            health: Mutex::default(),
        }
    }

    /// Makes `call`, or during a pause repeats its cause. An error names the hub.
    pub async fn run<T>(&self, call: impl Future<Output = Result<T, Error>>) -> Result<T, String> {
        let _slot = self.slots.acquire().await;
        let paused = self.health().paused.clone();
        let outcome = match paused.filter(|(until, _)| Instant::now() < *until) {
            Some((_, cause)) => Err(cause),
            None => {
                let outcome = call.await;
                self.health().record(outcome.as_ref().err());
                outcome
            }
        };
        outcome.map_err(|error| format!("{}: {error}", self.name))
    }

    fn health(&self) -> MutexGuard<'_, Health> {
        self.health.lock().expect("nothing panics under this lock")
    }
}

impl Health {
    fn record(&mut self, error: Option<&Error>) {
        let is_down = matches!(error, Some(Error::Unavailable(_)));
        self.failures_in_a_row = if is_down {
            self.failures_in_a_row + 1
        } else {
            0
        };
        let (pause, cause) = match error {
            Some(cause @ Error::Throttled { wait, .. }) => (*wait, cause),
            Some(cause) if self.failures_in_a_row >= FAILURES_BEFORE_PAUSE => (PAUSE, cause),
            _ => return,
        };
        self.paused = Some((Instant::now() + pause, cause.clone()));
    }
}
