//! The script of one install, and the files that it brings along.

use outrider_registry_proxy::Registry;
use outrider_sandbox_images::GATEWAY_URL;

use crate::WORKSPACE;

/// Where the container has the recipe's files, beside the proxy's socket.
pub(crate) const DOOR: &str = "/run/outrider";
pub(crate) const SCRIPT: &str = "install.sh";
/// The functions that recipes call.
pub(crate) const STEPS: &str = include_str!("../scripts/steps.sh");

pub(crate) struct Recipe {
    pub script: String,
    pub files: Vec<String>,
    /// All that the container can reach.
    pub registries: Vec<Registry>,
}

impl Recipe {
    pub fn new() -> Self {
        Self {
            script: STEPS.into(),
            files: Vec::new(),
            registries: Vec::new(),
        }
    }

    /// Adds a command. If it fails, so does the install, but the later ones still run.
    pub fn step(&mut self, words: &[&str]) {
        self.script += &format!("{} || failed=1\n", command(words));
    }

    /// Adds commands of which one must succeed. Each comes with what it gives up, if anything.
    pub fn first_of(&mut self, attempts: &[(Vec<String>, String)]) {
        for (words, loss) in attempts {
            let (attempt, report) = (command(words), command(&["concede", loss]));
            self.script += &format!("{{ {attempt} && {report}; }} || ");
        }
        self.script += "failed=1\n";
    }

    pub fn export(&mut self, name: &str, value: &str) {
        self.step(&["export", &format!("{name}={value}")]);
    }

    /// Returns the path at which the container finds `text`.
    pub fn file(&mut self, text: impl Into<String>) -> String {
        self.files.push(text.into());
        format!("{DOOR}/{}", self.files.len() - 1)
    }

    pub fn write(&mut self, path: &str, text: impl Into<String>) {
        let file = self.file(text);
        self.step(&["install", "-D", "--", &file, path]);
    }

    /// Changes a file of the install's checkout, unseen by a build that asks git for its version.
    pub fn replace(&mut self, path: &str, text: impl Into<String>) {
        let path = format!("{WORKSPACE}/{path}");
        self.write(&path, text);
        self.step(&["git", "update-index", "--assume-unchanged", "--", &path]);
    }

    /// Opens the way to a registry, and returns its URL in the container.
    pub fn admit(&mut self, registry: &Registry) -> String {
        self.registries.push(registry.clone());
        format!("{GATEWAY_URL}{}", registry.route())
    }
}

fn command(words: &[impl AsRef<str>]) -> String {
    let words = words.iter().map(|word| word.as_ref().replace('\0', ""));
    let words: Vec<_> = words.collect();
    shlex::try_join(words.iter().map(String::as_str)).expect("only a NUL cannot be quoted")
}
