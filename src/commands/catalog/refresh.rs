//! `papers refresh` and `papers refresh-status`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use outrider_proto::text::printable;
use outrider_proto::v1::{Interest, RefreshRequest, RefreshTask, RefreshTaskRequest};
use serde::Serialize;

use super::Catalog;
use crate::args::{Global, RefreshArgs};
use crate::client::reply;
use crate::show;
use crate::show::papers::Section;

const POLL: Duration = Duration::from_millis(100);

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    task: RefreshTask,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    interests: Vec<Section>,
}

pub async fn refresh(args: RefreshArgs, global: &Global) -> Result<ExitCode> {
    let mut catalog = Catalog::connect(global).await?;
    let chosen = catalog.chosen(args.only.interest).await?;
    let request = RefreshRequest {
        days: args.days,
        only_missing: false,
        lift_pause: args.lift_pause,
    };
    let task = reply(catalog.papers.refresh(request).await)?;
    let task = catalog.follow(task, args.wait).await?;
    let count = |interest: &Interest| args.num_results.unwrap_or(interest.daily_count);
    let interests = match task.status.as_str() {
        "completed" => catalog.sections(chosen, args.days, count).await?,
        _ => Vec::new(),
    };
    print(&Report { task, interests }, global)
}

pub async fn status(task: Option<String>, global: &Global) -> Result<ExitCode> {
    let task_id = task.unwrap_or_default();
    let mut catalog = Catalog::connect(global).await?;
    let task = reply(
        catalog
            .papers
            .get_refresh(RefreshTaskRequest { task_id })
            .await,
    )?;
    let interests = Vec::new();
    print(&Report { task, interests }, global)
}

fn print(report: &Report, global: &Global) -> Result<ExitCode> {
    show::either(global, report, || {
        let sections = show::papers::sections(&report.interests, false);
        format!("{}\n\n{sections}", line(&report.task))
    })?;
    Ok(exit_code(&report.task))
}

pub fn line(task: &RefreshTask) -> String {
    printable(&format!(
        "Refresh {}: {}. {}",
        task.task_id, task.status, task.detail
    ))
}

pub fn exit_code(task: &RefreshTask) -> ExitCode {
    ExitCode::from(u8::from(task.status == "failed"))
}

impl Catalog {
    /// The task as it ended, or as it is if there is to be no waiting.
    pub(super) async fn follow(
        &mut self,
        mut task: RefreshTask,
        waits: bool,
    ) -> Result<RefreshTask> {
        if !waits {
            show::note(
                "The harvest goes on in the background. See `outrider papers refresh-status`.",
            );
        }
        let mut shown = String::new();
        while waits && task.status == "running" {
            if task.detail != shown {
                show::note(&task.detail);
                shown = task.detail;
            }
            tokio::time::sleep(POLL).await;
            let task_id = task.task_id;
            task = reply(
                self.papers
                    .get_refresh(RefreshTaskRequest { task_id })
                    .await,
            )?;
        }
        Ok(task)
    }
}
