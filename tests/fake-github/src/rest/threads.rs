//! Pull requests, Issues and their labels.

use axum::Json;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Reply;
use super::call::Call;
use crate::access::{Caller, Level};
use crate::git;
use crate::refusal::Refusal;
use crate::repository::{Branches, Repository, State, Thread};

const MAX_TITLE_CHARS: usize = 256;
const MAX_BODY_CHARS: usize = 65_536;
const MAX_LABEL_CHARS: usize = 50;
/// The ID of every fork, which no added repository has.
const FORK_ID: u64 = 1;

#[derive(Deserialize)]
pub(super) struct Text {
    title: String,
    #[serde(default)]
    body: String,
}

#[derive(Deserialize)]
pub(super) struct NewPull {
    #[serde(flatten)]
    text: Text,
    head: String,
    base: String,
    #[serde(default)]
    draft: bool,
}

#[derive(Deserialize)]
pub(super) struct NewLabels {
    labels: Vec<String>,
}

pub(super) async fn list_pulls(call: Call) -> Reply {
    let mut world = call.world.lock();
    let (caller, repo) = call.enter(&mut world)?;
    require(&caller, Level::Read, "pull_requests", repo)?;
    // Without `OWNER:` the filter is ignored.
    let head = call
        .query::<String>("head")?
        .filter(|head| head.contains(':'));
    let pulls = in_state(&call, repo)?
        .filter_map(|thread| pull_json(&call, repo, thread))
        .filter(|pull| {
            head.as_deref()
                .is_none_or(|head| pull["head"]["label"] == head)
        });
    call.page(repo, pulls.collect())
}

pub(super) async fn list_issues(call: Call) -> Reply {
    let mut world = call.world.lock();
    let (caller, repo) = call.enter(&mut world)?;
    require(&caller, Level::Read, "issues", repo)?;
    let since = call.query("since")?.unwrap_or(Timestamp::MIN);
    let issues = in_state(&call, repo)?
        .filter(|thread| thread.updated_at >= since)
        .filter(|thread| repo.settings.has_issues || thread.branches.is_some())
        .map(|thread| issue_json(&call, repo, thread));
    call.page(repo, issues.collect())
}

pub(super) async fn get_issue(call: Call) -> Reply {
    let mut world = call.world.lock();
    let (caller, repo) = call.enter(&mut world)?;
    require(&caller, Level::Read, "issues", repo)?;
    let number: u64 = call.param("number")?;
    let mut threads = repo.threads.iter();
    let thread = threads.find(|thread| thread.issue.number == number);
    Ok(Json(issue_json(
        &call,
        repo,
        thread.ok_or_else(Refusal::not_found)?,
    ))
    .into_response())
}

pub(super) async fn list_comments(call: Call) -> Reply {
    let mut world = call.world.lock();
    let (caller, repo) = call.enter(&mut world)?;
    require(&caller, Level::Read, "issues", repo)?;
    let thread = repo.thread(call.param("number")?);
    let comments = thread.ok_or_else(Refusal::not_found)?.comments.iter();
    let comments = comments.map(|(login, body)| json!({"user": {"login": login}, "body": body}));
    Ok(Json(comments.collect::<Value>()).into_response())
}

pub(super) async fn create_pull(call: Call, Json(new): Json<NewPull>) -> Reply {
    let mut world = call.world.lock();
    let (caller, repo) = call.enter(&mut world)?;
    require(&caller, Level::Write, "pull_requests", repo)?;
    if !repo.settings.has_pull_requests {
        return Err(Refusal::not_found());
    }
    new.text.validate()?;
    let head = new.head.strip_prefix(&format!("{}:", repo.owner));
    let head = head.unwrap_or(&new.head);
    let branches = Branches {
        head: head.into(),
        opened_at: git::branch_tip(&repo.git_dir, head).unwrap_or_default(),
        base: new.base,
        draft: new.draft,
    };
    validate_branches(repo, &branches)?;
    repo.open(
        caller.login(),
        &new.text.title,
        &new.text.body,
        Some(branches),
    );
    let created = repo
        .threads
        .last()
        .and_then(|thread| pull_json(&call, repo, thread));
    Ok((StatusCode::CREATED, Json(created)).into_response())
}

pub(super) async fn create_issue(call: Call, Json(text): Json<Text>) -> Reply {
    let mut world = call.world.lock();
    let (caller, repo) = call.enter(&mut world)?;
    require(&caller, Level::Write, "issues", repo)?;
    if !repo.settings.has_issues {
        return Err(Refusal::new(410, "Issues are disabled for this repo"));
    }
    text.validate()?;
    repo.open(caller.login(), &text.title, &text.body, None);
    let created = repo
        .threads
        .last()
        .map(|thread| issue_json(&call, repo, thread));
    Ok((StatusCode::CREATED, Json(created)).into_response())
}

pub(super) async fn add_labels(call: Call, Json(new): Json<NewLabels>) -> Reply {
    let mut world = call.world.lock();
    let (caller, repo) = call.enter(&mut world)?;
    match caller {
        // A user may set labels only with push access.
        Caller::User => require(&caller, Level::Write, "contents", repo),
        _ => require(&caller, Level::Write, "issues", repo)
            .or_else(|_| require(&caller, Level::Write, "pull_requests", repo)),
    }?;
    let fits = |label: &String| (1..=MAX_LABEL_CHARS).contains(&label.chars().count());
    if new.labels.is_empty() || !new.labels.iter().all(fits) {
        return Err(Refusal::invalid("labels"));
    }
    let thread = repo
        .thread(call.param("number")?)
        .ok_or_else(Refusal::not_found)?;
    thread.edit(|issue| {
        for label in new.labels {
            if !issue
                .labels
                .iter()
                .any(|had| had.eq_ignore_ascii_case(&label))
            {
                issue.labels.push(label);
            }
        }
    });
    Ok(Json(labels_json(thread)).into_response())
}

fn require(
    caller: &Caller,
    level: Level,
    permission: &str,
    repo: &Repository,
) -> Result<(), Refusal> {
    if matches!(level, Level::Write) && repo.settings.archived {
        return Err(Refusal::new(
            403,
            "Repository was archived so is read-only.",
        ));
    }
    if !caller.may(level, permission, repo) {
        return Err(Refusal::not_accessible());
    }
    Ok(())
}

impl Text {
    fn validate(&self) -> Result<(), Refusal> {
        if self.title.trim().is_empty() {
            return Err(Refusal::invalid("title"));
        }
        for (field, text, max) in [
            ("title", &self.title, MAX_TITLE_CHARS),
            ("body", &self.body, MAX_BODY_CHARS),
        ] {
            if text.chars().count() > max {
                let message = format!("{field} is too long (maximum is {max} characters)");
                return Err(Refusal::validation(&message));
            }
        }
        Ok(())
    }
}

fn validate_branches(repo: &Repository, branches: &Branches) -> Result<(), Refusal> {
    let Branches {
        head, base, draft, ..
    } = branches;
    let tip = |field, branch| git::branch_tip(&repo.git_dir, branch).ok_or(Refusal::invalid(field));
    let (head_tip, base_tip) = (tip("head", head)?, tip("base", base)?);
    let mut pulls = repo.threads.iter().filter_map(Thread::as_pull);
    let taken =
        pulls.any(|pull| pull.state == State::Open && pull.head == *head && pull.base == *base);
    let problem = if taken {
        format!("A pull request already exists for {}:{head}.", repo.owner)
    } else if git::is_ancestor(&repo.git_dir, &head_tip, &base_tip) {
        format!("No commits between {base} and {head}")
    } else if *draft && !repo.settings.drafts_supported {
        "Draft pull requests are not supported in this repository.".into()
    } else {
        return Ok(());
    };
    Err(Refusal::validation(&problem))
}

fn in_state<'r>(
    call: &Call,
    repo: &'r Repository,
) -> Result<impl Iterator<Item = &'r Thread> + use<'r>, Refusal> {
    let wanted = match call.query::<String>("state")?.as_deref() {
        None | Some("open") => Some(State::Open),
        Some("closed") => Some(State::Closed),
        Some("all") => None,
        Some(_) => return Err(Refusal::invalid("state")),
    };
    let threads = repo.threads.iter();
    let mut threads: Vec<_> = threads
        .filter(|thread| wanted.is_none_or(|state| thread.issue.state == state))
        .collect();
    if call.query::<String>("sort")?.as_deref() == Some("updated") {
        threads.sort_by_key(|thread| thread.updated_at);
    }
    Ok(threads.into_iter())
}

fn thread_json(call: &Call, repo: &Repository, thread: &Thread) -> Value {
    let issue = &thread.issue;
    let kind = if thread.branches.is_some() {
        "pull"
    } else {
        "issues"
    };
    json!({
        "number": issue.number,
        "html_url": format!("{}/{kind}/{}", call.html_url(repo), issue.number),
        "title": issue.title,
        "body": Some(&issue.body).filter(|body| !body.is_empty()),
        "state": issue.state,
        "user": {"login": issue.author},
        "author_association": if issue.author == repo.owner { "OWNER" } else { "NONE" },
        "labels": labels_json(thread),
        "created_at": thread.created_at,
        "updated_at": thread.updated_at,
    })
}

fn issue_json(call: &Call, repo: &Repository, thread: &Thread) -> Value {
    let mut issue = thread_json(call, repo, thread);
    if thread.branches.is_some() {
        issue["pull_request"] = json!({"html_url": issue["html_url"]});
    }
    issue
}

fn pull_json(call: &Call, repo: &Repository, thread: &Thread) -> Option<Value> {
    let Branches {
        head,
        base,
        draft,
        opened_at,
    } = thread.branches.as_ref()?;
    let (owner, branch, id) = match head.split_once(':') {
        Some((owner, branch)) => (owner, branch, FORK_ID),
        None => (repo.owner.as_str(), head.as_str(), repo.id),
    };
    let mut pull = thread_json(call, repo, thread);
    pull["head"] = json!({"label": format!("{owner}:{branch}"), "ref": branch, "repo": {"id": id}});
    let is_open = thread.issue.state == State::Open;
    let tip = is_open
        .then(|| git::branch_tip(&repo.git_dir, head))
        .flatten();
    pull["head"]["sha"] = json!(tip.as_ref().unwrap_or(opened_at));
    pull["base"] = json!({"ref": base, "repo": {"id": repo.id}});
    pull["draft"] = json!(draft);
    pull["merged_at"] = json!(thread.merged_at);
    Some(pull)
}

fn labels_json(thread: &Thread) -> Value {
    thread
        .issue
        .labels
        .iter()
        .map(|name| json!({"name": name}))
        .collect()
}
