//! Expands words as far as that is possible without running anything.

use super::quoting::{Piece, decode_escapes, unescape};
use super::syntax::Syntax;
use super::{Input, Printed, Shell};
use crate::{Denial, UNKNOWN};

impl Shell {
    /// The arguments that a row of words turns into.
    pub(super) fn fields(&mut self, words: &[Syntax]) -> Result<Vec<String>, Denial> {
        let mut fields: Vec<String> = Vec::new();
        let mut previous_end = None;
        for &word in words {
            let gap = previous_end.map(|end| word.source_at(end..word.start()).replace("\\\n", ""));
            previous_end = Some(word.end());
            // The grammar reads a line that starts with a backslash as more arguments.
            if word.text().starts_with('\n') || gap.as_ref().is_some_and(|gap| gap.contains('\n')) {
                return Err(Denial::Unparseable);
            }
            let value = self.expand(word)?;
            match fields.last_mut() {
                Some(last) if gap.as_deref() == Some("") => last.push_str(&value),
                _ if word.splits_into_fields() => {
                    fields.extend(value.split_whitespace().map(str::to_owned));
                }
                _ => fields.push(value),
            }
        }
        Ok(fields)
    }

    /// The value of a word. Each command inside it is judged on the way.
    pub(super) fn expand(&mut self, word: Syntax) -> Printed {
        let text = word.text();
        self.nested(|shell| match word.kind() {
            "raw_string" => Ok(between(text, "'", "'").to_owned()),
            "ansi_c_string" => Ok(decode_escapes(between(text, "$'", "'"))),
            "string" => shell
                .parts(word, true)
                .map(|value| between(&value, "\"", "\"").to_owned()),
            "heredoc_body" => shell.parts(word, true),
            "translated_string" => word.children().map(|part| shell.expand(part)).collect(),
            "array" => word
                .children()
                .map(|item| Ok(shell.expand(item)? + " "))
                .collect(),
            "simple_expansion" | "expansion" => shell.parameter(word),
            // Backticks nest by escaping, which the grammar does not follow.
            "command_substitution" if text.ends_with('`') => shell.literal(text.trim_start(), true),
            "command_substitution" => {
                shell.substitute(|shell| shell.sequence(word, Input::default()))
            }
            "process_substitution" | "arithmetic_expansion" => {
                shell.subshell(|shell| shell.sequence(word, Input::default()))?;
                Ok(UNKNOWN.to_owned())
            }
            "comment" => shell.statement(word, Input::default()),
            _ => shell.parts(word, false),
        })
    }

    /// Joins the values of a word's children and the text between them.
    fn parts(&mut self, word: Syntax, is_quoted: bool) -> Printed {
        let mut value = String::new();
        let mut done = word.start();
        for part in word
            .children()
            .filter(|part| !part.kind().ends_with("_content"))
        {
            // Inside quotes the grammar counts leading white space as a part of an expansion.
            let start = part.end() - part.text().trim_start().len();
            value += &self.literal(word.source_at(done..start), is_quoted)?;
            value += &self.expand(part)?;
            done = part.end();
        }
        Ok(value + &self.literal(word.source_at(done..word.end()), is_quoted)?)
    }

    fn literal(&mut self, text: &str, is_quoted: bool) -> Printed {
        let pieces = unescape(text, is_quoted).ok_or(Denial::Unparseable)?;
        pieces
            .into_iter()
            .map(|piece| match piece {
                Piece::Text(text) => Ok(text),
                Piece::Backticks(script) => self.substitute(|shell| shell.script(&script)),
            })
            .collect()
    }

    fn substitute(&mut self, commands: impl FnOnce(&mut Self) -> Printed) -> Printed {
        Ok(self.subshell(commands)?.trim_end_matches('\n').to_owned())
    }

    /// `$NAME`, `${NAME}` or `${NAME:-default}`; other operators are taken to change nothing.
    fn parameter(&mut self, word: Syntax) -> Printed {
        let mut parts = word.children().map(|part| self.expand(part));
        let subject = parts.next().transpose()?.unwrap_or_default();
        let operand = parts.collect::<Printed>()?;
        let name = subject.split('[').next().unwrap_or_default();
        let operator = word.field("operator").map(Syntax::text);
        Ok(match (self.variables.get(name), name) {
            (Some(value), _) => value.clone(),
            (None, "HOME") => "~".to_owned(),
            (None, "PWD") => self.directory.clone(),
            (None, "IFS") => " ".to_owned(),
            (None, _) if matches!(operator, Some("-" | ":-" | "=" | ":=")) => operand,
            (None, _) => format!("{UNKNOWN}{name}"),
        })
    }
}

fn between<'a>(text: &'a str, open: &str, close: &str) -> &'a str {
    text.strip_prefix(open)
        .and_then(|rest| rest.strip_suffix(close))
        .unwrap_or(text)
}
