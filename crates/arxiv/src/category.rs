use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::BadSetting;

/// Archives that are a group of their own. All others belong to physics.
const GROUPS: &str = "cs econ eess math q-bio q-fin stat";
const PHYSICS: &str = "astro-ph cond-mat gr-qc hep-ex hep-lat hep-ph hep-th math-ph nlin nucl-ex nucl-th physics quant-ph";

/// A category such as `cs.LG`, or a whole archive such as `cs`, spelled as arXiv spells it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Category(String);

fn is_among(names: &str, archive: &str) -> bool {
    names.split(' ').any(|name| name == archive)
}

impl Category {
    pub(crate) fn oai_set(&self) -> String {
        let archive = self.0.split('.').next().unwrap_or_default();
        let path = self.0.replace('.', ":");
        match is_among(GROUPS, archive) {
            true if archive == self.0 => path,
            true => format!("{archive}:{path}"),
            false => format!("physics:{path}"),
        }
    }
}

impl FromStr for Category {
    type Err = BadSetting;

    fn from_str(typed: &str) -> Result<Self, BadSetting> {
        let name = typed.trim().to_lowercase();
        let is_archive = |name| is_among(GROUPS, name) || is_among(PHYSICS, name);
        let is_subject = |name: &str| {
            let is_word = name.bytes().all(|c| c.is_ascii_lowercase() || c == b'-');
            is_word && (2..=12).contains(&name.len())
        };
        match name.split_once('.') {
            None if is_archive(&name) => Ok(Self(name.clone())),
            Some((archive, subject)) if is_archive(archive) && is_subject(subject) => {
                Ok(Self(match subject.len() {
                    2 => format!("{archive}.{}", subject.to_uppercase()),
                    _ => name.clone(),
                }))
            }
            _ => Err(BadSetting(format!(
                "`{}` is not an arXiv category. Give one such as cs.LG or hep-th.",
                typed.trim().escape_debug()
            ))),
        }
    }
}

impl fmt::Display for Category {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_category_in_any_letter_case_names_its_set() {
        for (typed, set) in [
            (" CS.lg", "cs:cs:LG"),
            ("stat.ML", "stat:stat:ML"),
            ("cs", "cs"),
            ("hep-th", "physics:hep-th"),
            ("physics.Optics", "physics:physics:optics"),
            ("astro-ph.co", "physics:astro-ph:CO"),
        ] {
            assert_eq!(typed.parse::<Category>().unwrap().oai_set(), set);
        }
        for typed in ["ml", "cs.", "cs.L&G", "cs:cs:LG"] {
            assert!(typed.parse::<Category>().unwrap_err().0.contains(typed));
        }
    }
}
