//! What a licence means for a team that wants to reuse the work.

use serde::{Deserialize, Serialize};

const MAX_ID_BYTES: usize = 64;
const PERMISSIVE: &str = "Apache-2.0 MIT BSD-2-Clause BSD-3-Clause ISC 0BSD Unlicense WTFPL \
    CC0-1.0 CC-BY-3.0 CC-BY-4.0 Zlib BSL-1.0 PostgreSQL";
const COPYLEFT: &str = "GPL-2.0 GPL-3.0 AGPL-3.0 LGPL-2.1 LGPL-3.0 MPL-2.0 EPL-2.0 CC-BY-SA-3.0 \
    CC-BY-SA-4.0";

/// The first four are what a stated licence can be, from the most free to the least.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Class {
    Permissive,
    Copyleft,
    Unknown,
    Nc,
    /// A hub or page could not be read, so nothing is known.
    LookupFailed,
    Missing,
    NoCodeLink,
}

impl Class {
    /// The class of an SPDX or Hugging Face id, in any letter case.
    pub fn of_id(id: &str) -> Self {
        let id = id.trim().to_ascii_lowercase();
        let id = id
            .trim_end_matches('+')
            .trim_end_matches("-only")
            .trim_end_matches("-or-later");
        if listed(PERMISSIVE, id).is_some() {
            Self::Permissive
        } else if listed(COPYLEFT, id).is_some() {
            Self::Copyleft
        } else if id.starts_with("cc-by-nc") || id.starts_with("cc-by-nd") {
            Self::Nc
        } else {
            Self::Unknown
        }
    }

    /// From 0 to 1, for a target whose own licence is of class `target`.
    pub fn compatibility(self, target: Self) -> f32 {
        match self {
            Self::Permissive => 1.0,
            Self::Copyleft if target == Self::Copyleft => 0.7,
            Self::Copyleft | Self::Unknown | Self::LookupFailed => 0.5,
            Self::NoCodeLink => 0.3,
            Self::Nc => 0.1,
            Self::Missing => 0.0,
        }
    }

    pub fn advice(self) -> &'static str {
        match self {
            Self::Permissive => "Safe to reuse. Keep any notices that the licence asks for.",
            Self::Copyleft => "Check that it is compatible with this repository's licence.",
            Self::Unknown => "Review the licence by hand.",
            Self::Nc => "It blocks commercial use, or changed versions.",
            Self::LookupFailed => "The lookup failed. Check the licence by hand.",
            Self::Missing => "No licence is published, so there is no right to reuse it.",
            Self::NoCodeLink => "No code or model was found. Confirm that a release exists.",
        }
    }

    /// Whether the reviewer should be warned.
    pub fn is_flagged(self) -> bool {
        matches!(self, Self::Copyleft | Self::Nc | Self::Missing)
    }

    /// Whether there is no reason to look further.
    pub(crate) fn is_settled(self) -> bool {
        matches!(self, Self::Permissive | Self::Copyleft | Self::Nc)
    }
}

fn listed(ids: &'static str, id: &str) -> Option<&'static str> {
    ids.split(' ')
        .find(|listed| listed.eq_ignore_ascii_case(id))
}

/// An id from outside as it may be shown: in SPDX's spelling if known, and nothing if it is no id.
pub(crate) fn shown_id(id: &str) -> Option<String> {
    let id = id.trim();
    let is_id = (1..=MAX_ID_BYTES).contains(&id.len())
        && id
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || ".-+".contains(c));
    is_id.then(|| {
        listed(PERMISSIVE, id)
            .or(listed(COPYLEFT, id))
            .unwrap_or(id)
            .into()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_have_their_class_and_compatibility() {
        for (id, class, compatibility) in [
            ("apache-2.0", Class::Permissive, 1.0),
            ("CC-BY-4.0", Class::Permissive, 1.0),
            ("GPL-3.0-or-later", Class::Copyleft, 0.5),
            ("cc-by-sa-4.0", Class::Copyleft, 0.5),
            ("cc-by-nc-sa-4.0", Class::Nc, 0.1),
            ("CC-BY-ND-4.0", Class::Nc, 0.1),
            ("llama3.1", Class::Unknown, 0.5),
        ] {
            assert_eq!(Class::of_id(id), class, "{id}");
            assert_eq!(
                class.compatibility(Class::Permissive),
                compatibility,
                "{id}"
            );
        }
    }
}
