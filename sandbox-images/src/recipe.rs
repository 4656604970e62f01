//! The recipe's files, and the build contexts made from them.

use std::io;

use ring::digest::{SHA256, digest};

/// Debian 12, the release of the default base image.
pub(crate) const DEBIAN_RELEASE: &str = "bookworm";

/// Names and contents.
type Files = &'static [(&'static str, &'static str)];

pub(crate) const SANDBOX: Files = &[
    ("Dockerfile", include_str!("../Dockerfile")),
    ("install.sh", include_str!("../install.sh")),
    ("outrider-helper", include_str!("../outrider-helper")),
    ("requirements.txt", include_str!("../requirements.txt")),
];

pub(crate) const BOOTSTRAP: Files = &[
    ("Dockerfile", include_str!("../bootstrap/Dockerfile")),
    ("configure.sh", include_str!("../bootstrap/configure.sh")),
];

/// The image's name. It changes with the recipe, and not with where the base came from.
pub fn tag() -> String {
    let recipe: String = SANDBOX
        .iter()
        .flat_map(|&(name, text)| [name, "\0", text, "\0"])
        .collect();
    format!("outrider-sandbox:{}", short_hash(recipe.as_bytes()))
}

/// The name of the image that is built on an operator's, which has this id.
pub(crate) fn tag_on(image_id: &str) -> String {
    format!("{}-{}", tag(), short_hash(image_id.as_bytes()))
}

pub(crate) fn short_hash(bytes: &[u8]) -> String {
    hex::encode(&digest(&SHA256, bytes).as_ref()[..6])
}

/// The files that Docker gets for one build.
pub(crate) struct BuildContext(Vec<(&'static str, Vec<u8>)>);

impl BuildContext {
    pub fn new(recipe: Files) -> Self {
        Self(
            recipe
                .iter()
                .map(|&(name, text)| (name, text.into()))
                .collect(),
        )
    }

    /// The sandbox's recipe, with the base's variables, which its last stage would lose.
    pub fn keeping(variables: &[String]) -> Self {
        let mut context = Self::new(SANDBOX);
        let (_, dockerfile) = &mut context.0[0];
        for (name, value) in variables.iter().filter_map(|pair| pair.split_once('=')) {
            let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if !is_plain || value.contains('\n') || matches!(name, "HOME" | "USER" | "SHELL") {
                continue;
            }
            let escape = |text: String, special| text.replace(special, &format!("\\{special}"));
            let value = ['\\', '"', '$'].into_iter().fold(value.into(), escape);
            let ours = if name == "PATH" { ":$PATH" } else { "" };
            dockerfile.extend(format!("ENV {name}=\"{value}{ours}\"\n").bytes());
        }
        context
    }

    pub fn add(&mut self, name: &'static str, contents: impl Into<Vec<u8>>) {
        self.0.push((name, contents.into()));
    }

    pub fn into_tar(self) -> io::Result<Vec<u8>> {
        let mut archive = tar::Builder::new(Vec::new());
        for (name, contents) in self.0 {
            let mut header = tar::Header::new_gnu();
            header.set_mode(0o644);
            header.set_size(contents.len() as u64);
            archive.append_data(&mut header, name, contents.as_slice())?;
        }
        archive.into_inner()
    }
}
