//! Walks a script in the order in which bash would run it, and judges each command on the way.
//!
//! Every branch is taken once. Each step yields what it would print, as far as that is known,
//! because a pipe or a substitution can turn that text into the next command.

pub mod quoting;
mod syntax;
mod words;

use std::collections::HashMap;

use crate::programs::{self, Call, Effect};
use crate::{Denial, MAX_COMMAND_BYTES, MAX_NESTING, UNKNOWN, WORKSPACE};
use syntax::{Script, Syntax};

/// How much text one check may parse and expand in all; `a=$a$a` doubles it at each step.
const MAX_WORK_BYTES: usize = 32 * MAX_COMMAND_BYTES;

type Printed = Result<String, Denial>;

pub struct Shell {
    variables: HashMap<String, String>,
    directory: String,
    depth: usize,
    work_left: usize,
}

/// What a command gets from the syntax around it. The grammar hangs the redirections of a list's
/// or a pipeline's last command on the whole, so they are handed down from there.
#[derive(Clone, Copy, Default)]
struct Input<'a> {
    /// Text from a pipe, or from the statement around this one.
    stdin: Option<&'a str>,
    /// Text from a heredoc or a here-string, which takes the place of `stdin`.
    redirected: Option<&'a str>,
    /// Arguments that stand after a redirection.
    arguments: &'a [String],
}

/// What a command's redirections add up to.
#[derive(Default)]
struct Redirections<'a> {
    stdin: Option<String>,
    arguments: Vec<String>,
    /// What follows `<<EOF` on its line after `|`, `&&` or `||`, and whether that is a pipe.
    sequel: Option<(Syntax<'a>, bool)>,
}

impl Shell {
    pub fn new() -> Self {
        Self {
            variables: HashMap::new(),
            directory: WORKSPACE.to_owned(),
            depth: 0,
            work_left: MAX_WORK_BYTES,
        }
    }

    pub fn script(&mut self, text: &str) -> Printed {
        self.script_with(text, None)
    }

    fn script_with(&mut self, text: &str, stdin: Option<&str>) -> Printed {
        // Parsing a byte costs far more than copying one.
        self.spend(8 * text.len())?;
        let text = syntax::simplify_heredoc_lines(text);
        let script = Script::parse(&text)?;
        self.statement(
            script.root(),
            Input {
                stdin,
                ..Input::default()
            },
        )
    }

    fn statement(&mut self, node: Syntax, input: Input) -> Printed {
        self.nested(|shell| match node.kind() {
            "command" | "redirected_statement" => shell.redirected(node, input),
            "pipeline" => shell.pipeline(node, input),
            "subshell" => shell.subshell(|shell| shell.sequence(node, input)),
            "variable_assignment" => shell.assign(node).map(|()| String::new()),
            "file_redirect" | "herestring_redirect" => shell
                .redirect(node, &mut Redirections::default())
                .map(|()| UNKNOWN.to_owned()),
            "comment" if node.follows_escape() => Err(Denial::Unparseable),
            "comment" => Ok(String::new()),
            _ if node.is_word() => shell.expand(node).map(|_| String::new()),
            _ => shell.sequence(node, input),
        })
    }

    fn sequence(&mut self, node: Syntax, input: Input) -> Printed {
        if let Some(loop_variable) = node.field("variable") {
            self.variables.remove(loop_variable.text());
        }
        node.children()
            .map(|child| self.statement(child, input.for_part(child, node)))
            .collect()
    }

    fn pipeline(&mut self, node: Syntax, input: Input) -> Printed {
        let mut piped: Option<String> = None;
        for stage in node.children().filter(|stage| stage.kind() != "comment") {
            let input = Input {
                stdin: piped.as_deref().or(input.stdin),
                ..input.for_part(stage, node)
            };
            piped = Some(self.subshell(|shell| shell.statement(stage, input))?);
        }
        Ok(piped.unwrap_or_default())
    }

    /// A simple command or a compound one, with the redirections that it carries.
    fn redirected(&mut self, node: Syntax, input: Input) -> Printed {
        let mut redirections = Redirections::default();
        let mut words = Vec::new();
        let mut body = None;
        for child in node.children() {
            match child.kind() {
                "variable_assignment" => self.assign(child)?,
                kind if kind.ends_with("_redirect") => self.redirect(child, &mut redirections)?,
                _ if child.is_word() => words.push(child),
                _ => body = Some(child),
            }
        }
        let mut arguments = self.fields(&words)?;
        arguments.append(&mut redirections.arguments);
        arguments.extend_from_slice(input.arguments);
        let redirected = redirections.stdin.as_deref().or(input.redirected);

        let printed = match body {
            Some(body) => self.statement(
                body,
                Input {
                    redirected,
                    arguments: &arguments,
                    ..input
                },
            )?,
            None => self.run(&arguments, redirected.or(input.stdin))?,
        };
        match redirections.sequel {
            Some((next, true)) => self.statement(
                next,
                Input {
                    stdin: Some(&printed),
                    ..input
                },
            ),
            Some((next, false)) => Ok(printed + &self.statement(next, input)?),
            None => Ok(printed),
        }
    }

    fn redirect<'a>(&mut self, node: Syntax<'a>, all: &mut Redirections<'a>) -> Result<(), Denial> {
        let mut words = Vec::new();
        let mut is_quoted = false;
        for child in node.children() {
            match child.kind() {
                "file_descriptor" | "heredoc_end" | "comment" => {}
                "heredoc_start" => is_quoted = child.text().contains(['\'', '"', '\\']),
                "heredoc_body" if is_quoted => all.stdin = Some(child.text().to_owned()),
                "heredoc_body" => all.stdin = Some(self.expand(child)?),
                kind if kind.ends_with("_redirect") => self.redirect(child, all)?,
                _ if child.is_word() => words.push(child),
                _ => all.sequel = Some((child, child.text().starts_with('|'))),
            }
        }
        let mut words = self.fields(&words)?.into_iter();
        if node.kind() == "herestring_redirect" {
            all.stdin = Some(words.by_ref().collect::<Vec<_>>().join(" "));
        } else if node.kind() == "file_redirect" && !node.text().contains("&-") {
            let file = words.next().unwrap_or_default();
            programs::check_redirection(&file)?;
            if file == UNKNOWN && node.text().starts_with('<') {
                all.stdin = Some(file);
            }
        }
        all.arguments.extend(words);
        Ok(())
    }

    fn run(&mut self, words: &[String], stdin: Option<&str>) -> Printed {
        let Some((program, arguments)) = words.split_first() else {
            return Ok(String::new());
        };
        self.spend(words.iter().map(|word| word.len() + 1).sum())?;
        self.spend(stdin.map_or(0, str::len))?;
        let effect = programs::judge(&Call {
            program,
            arguments,
            stdin,
            directory: &self.directory,
        })?;
        self.nested(|shell| match effect {
            Effect::Prints(text) => Ok(text),
            Effect::Enters(directory) => {
                shell.directory = directory;
                Ok(String::new())
            }
            Effect::Runs(commands) => commands
                .iter()
                .map(|words| shell.run(words, stdin))
                .collect(),
            Effect::Evaluates(script) => shell.script_with(&script, stdin),
            Effect::StartsShell { script, stdin } => {
                shell.subshell(|shell| shell.script_with(&script, stdin.as_deref()))
            }
        })
    }

    fn assign(&mut self, node: Syntax) -> Result<(), Denial> {
        let name = node.field("name").ok_or(Denial::Unparseable)?;
        // An array's subscript can hold a command.
        self.statement(name, Input::default())?;
        let value = node
            .field("value")
            .map_or(Ok(String::new()), |value| self.expand(value))?;
        let variable = self.variables.entry(name.text().to_owned()).or_default();
        if !node.text()[name.text().len()..].starts_with("+=") {
            variable.clear();
        }
        variable.push_str(&value);
        Ok(())
    }

    fn subshell(&mut self, step: impl FnOnce(&mut Self) -> Printed) -> Printed {
        self.spend(self.directory.len())?;
        let directory = self.directory.clone();
        let printed = step(self);
        self.directory = directory;
        printed
    }

    /// Every recursion passes through here, which bounds both the stack and the text produced.
    fn nested(&mut self, step: impl FnOnce(&mut Self) -> Printed) -> Printed {
        if self.depth == MAX_NESTING {
            return Err(Denial::TooDeep);
        }
        self.depth += 1;
        let printed = step(self)?;
        self.depth -= 1;
        self.spend(printed.len())?;
        Ok(printed)
    }

    fn spend(&mut self, bytes: usize) -> Result<(), Denial> {
        self.work_left = self.work_left.checked_sub(bytes).ok_or(Denial::TooLarge)?;
        Ok(())
    }
}

impl Input<'_> {
    /// The share of `whole`'s input that is meant for `part`.
    fn for_part(self, part: Syntax, whole: Syntax) -> Self {
        if part.end() == whole.end() {
            self
        } else if matches!(whole.kind(), "list" | "pipeline") {
            Self {
                stdin: self.stdin,
                ..Self::default()
            }
        } else {
            Self {
                stdin: self.redirected.or(self.stdin),
                ..Self::default()
            }
        }
    }
}
