//! A profile in a few lines of prose.

use crate::{Profile, prose};

pub(crate) fn write(profile: &Profile) -> String {
    let sentences = profile.readme.lines().filter(|line| is_sentence(line));
    let themes = sentences.take(3).collect::<Vec<_>>().join(" ");
    let themes = if themes.is_empty() {
        prose::line(&profile.readme)
    } else {
        themes
    };
    let work = profile
        .history
        .iter()
        .filter_map(|chain| chain.experiments.first());
    let work: Vec<_> = work.take(5).map(|one| one.title.as_str()).collect();
    let parts = [
        ("Themes", prose::cut(&themes, 700)),
        ("Architecture", &profile.layout),
        ("Recent work", &work.join("; ")),
    ];
    let parts = parts.iter().filter(|(_, text)| !text.is_empty());
    let lines = parts.map(|(name, text)| format!("{name}: {}.", text.trim_end_matches('.')));
    lines.collect::<Vec<_>>().join("\n")
}

/// Not a heading, a table or a row of links.
fn is_sentence(line: &str) -> bool {
    line.split(' ').count() >= 7 && !line.contains('|')
}
