//! What the maintainers wrote for contributors.

use serde::Serialize;

use crate::Error;
use crate::excerpt::Excerpt;
use crate::tree::{File, Tree};

const REVIEW_RULES: [&str; 2] = ["REVIEW.md", ".github/REVIEW.md"];
const INSTRUCTIONS: [&str; 8] = [
    "CLAUDE.md",
    "AGENTS.md",
    ".cursorrules",
    ".github/copilot-instructions.md",
    "CONTRIBUTING.md",
    ".github/CONTRIBUTING.md",
    "docs/CONTRIBUTING.md",
    "CONTEXT.md",
];
/// Where GitHub looks for a template.
const TEMPLATE_FOLDERS: [&str; 3] = [".github/", "docs/", ""];
const TEMPLATE_NAME: &str = "pull_request_template";
const MAX_REVIEW_CHARS: usize = 4000;
const MAX_INSTRUCTION_CHARS: usize = 3000;
const MAX_TEMPLATE_CHARS: usize = 2000;
const MAX_TEMPLATES: usize = 3;

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Guides {
    review_rules: Option<Excerpt>,
    instructions: Vec<Instructions>,
    templates: Vec<Excerpt>,
}

#[derive(Clone, Debug, Serialize)]
struct Instructions {
    excerpt: Excerpt,
    lines: usize,
    sections: usize,
    /// If not, the counts are those of the part that was read.
    is_whole: bool,
}

pub(crate) fn gather(tree: &Tree) -> Result<Guides, Error> {
    let review_rules = tree.read_named(&REVIEW_RULES)?.into_iter().next();
    let mut instructions: Vec<File> = Vec::new();
    for file in tree.read_named(&INSTRUCTIONS)? {
        // One is often a link to another.
        if instructions.iter().all(|seen| seen.text != file.text) {
            instructions.push(file);
        }
    }
    let templates = tree.paths().filter(|path| is_template(path));
    let templates = tree.read_each(templates.take(MAX_TEMPLATES));
    let templates = templates.map(|file| file.map(|file| excerpt(&file, MAX_TEMPLATE_CHARS)));
    Ok(Guides {
        review_rules: review_rules.map(|file| excerpt(&file, MAX_REVIEW_CHARS)),
        instructions: instructions.iter().map(measured).collect(),
        templates: templates.collect::<Result<_, _>>()?,
    })
}

fn excerpt(file: &File, max_chars: usize) -> Excerpt {
    Excerpt::new(&file.path, &file.text, max_chars)
}

fn is_template(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    let mut endings = TEMPLATE_FOLDERS
        .iter()
        .filter_map(|folder| path.strip_prefix(folder)?.strip_prefix(TEMPLATE_NAME));
    endings.any(|ending| match ending.strip_prefix('/') {
        Some(name) => name.ends_with(".md") && !name.contains('/'),
        None => matches!(ending, ".md" | ".txt"),
    })
}

fn measured(file: &File) -> Instructions {
    let mut in_code = false;
    let headings = file.text.lines().filter(|line| {
        in_code ^= line.starts_with("```") || line.starts_with("~~~");
        !in_code && line.starts_with('#') && line.trim_start_matches('#').starts_with(' ')
    });
    Instructions {
        excerpt: excerpt(file, MAX_INSTRUCTION_CHARS),
        lines: file.text.lines().count(),
        sections: headings.count(),
        is_whole: file.is_whole,
    }
}
