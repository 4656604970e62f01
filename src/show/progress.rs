//! A run as it happens: a live line on a terminal, plain lines elsewhere.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use console::style;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use outrider_proto::text::{one_line, printable};
use outrider_proto::v1::watch_response::Update;
use outrider_proto::v1::{Event, Run};

use super::{duration, note};

pub struct Progress {
    live: Option<ProgressBar>,
    started: Instant,
    stage: String,
    spend: String,
}

impl Progress {
    pub fn new() -> Self {
        let is_live = std::io::stderr().is_terminal()
            && std::env::var("TERM").is_ok_and(|term| term != "dumb");
        let live = is_live.then(|| {
            let layout = ProgressStyle::with_template(
                "{spinner:.cyan} {elapsed:>3} {prefix:.bold}  {wide_msg:.dim}",
            );
            let bar = ProgressBar::new_spinner().with_style(layout.expect("a valid constant"));
            let bar = bar
                .with_prefix("waiting for a worker")
                .with_finish(ProgressFinish::AndClear);
            bar.enable_steady_tick(Duration::from_millis(100));
            bar
        });
        Self {
            live,
            started: Instant::now(),
            stage: "queued".into(),
            spend: String::new(),
        }
    }

    pub fn update(&mut self, update: &Update) {
        match update {
            Update::Event(event) => self.event(event),
            Update::Run(run) => self.spend(run),
        }
    }

    fn event(&mut self, event: &Event) {
        let text = printable(&event.text);
        if event.kind == "stage" {
            self.stage.clone_from(&text);
        }
        match (&self.live, event.kind.as_str()) {
            (None, "stage") => self.plain("started"),
            (None, _) => self.plain(&text),
            (Some(bar), "stage") => {
                bar.println(format!("{} {text}", style("▸").for_stderr().cyan()));
                bar.set_message("");
                self.refresh(bar);
            }
            (Some(bar), "action") => bar.set_message(one_line(&text, 200)),
            (Some(bar), _) => bar.println(format!("  {}", text.replace('\n', "\n  "))),
        }
    }

    fn spend(&mut self, run: &Run) {
        let spend = super::run::cost(run);
        if run.model_calls == 0 || run.status.is_some() || spend == self.spend {
            return;
        }
        self.spend = spend;
        match &self.live {
            Some(bar) => self.refresh(bar),
            None => self.plain(&format!("spent {}", self.spend)),
        }
    }

    fn refresh(&self, bar: &ProgressBar) {
        bar.set_prefix(
            format!("{}  {}", self.stage, self.spend)
                .trim_end()
                .to_owned(),
        );
    }

    fn plain(&self, text: &str) {
        let elapsed = duration(self.started.elapsed().as_secs_f64());
        note(&format!(
            "[{elapsed:>6}] {}: {}",
            self.stage,
            text.replace('\n', "\n         ")
        ));
    }
}
