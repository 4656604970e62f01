//! The part of GitHub's schema that Outrider reads.

use std::cmp::Reverse;

use serde_json::{Value, json};

use crate::access::{Caller, Level};
use crate::repository::{Discussion, Repository, Thread};
use crate::world::World;

const MAX_PAGE_SIZE: u64 = 100;

#[derive(Clone)]
pub(super) enum Node<'w> {
    Query,
    Repository(&'w Repository),
    Pull(&'w Thread),
    Discussion(&'w Repository, &'w Discussion),
    /// A login as REST spells it.
    Actor(&'w str),
    /// A label or a category.
    Named(&'w str),
    Connection(Vec<Node<'w>>),
}

pub(super) enum Resolved<'w> {
    Scalar(Value),
    Object(Node<'w>),
    List(Vec<Node<'w>>),
}

pub(super) enum Failure {
    /// The whole query is refused.
    Invalid(String),
    Field {
        kind: &'static str,
        message: &'static str,
        nullable: bool,
    },
}

type Outcome<'w> = Result<Resolved<'w>, Failure>;

pub(super) struct Viewer<'w> {
    pub(super) world: &'w World,
    pub(super) caller: &'w Caller,
}

impl<'w> Viewer<'w> {
    pub(super) fn resolve(&self, node: &Node<'w>, field: &str, arguments: &Value) -> Outcome<'w> {
        let object = |node| Ok(Resolved::Object(node));
        let scalar = match (node, field) {
            (Node::Query, "repository") => return self.repository(arguments),
            (Node::Repository(repo), "pullRequests") => return self.pulls(repo, arguments),
            (Node::Repository(repo), "discussions") => return self.discussions(repo, arguments),
            (Node::Repository(repo), "hasDiscussionsEnabled") => {
                json!(repo.settings.has_discussions)
            }
            (Node::Repository(repo), "parent") => {
                match (repo.settings.parent.as_ref()).and_then(|name| self.visible(name)) {
                    Some(parent) => return object(Node::Repository(parent)),
                    None => Value::Null,
                }
            }
            (Node::Pull(pull), "number") => json!(pull.issue.number),
            (Node::Pull(pull), "title") => json!(pull.issue.title),
            (Node::Pull(pull), "body") => json!(pull.issue.body),
            // GitHub has whole seconds, but a test merges many within one.
            (Node::Pull(pull), "mergedAt") => json!(pull.merged_at),
            (Node::Pull(pull), "author") if pull.issue.author == "ghost" => Value::Null,
            (Node::Pull(pull), "author") => return object(Node::Actor(&pull.issue.author)),
            (Node::Pull(pull), "labels") => {
                let labels = pull.issue.labels.iter();
                return page(labels.map(|label| Node::Named(label)), arguments);
            }
            (Node::Discussion(_, found), "number") => json!(found.number),
            (Node::Discussion(_, found), "title") => json!(found.title),
            (Node::Discussion(_, found), "body") => json!(found.body),
            (Node::Discussion(_, found), "category") => {
                return object(Node::Named(&found.category));
            }
            (Node::Discussion(repo, found), "url") => {
                let (root, name) = (&self.world.url, repo.full_name());
                json!(format!("{root}{name}/discussions/{}", found.number))
            }
            (Node::Actor(login), "__typename") if login.ends_with("[bot]") => json!("Bot"),
            (Node::Actor(_), "__typename") => json!("User"),
            (Node::Actor(login), "login") => json!(login.trim_end_matches("[bot]")),
            (Node::Named(name), "name") => json!(name),
            (Node::Connection(nodes), "nodes") => return Ok(Resolved::List(nodes.clone())),
            _ => return Err(Failure::Invalid(format!("Field '{field}' doesn't exist"))),
        };
        Ok(Resolved::Scalar(scalar))
    }

    fn visible(&self, full_name: &str) -> Option<&'w Repository> {
        let found = self.world.repos.get(self.world.position(full_name)?);
        found.filter(|repo| self.caller.sees(repo))
    }

    fn repository(&self, arguments: &Value) -> Outcome<'w> {
        let text = |name: &str| arguments[name].as_str().unwrap_or_default();
        let repo = self.visible(&format!("{}/{}", text("owner"), text("name")));
        let repo = repo.ok_or(Failure::Field {
            kind: "NOT_FOUND",
            message: "Could not resolve to a Repository with that name.",
            nullable: true,
        })?;
        Ok(Resolved::Object(Node::Repository(repo)))
    }

    fn pulls(&self, repo: &'w Repository, arguments: &Value) -> Outcome<'w> {
        self.require("pull_requests", repo)?;
        expect(arguments, "states", &json!("MERGED"))?;
        expect_latest_first(arguments)?;
        let threads = repo.threads.iter();
        let mut pulls: Vec<_> = threads.filter(|pull| pull.merged_at.is_some()).collect();
        pulls.sort_by_key(|pull| Reverse(pull.updated_at));
        page(pulls.into_iter().map(Node::Pull), arguments)
    }

    fn discussions(&self, repo: &'w Repository, arguments: &Value) -> Outcome<'w> {
        self.require("discussions", repo)?;
        expect_latest_first(arguments)?;
        let latest = repo.discussions.iter().rev();
        page(latest.map(|found| Node::Discussion(repo, found)), arguments)
    }

    fn require(&self, permission: &str, repo: &Repository) -> Result<(), Failure> {
        let allowed = self.caller.may(Level::Read, permission, repo);
        allowed.then_some(()).ok_or(Failure::Field {
            kind: "FORBIDDEN",
            message: "Resource not accessible by integration",
            nullable: false,
        })
    }
}

fn expect_latest_first(arguments: &Value) -> Result<(), Failure> {
    let order = json!({"field": "UPDATED_AT", "direction": "DESC"});
    expect(arguments, "orderBy", &order)
}

/// Refuses what the fake would otherwise answer wrongly.
fn expect(arguments: &Value, name: &str, known: &Value) -> Result<(), Failure> {
    let unknown = || Failure::Invalid(format!("The fake knows only {name}: {known}"));
    (arguments[name] == *known)
        .then_some(())
        .ok_or_else(unknown)
}

fn page<'w>(nodes: impl Iterator<Item = Node<'w>>, arguments: &Value) -> Outcome<'w> {
    match arguments["first"].as_u64() {
        Some(first @ 1..=MAX_PAGE_SIZE) => {
            let nodes = nodes.take(first as usize).collect();
            Ok(Resolved::Object(Node::Connection(nodes)))
        }
        _ => Err(Failure::Invalid("`first` must be from 1 to 100".into())),
    }
}
