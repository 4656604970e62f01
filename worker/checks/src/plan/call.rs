//! A tool's command line, as the repository has written it.

use crate::git::Tree;
use crate::path;
use crate::step::{Step, Target, Tool};
use crate::text::{quote, quote_file, regex};

/// Programs that only start the rest of their line.
const WRAPPERS: &str = r"^((uv|poetry|pipenv|pdm|hatch|rye) run( --(with|group|extra|python) \S+| --\S+)*|uvx|env|cross-env|npx( --\S+)*|(pnpm|yarn|npm) exec( --)?|(c8|nyc)( (-r|--reporter) \S+| --\S+)*|coverage run( --(source|rcfile) \S+| -[^m]\S*)* -m|python[\d.]*( -[WX] ?\S+| -[a-ln-zA-Z]+)* -m) ";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Call {
    /// As `NAME=VALUE`.
    pub variables: Vec<String>,
    pub program: String,
    pub arguments: Vec<String>,
}

/// A call with its files set apart from its options.
#[derive(Debug, Default)]
pub struct Usage {
    /// Shell text that ends with a space, or nothing.
    variables: String,
    /// Shell text that starts with a space, or nothing.
    pub options: String,
    /// From the repository's root. Empty means everything.
    pub scope: Vec<String>,
    excluded: Vec<String>,
}

impl Call {
    pub fn parse_line(line: &str) -> Vec<Self> {
        let words = shlex::split(line).unwrap_or_default();
        let commands = words.split(|word| matches!(&**word, "&&" | "||" | ";" | "|"));
        commands.filter_map(Self::from_words).collect()
    }

    pub fn from_words(mut words: &[String]) -> Option<Self> {
        let mut variables = Vec::new();
        loop {
            let (first, rest) = words.split_first()?;
            let program = path::name(first);
            let next = rest
                .iter()
                .take(16)
                .map(|word| word.replace(' ', "_") + " ");
            let line = format!("{program} {}", next.collect::<String>());
            if regex!(r"^[A-Za-z_]\w*=").is_match(first) {
                variables.extend(is_literal(first).then(|| first.clone()));
                words = rest;
            } else if let Some(wrapper) = regex!(WRAPPERS).find(&line) {
                words = words.get(wrapper.as_str().matches(' ').count()..)?;
            } else {
                let is_redirection = |word: &&String| regex!(r"^\d?[<>]").is_match(word);
                let arguments = rest.iter().take_while(|word| !is_redirection(word));
                return Some(Self {
                    variables,
                    program: program.into(),
                    arguments: arguments.cloned().collect(),
                });
            }
        }
    }

    pub fn has(&self, argument: &str) -> bool {
        let name = |word: &'_ String| word.split('=').next() == Some(argument);
        self.arguments.iter().any(name)
    }

    /// Keeps the options that `keep` accepts by name.
    pub fn usage(&self, tree: &Tree, dir: &str, keep: impl Fn(&str) -> bool) -> Usage {
        let takes_a_path = regex!(
            r"^-(c|p|r|-(config(-file|-path)?|settings-(path|file)|(extend-)?exclude|ignore(-path|-pattern|-glob)?|deselect|require|import|loader|file|project|cov(-config)?|rootDir|env-file))$"
        );
        let is_path = |word: &str| {
            let place = path::join(dir, word);
            word.contains(['*', '{']) || tree.has("", &place) || tree.has_folder(&place)
        };
        let assignments = self.variables.iter().filter_map(|it| it.split_once('='));
        let mut usage = Usage {
            variables: assignments
                .map(|(name, value)| format!("{name}={} ", quote(value)))
                .collect(),
            ..Usage::default()
        };
        let mut words = self
            .arguments
            .iter()
            .filter(|word| *word != "--")
            .peekable();
        while let Some(word) = words.next() {
            if !word.starts_with('-') {
                if is_path(word) && !word.contains('$') {
                    // A pattern stands for the folder that it starts in.
                    let is_fixed = |part: &&str| !part.contains(['*', '{', '?']);
                    let fixed: Vec<_> = word.split('/').take_while(is_fixed).collect();
                    usage.scope.push(path::join(dir, &fixed.join("/")));
                }
                continue;
            }
            let (name, attached) = word.split_once('=').unzip();
            let name = name.unwrap_or(word);
            let value = words.next_if(|next| {
                let is_file = is_path(next) || next.contains('/') || next.starts_with('$');
                attached.is_none()
                    && !next.starts_with('-')
                    && (takes_a_path.is_match(name) || !is_file)
            });
            if matches!(name, "--exclude" | "--extend-exclude" | "--ignore") {
                let list = attached.or(value.map(String::as_str)).unwrap_or("");
                let places = list.split(',').filter(|place| !place.is_empty());
                usage
                    .excluded
                    .extend(places.map(|place| path::join(dir, place)));
            }
            let parts = || std::iter::once(word).chain(value);
            if keep(name) && parts().all(|part| is_literal(part)) {
                usage
                    .options
                    .extend(parts().map(|part| format!(" {}", quote(part))));
            }
        }
        usage
    }
}

/// Whether no variable is left in it that only a shell, make or tox could fill in.
fn is_literal(word: &str) -> bool {
    !regex!(r"\$[({\w]|`|\{[\w:/\[]+.*\}").is_match(word)
}

impl Usage {
    pub fn command(&self, program: &str) -> String {
        format!("{}{program}{}", self.variables, self.options)
    }

    pub fn covers(&self, file: &str) -> bool {
        let holds = |place: &String| path::below(place, file).is_some();
        (self.scope.is_empty() || self.scope.iter().any(holds)) && !self.excluded.iter().any(holds)
    }

    /// The scope as arguments for a command in `dir`.
    pub fn everything(&self, dir: &str, otherwise: &str) -> String {
        let places = self
            .scope
            .iter()
            .filter_map(|place| path::below(dir, place));
        let words: Vec<_> = places
            .map(|place| quote_file(if place.is_empty() { "." } else { place }))
            .collect();
        if words.is_empty() {
            otherwise.into()
        } else {
            words.join(" ")
        }
    }
}

/// A tool that takes files, and the files that the repository gives it.
pub struct Scoped {
    pub tool: Tool,
    pub usage: Usage,
}

impl Scoped {
    pub fn on(self, files: &[Target]) -> Option<Step> {
        let covered = files.iter().filter(|it| self.usage.covers(&it.file));
        self.tool.on(covered.cloned())
    }
}
