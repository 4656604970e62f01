//! Between the gRPC types of the `Papers` service and the catalog's own.

use jiff::Timestamp;
use jiff::civil::Date;
use outrider_arxiv::calendar::day_of;
use outrider_paper::{Paper, Window};
use outrider_proto::text::one_line;
use outrider_proto::v1;
use tonic::{Response, Status};

use super::harvest::{State, Task, window_until};
use super::import::{EARLIEST, spelled};
use crate::api::{Reply, failure};

pub fn window(request: &v1::RankRequest, newest: Option<Date>) -> Result<Window, Status> {
    let day = |text: &String| {
        text.parse::<Date>().map_err(|_| {
            Status::invalid_argument(format!(
                "`{}` is not a day. Give YYYY-MM-DD.",
                one_line(text, 40)
            ))
        })
    };
    let from = request.from.as_ref().map(day).transpose()?;
    let to = request.to.as_ref().map(day).transpose()?;
    let to = to
        .or(newest.max(from))
        .unwrap_or_else(|| day_of(Timestamp::now()));
    let from = from.unwrap_or_else(|| match request.days {
        0 => EARLIEST,
        days => window_until(to, days).from,
    });
    if from > to {
        let said = format!("The window ends on {to}, before it begins on {from}. Swap the two.");
        return Err(Status::invalid_argument(said));
    }
    Ok(Window { from, to })
}

pub fn categories(typed: &[String]) -> Vec<String> {
    typed.iter().map(|name| spelled(name)).collect()
}

pub fn paper(paper: Paper) -> v1::Paper {
    v1::Paper {
        id: paper.id.to_string(),
        url: paper.id.url(),
        title: paper.title,
        r#abstract: paper.r#abstract,
        categories: paper.categories,
        published: paper.published.map(|day| day.to_string()),
        version: paper.version,
        authors: paper.authors,
        comments: paper.comments,
        withdrawn: paper.withdrawn,
    }
}

pub fn list(papers: anyhow::Result<Vec<Paper>>) -> Reply<v1::PaperList> {
    let papers = papers.map_err(failure)?.into_iter().map(paper).collect();
    Ok(Response::new(v1::PaperList { papers }))
}

pub fn task(task: Task, state: &State) -> Response<v1::RefreshTask> {
    let (status, detail) = match task.outcome {
        None => ("running", state.progress(Timestamp::now())),
        Some(Ok(result)) => ("completed", result),
        Some(Err(reason)) => ("failed", reason),
    };
    Response::new(v1::RefreshTask {
        task_id: task.id,
        status: status.into(),
        detail,
        requested_at: format!("{:.0}", task.requested_at),
    })
}
