use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::{BadInput, bad_input};

/// The repository that a run works on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Target {
    /// A repository on the worker's machine.
    Local { path: PathBuf },
    Hosted {
        /// The server's web address, if the user named one.
        server: Option<Url>,
        owner: String,
        name: String,
    },
}

impl FromStr for Target {
    type Err = BadInput;

    fn from_str(text: &str) -> Result<Self, BadInput> {
        if text.starts_with('/') {
            return Ok(Self::Local { path: text.into() });
        }
        // The text is not quoted: a pasted remote URL may hold a token.
        hosted(text.trim()).ok_or_else(|| {
            bad_input!(
                "The repository is not one that Outrider can name. Give OWNER/NAME, the \
                 repository's HTTPS or SSH URL, or the path of a local clone."
            )
        })
    }
}

fn hosted(text: &str) -> Option<Target> {
    let first = text.split('/').next()?;
    let address = match first.split_once(':') {
        _ if text.contains("://") => Some(text.to_owned()),
        Some((host, _)) if host.contains('@') => {
            Some(format!("ssh://{}", text.replacen(':', "/", 1)))
        }
        _ if first.contains('.') && text.matches('/').count() >= 2 => {
            Some(format!("https://{text}"))
        }
        _ => None,
    };
    let (server, path) = match address {
        Some(address) => {
            let url = Url::parse(&address).ok()?;
            let server = match url.scheme() {
                "http" | "https" => url.origin().ascii_serialization(),
                "ssh" | "git" => format!("https://{}", url.host_str()?),
                _ => return None,
            };
            (Some(Url::parse(&server).ok()?), url.path().to_owned())
        }
        None => (None, text.to_owned()),
    };
    let (owner, name) = path.trim_matches('/').split_once('/')?;
    let name = name.strip_suffix(".git").unwrap_or(name);
    (is_name(owner) && !owner.contains('.') && is_name(name)).then(|| Target::Hosted {
        server,
        owner: owner.into(),
        name: name.into(),
    })
}

fn is_name(part: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    (1..=100).contains(&part.len()) && part.chars().all(allowed) && part != "." && part != ".."
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local { path } => path.display().fmt(f),
            Self::Hosted {
                server,
                owner,
                name,
            } => {
                write!(
                    f,
                    "{}{owner}/{name}",
                    server.as_ref().map_or("", Url::as_str)
                )
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repositories_are_read_as_people_paste_them() {
        for (pasted, meant) in [
            (" acme/widgets ", "acme/widgets"),
            ("acme/widgets.js.git", "acme/widgets.js"),
            ("github.com/acme/widgets", "https://github.com/acme/widgets"),
            (
                "https://github.com/acme/widgets/",
                "https://github.com/acme/widgets",
            ),
            (
                "https://me:pw@git.example:8443/acme/widgets.git",
                "https://git.example:8443/acme/widgets",
            ),
            (
                "git@git.example:acme/widgets.git",
                "https://git.example/acme/widgets",
            ),
            (
                "ssh://git@git.example:22/acme/widgets",
                "https://git.example/acme/widgets",
            ),
        ] {
            assert_eq!(pasted.parse::<Target>().unwrap().to_string(), meant);
        }
    }

    #[test]
    fn anything_else_is_refused() {
        for text in [
            "",
            "widgets",
            "a/b/c",
            "../x",
            "./x",
            "a/..",
            "a/b c",
            "file:///a/b",
            "ext::sh/x",
        ] {
            assert!(text.parse::<Target>().is_err(), "{text}");
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn what_is_shown_reads_back_the_same(text in "(https://|git@|ssh://)?[a-c.:/@-]{0,16}") {
            if let Ok(target) = text.parse::<Target>() {
                let shown = target.to_string();
                if !shown.ends_with(".git") {
                    assert_eq!(shown.parse(), Ok(target));
                }
            }
        }
    }
}
