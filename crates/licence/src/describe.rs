//! A repository, model or dataset, as prose for an interest's context.

use anyhow::{Context, Result, anyhow, ensure};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::hubs::strings;
use crate::{Hubs, links_in};

const MAX_README_CHARS: usize = 64_000;
const MAX_CHARS: usize = 3_000;
/// Shorter paragraphs are mostly rows of links, or lead-ins to code.
const MIN_WORDS: usize = 8;

impl Hubs {
    /// What the hub and the README say that `url` is about, in at most 3,000 characters.
    pub async fn describe(&self, url: &str) -> Result<String> {
        let link = links_in(url).into_iter().next().with_context(|| {
            let shown: String = url.escape_debug().take(120).collect();
            format!("`{shown}` is not a GitHub repository or a Hugging Face model or dataset. Link one, or describe the interest in words.")
        })?;
        let (about, readme) = tokio::try_join!(self.about(&link), self.readme(&link))
            .map_err(|error| anyhow!("cannot read {link}: {error}. Try again later, or describe the interest in words."))?;
        let about = about.with_context(|| {
            format!("{link} does not exist or is private. Check the link, or describe the interest in words.")
        })?;

        let topics = ["topics", "pipeline_tag", "tags"]
            .iter()
            .flat_map(|key| strings(&about[key]));
        // Tags such as `region:us` are for machines.
        let topics: Vec<_> = topics
            .filter(|topic| !topic.contains(':'))
            .take(20)
            .collect();
        let mut paragraphs: Vec<_> = strings(&about["description"]).map(one_line).collect();
        if !topics.is_empty() {
            paragraphs.push(one_line(&format!("Topics: {}.", topics.join(", "))));
        }
        paragraphs.extend(prose(&readme));
        ensure!(
            !paragraphs.is_empty(),
            "{link} has no description and no README. Describe the interest in words."
        );

        let mut text = format!("{}:", link.slug());
        let mut room = MAX_CHARS - text.len();
        for (index, paragraph) in paragraphs.iter().enumerate() {
            let paragraph = format!("{}{paragraph}", if index == 0 { " " } else { "\n\n" });
            let length = paragraph.chars().count();
            if index == 0 || length <= room {
                text.extend(paragraph.chars().take(room));
            }
            room = room.saturating_sub(length);
        }
        Ok(text)
    }
}

fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

/// The paragraphs and list items of Markdown, without code, images, tables and markup.
fn prose(markdown: &str) -> Vec<String> {
    let start: String = markdown
        .trim_start_matches('\u{feff}')
        .chars()
        .take(MAX_README_CHARS)
        .collect();
    let options = Options::ENABLE_TABLES | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let (mut paragraphs, mut current, mut hidden) = (Vec::new(), String::new(), 0);
    for event in Parser::new_ext(&start, options) {
        match event {
            Event::Start(
                Tag::CodeBlock(_)
                | Tag::Image { .. }
                | Tag::Table(_)
                | Tag::MetadataBlock(_)
                | Tag::Heading { .. },
            ) => hidden += 1,
            Event::End(
                TagEnd::CodeBlock
                | TagEnd::Image
                | TagEnd::Table
                | TagEnd::MetadataBlock(_)
                | TagEnd::Heading(_),
            ) => hidden -= 1,
            Event::Text(text) | Event::Code(text) if hidden == 0 => current.push_str(&text),
            Event::SoftBreak | Event::HardBreak => current.push(' '),
            Event::Start(Tag::List(_)) | Event::End(TagEnd::Paragraph | TagEnd::Item) => {
                paragraphs.push(one_line(&std::mem::take(&mut current)));
            }
            _ => {}
        }
    }
    // Scripts without spaces have few words and many bytes.
    paragraphs.retain(|text| {
        text.split(' ').count() >= MIN_WORDS || text.len() >= 2 * text.chars().count().max(20)
    });
    paragraphs
}
