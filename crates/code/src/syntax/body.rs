//! Tells a stub from a function that does something.

use tree_sitter::Node;

use super::Reader;
use crate::model::Body;
use crate::paths::{contains_any, is_identifier, listed, starts_with_any, words};

/// A placeholder is short, so the rest of a statement need not be read.
const MAX_STATEMENT_BYTES: usize = 400;
const LOGGERS: &str = "log logger logging slog klog glog logrus tracing console warnings";
const LOG_MACROS: &str = "trace! debug! info! warn! error! dbg!";
const PRINTS: &str =
    "print println print! println! eprint! eprintln! fmt.print fmt.println fmt.printf";
const FAILURES: &str = "panic bail unreachable err new errorf error reject anyhow fatal fatalf";
const MARKS: &str = "todo fixme stub placeholder tbd wip";
/// Phrases, without their spaces.
const UNIMPLEMENTED: &str = "notimplemented notyetimplemented unimplemented implementme \
    tobeimplemented comingsoon implementlater implementthis";
const EMPTY_VALUES: &str = "none null undefined nil ok true false 0 default new vec string some \
    self promise resolve";

#[derive(PartialEq)]
enum Statement {
    Nothing,
    Log,
    /// Writes to the terminal, which may be the function's whole job.
    Print,
    /// Says that the function is not written.
    Placeholder,
    /// Logs that something is not written, which working code may do too.
    Excuse,
    /// Returns a value such as `nil`, `[]` or `Ok(())`.
    EmptyValue,
    Work,
}

impl Reader<'_> {
    /// Judges the function `name` by its `statements`. Comments are sought in `function`.
    pub fn judge_body(&self, name: &str, function: Node, statements: &[Node]) -> Body {
        let mut seen = Vec::new();
        for statement in statements {
            let text = self.text(*statement);
            match classify(&text[..text.floor_char_boundary(MAX_STATEMENT_BYTES)]) {
                Statement::Work => return Body::Real,
                Statement::Placeholder => return Body::Stub,
                other => seen.push(other),
            }
        }
        let name = name.to_ascii_lowercase().replace('_', "");
        let is_meant = if seen.contains(&Statement::Excuse) {
            false
        } else if seen.contains(&Statement::EmptyValue) {
            true
        } else if seen.contains(&Statement::Print) {
            seen.last() != Some(&Statement::Nothing)
        } else if seen.contains(&Statement::Log) {
            contains_any(&name, "warn report print debug trace")
                || (name.contains("log") && !contains_any(&name, "login logout catalog dialog"))
        } else {
            name.contains("noop")
        };
        match is_meant
            && !admits_it(self.text(function))
            && !self.lines_above(function).any(admits_it)
        {
            true => Body::Real,
            false => Body::Stub,
        }
    }

    /// The comments and attributes that stand directly before `function`.
    fn lines_above(&self, function: Node) -> impl Iterator<Item = &str> {
        let end = function.start_byte();
        let start = self
            .source
            .floor_char_boundary(end.saturating_sub(MAX_STATEMENT_BYTES));
        let lines = self.source[start..end].rsplit('\n').skip(1);
        lines.take_while(|line| line.trim_start().starts_with(['/', '*', '#', '@']))
    }
}

/// Whether a comment or docstring in `function` says that it is unfinished.
fn admits_it(function: &str) -> bool {
    let remarks = function.lines().filter_map(|line| {
        let start = ["#", "//", "/*", "\"\"\""]
            .iter()
            .filter_map(|mark| line.find(mark))
            .min()?;
        Some(&line[start..])
    });
    remarks.map(str::to_ascii_lowercase).any(|remark| {
        says_unimplemented(&remark)
            || words(&remark)
                .next()
                .is_some_and(|word| listed(MARKS, word))
    })
}

fn says_unimplemented(lowercase: &str) -> bool {
    let joined: String = words(lowercase).flat_map(|word| word.split('_')).collect();
    contains_any(&joined, UNIMPLEMENTED)
}

/// "TODO: write it" says so, and "Todo not found" does not.
fn message_says_unfinished(lowercase: &str) -> bool {
    let is_mark = |part: &str| {
        let mut words = words(part);
        words.next().is_some_and(|word| listed(MARKS, word))
            && words
                .next()
                .is_none_or(|next| starts_with_any(next, "impl add write fill finish"))
    };
    says_unimplemented(lowercase) || lowercase.split(['"', '\'', '`', ':']).skip(1).any(is_mark)
}

fn classify(statement: &str) -> Statement {
    let text = statement.trim().trim_end_matches(';').to_ascii_lowercase();
    let mut value = text.strip_prefix("return ").unwrap_or(&text);
    // Go returns zero values before its error.
    while let Some((_, rest)) = value
        .split_once(',')
        .filter(|(first, _)| is_empty_value(first))
    {
        value = rest.trim_start();
    }
    let callee = value
        .split(['(', '{', '[', '"', '\'', '`'])
        .next()
        .unwrap_or_default()
        .trim();
    let is_print = listed(PRINTS, callee);
    let is_log = is_logger(callee, value);
    if does_nothing(&text) {
        Statement::Nothing
    } else if listed("todo! unimplemented!", callee.trim_start_matches("std::"))
        || value.starts_with("ok(todo!(")
        || (fails(callee) && !is_log && message_says_unfinished(value))
        || (value.starts_with(['"', '\'']) && says_unimplemented(value))
    {
        Statement::Placeholder
    } else if (is_print || is_log) && message_says_unfinished(value) {
        Statement::Excuse
    } else if is_print {
        Statement::Print
    } else if is_log {
        Statement::Log
    } else if is_empty_value(value) {
        Statement::EmptyValue
    } else {
        Statement::Work
    }
}

fn is_empty_value(value: &str) -> bool {
    let value = value.split(" as ").next().unwrap_or(value);
    let is_bare_struct = value
        .strip_suffix("{}")
        .is_some_and(|name| !name.contains(['(', '=', ',']));
    is_bare_struct || words(value).all(|word| listed(EMPTY_VALUES, word))
}

fn does_nothing(text: &str) -> bool {
    let discarded = ["let _ = ", "_ = ", "void ", "del "]
        .iter()
        .find_map(|start| text.strip_prefix(start));
    let is_name = |name: &str| is_identifier(name.trim_matches([' ', '(', ')', '&']));
    let nothing = text.strip_prefix("return").unwrap_or(text).trim_start();
    matches!(nothing, "" | "pass" | "..." | "()" | "undefined")
        || text == "return none"
        || discarded.is_some_and(|names| names.split(',').all(is_name))
        // The message of the exception that follows.
        || text.split_once(" = ").is_some_and(|(name, value)| listed("msg message error_msg", name) && is_text(value))
}

fn is_text(value: &str) -> bool {
    value
        .trim_start_matches(['(', 'f', ' ', '\r', '\n'])
        .starts_with(['"', '\'', '`'])
}

fn is_logger(callee: &str, call: &str) -> bool {
    let level = words(callee).last().unwrap_or_default();
    // `log(x)` and `math.log(x)` are logarithms, and `log("x")` is not.
    let logger = match level == "log" && !is_text(call.trim_start().trim_start_matches(callee)) {
        true => callee.trim_end_matches(level),
        false => callee,
    };
    listed(LOG_MACROS, callee)
        || (!callee.contains([' ', '='])
            && words(logger).any(|word| listed(LOGGERS, word.trim_start_matches('_')))
            && starts_with_any(
                level,
                "log trace debug info warn error exception critical print",
            ))
}

/// `callee` is the statement up to its first bracket or quote.
fn fails(callee: &str) -> bool {
    let (first, last) = (
        words(callee).next().unwrap_or_default(),
        words(callee).last().unwrap_or_default(),
    );
    let is_plain =
        !callee.contains(['=', '|']) && !callee.contains(" is") && !callee.contains("instanceof");
    listed("raise throw", first)
        || callee.starts_with("assert false")
        || (is_plain
            && !listed("if match for while switch", first)
            && (listed(FAILURES, last) || says_unimplemented(last)))
}
