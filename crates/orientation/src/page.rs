//! Writes `ORIENTATION.md`. The words are in `templates/`.

use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::json;

use crate::{Discussion, MergedPull, Repository, discussions, excerpt, untrusted};

const TEMPLATE: &str = "orientation.md";
const PULL_BODIES: usize = 3;

static TEMPLATES: LazyLock<Environment> = LazyLock::new(|| {
    let syntax = SyntaxConfig::builder().trim_blocks(true).build();
    let mut templates = Environment::new();
    templates.set_syntax(syntax.expect("a valid constant"));
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.add_filter("untrusted", untrusted::wrap);
    templates.add_filter("cut", excerpt::cut);
    let source = include_str!("../templates/orientation.md");
    let added = templates.add_template(TEMPLATE, source);
    added.expect("the template is tested");
    templates
});

/// What the commit cannot tell.
#[derive(Clone, Debug, Default)]
pub struct Extras {
    /// The brief or the paper. Discussions are chosen by the words that they share with it.
    pub topic: String,
    /// The commands that will verify the change.
    pub commands: Vec<String>,
    /// Newest first.
    pub merged_pulls: Vec<MergedPull>,
    pub discussions: Vec<Discussion>,
}

/// The body of `ORIENTATION.md`; empty if there is nothing to say.
pub fn render(repository: &Repository, extras: &Extras) -> String {
    // A bot's text says nothing about how people write here.
    let described = extras
        .merged_pulls
        .iter()
        .filter(|pull| !pull.body.trim().is_empty() && !pull.author.ends_with("[bot]"));
    let facts = json!({
        "repository": repository,
        "commands": extras.commands,
        "pulls": extras.merged_pulls,
        "described_pulls": described.take(PULL_BODIES).collect::<Vec<_>>(),
        "discussions": discussions::related(&extras.discussions, &extras.topic),
    });
    let template = TEMPLATES.get_template(TEMPLATE);
    let page = template.and_then(|template| template.render(Serde(&facts)));
    page.expect("the template is tested").trim().into()
}
