//! Prompts and published text. The words are in `templates/`; the filters keep other people's text inert.

mod markdown;
pub mod marker;
pub mod naming;
pub mod withheld;

use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde::Serialize;

pub use markdown::cited_issues;

macro_rules! templates {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../templates/", $name)))),*] };
}

static TEMPLATES: LazyLock<Environment> = LazyLock::new(|| {
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.set_syntax(
        SyntaxConfig::builder()
            .trim_blocks(true)
            .build()
            .expect("a valid constant"),
    );
    templates.add_filter("plain", markdown::plain);
    templates.add_filter("prose", markdown::prose);
    templates.add_filter("cell", markdown::cell);
    templates.add_filter("code", markdown::code);
    templates.add_filter("fenced", markdown::fenced);
    templates.add_filter("without_closing_words", markdown::without_closing_words);
    templates.add_filter("untrusted", outrider_orientation::untrusted::wrap);
    for (name, source) in templates![
        "spec.md",
        "guardrails.md",
        "implement.md",
        "code-search.md",
        "repair.md",
        "review.md",
        "sections.md",
        "pull.md",
        "issue.md",
        "lead.md",
        "paper-sections.md",
        "paper.md",
        "select.md",
        "candidate.md",
        "discovery.md"
    ] {
        templates
            .add_template(name, source)
            .expect("the templates are tested");
    }
    templates
});

pub fn render(name: &str, facts: &impl Serialize) -> String {
    let rendered = TEMPLATES
        .get_template(name)
        .and_then(|template| template.render(Serde(facts)));
    rendered.expect("the templates are tested").trim().into()
}
