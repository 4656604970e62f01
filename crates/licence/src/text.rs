//! Recognises well-known licences by their text.

use crate::Class;

const HEAD_CHARS: usize = 2048;
const MAX_CHARS: usize = 100_000;

/// Each id with phrases that its text holds, as lower-case words. The id whose first phrase comes
/// earliest wins, since licences name each other, and then the one listed first.
const KNOWN: &[(&str, &[&str])] = &[
    (
        "CC-BY-NC-SA-4.0",
        &["attribution noncommercial sharealike 4 0"],
    ),
    (
        "CC-BY-NC-ND-4.0",
        &["attribution noncommercial noderivatives 4 0"],
    ),
    ("CC-BY-NC-4.0", &["attribution noncommercial 4 0"]),
    ("CC-BY-NC-SA-4.0", &["cc by nc sa 4 0"]),
    ("CC-BY-NC-ND-4.0", &["cc by nc nd 4 0"]),
    ("CC-BY-NC-4.0", &["cc by nc 4 0"]),
    ("CC-BY-NC", &["attribution noncommercial"]),
    ("CC-BY-NC", &["cc by nc"]),
    ("CC-BY-ND-4.0", &["attribution noderivatives 4 0"]),
    ("CC-BY-SA-4.0", &["attribution sharealike 4 0"]),
    ("CC-BY-SA-3.0", &["attribution sharealike 3 0"]),
    ("CC-BY-4.0", &["attribution 4 0 international"]),
    ("CC-BY-3.0", &["attribution 3 0 unported"]),
    ("CC0-1.0", &["cc0 1 0"]),
    ("AGPL-3.0", &["gnu affero general public license"]),
    (
        "LGPL-2.1",
        &["gnu lesser general public license", "version 2 1"],
    ),
    (
        "LGPL-3.0",
        &["gnu lesser general public license", "version 3"],
    ),
    ("GPL-3.0", &["gnu general public license", "version 3"]),
    ("GPL-2.0", &["gnu general public license", "version 2"]),
    ("MPL-2.0", &["mozilla public license", "2 0"]),
    ("EPL-2.0", &["eclipse public license", "2 0"]),
    ("Apache-2.0", &["apache license", "2 0"]),
    ("BSL-1.0", &["boost software license"]),
    (
        "MIT",
        &[
            "permission is hereby granted free of charge",
            "without restriction",
        ],
    ),
    (
        "BSD-4-Clause",
        &["redistribution and use in source", "advertising materials"],
    ),
    (
        "BSD-3-Clause",
        &["redistribution and use in source", "endorse or promote"],
    ),
    (
        "BSD-2-Clause",
        &["redistribution and use in source", "in binary form must"],
    ),
    ("ISC", &["with or without fee is hereby granted provided"]),
    ("0BSD", &["with or without fee is hereby granted"]),
    (
        "PostgreSQL",
        &["for any purpose without fee and without a written agreement"],
    ),
    ("Unlicense", &["free and unencumbered software"]),
    (
        "Zlib",
        &["origin of this software must not be misrepresented"],
    ),
    ("WTFPL", &["you want to public license"]),
];

/// Words with which a permissive text is turned into something else.
const RIDERS: [&str; 9] = [
    "non commercial",
    "noncommercial",
    "commercial use",
    "commons clause",
    "research purposes",
    "academic use",
    "additional conditions",
    "additional restrictions",
    "use based restrictions",
];

/// The class of a LICENSE file's text.
pub fn class_of_text(text: &str) -> Class {
    match id_of_text(text) {
        Some(id) => Class::of_id(id),
        None if words(text, MAX_CHARS).trim().is_empty() => Class::Missing,
        None => Class::Unknown,
    }
}

pub(crate) fn id_of_text(text: &str) -> Option<&'static str> {
    let head = words(text, HEAD_CHARS);
    let find = |phrase: &str| head.find(&format!(" {phrase} "));
    let held = KNOWN
        .iter()
        .filter(|(_, phrases)| phrases.iter().all(|phrase| find(phrase).is_some()));
    let mut held: Vec<_> = held.map(|(id, phrases)| (find(phrases[0]), *id)).collect();
    held.sort_by_key(|(position, _)| *position);
    let mut ids = held.into_iter().map(|(_, id)| id);
    let first = ids.next()?;
    if Class::of_id(first) != Class::Permissive {
        return Some(first);
    }
    // A file that holds several licences is only as free as the strictest.
    let stricter = ids.find(|id| Class::of_id(id) != Class::Permissive);
    let whole = words(text, MAX_CHARS).replace("commercial or non commercial", "");
    stricter.or((!RIDERS.iter().any(|rider| whole.contains(rider))).then_some(first))
}

/// The start of `text` as lower-case words, with one space around each.
pub(crate) fn words(text: &str, max_chars: usize) -> String {
    let start = text
        .chars()
        .take(max_chars)
        .collect::<String>()
        .to_lowercase();
    let words = start
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty());
    format!(" {} ", words.collect::<Vec<_>>().join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIT: &str =
        "\u{feff}Permission is hereby granted,\r\nfree of charge, … without restriction";

    #[test]
    fn texts_are_recognised_however_they_are_wrapped() {
        for (text, id) in [
            (MIT, "MIT"),
            (include_str!("../../../LICENSE"), "Apache-2.0"),
            (
                "GNU LESSER GENERAL PUBLIC LICENSE Version 3 … GNU General Public License",
                "LGPL-3.0",
            ),
            (
                "# Attribution-NonCommercial-ShareAlike 4.0 International",
                "CC-BY-NC-SA-4.0",
            ),
            (
                "Redistribution and use in source … in binary form must … endorse or promote",
                "BSD-3-Clause",
            ),
            (
                "free and unencumbered software … commercial or non-commercial",
                "Unlicense",
            ),
        ] {
            assert_eq!(id_of_text(text), Some(id));
        }
    }

    #[test]
    fn a_permissive_text_with_strings_attached_is_not_permissive() {
        let late_rider = format!("{MIT}{} For non-commercial use.", " ".repeat(3000));
        assert_eq!(class_of_text(&late_rider), Class::Unknown);
        assert_eq!(
            class_of_text(&format!("{MIT}. Weights: CC BY-NC 4.0")),
            Class::Nc
        );
        assert_eq!(class_of_text("All rights reserved."), Class::Unknown);
        assert_eq!(class_of_text("\u{feff}\r\n"), Class::Missing);
    }
}
