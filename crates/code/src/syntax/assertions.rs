//! Records tests, what switches them off, and what they assert.

use tree_sitter::Node;

use super::{Context, Reader, fingerprint, line_of};
use crate::model::{Assertion, Strength, Test};
use crate::paths::{contains_any, listed, starts_with_any};

const MAX_OPERAND_BYTES: usize = 2000;
const LOOSE_CHECKS: &str = "notnone isinstance defined truthy notnil notempty notnull";

impl Reader<'_> {
    /// Records a test or suite whose code is the `body` field of `function`.
    pub fn open_test(
        &mut self,
        name: &str,
        is_suite: bool,
        function: Node,
        at: Context,
    ) -> Context {
        let outer = &self.module.tests[at.test];
        self.module.tests.push(Test {
            name: name.to_owned(),
            suite: fingerprint(&format!("{} {}", outer.suite, outer.name)),
            is_suite,
            line: line_of(function),
            fingerprint: self.body_fingerprint(function),
            ..Test::default()
        });
        Context {
            test: self.module.tests.len() - 1,
            in_test: true,
            ..at
        }
    }

    pub fn mark_test(&mut self, marker: &str, node: Node, at: Context) {
        // A helper that can skip does not skip the whole file.
        if at.test > 0 || !at.in_function {
            self.module.tests[at.test]
                .markers
                .push((marker.to_owned(), line_of(node)));
        }
    }

    /// Marks a test that returns before its last statement, whatever happens.
    pub fn mark_early_return(&mut self, statements: &[Node], at: Context) {
        let mut early = statements.iter().rev().skip(1);
        if let Some(exit) = early.find(|node| {
            listed(
                "return return; Ok(());",
                self.text(**node).trim_start_matches("return "),
            )
        }) {
            self.mark_test("return", *exit, at);
        }
    }

    /// Records a call of the check `name`, such as `assertEqual`, `toBe` or `assert`.
    pub fn assert(&mut self, name: &str, operands: &[&str], at: Context) {
        let operands: Vec<_> = operands
            .iter()
            .map(|text| text[..text.floor_char_boundary(MAX_OPERAND_BYTES)].trim())
            .collect();
        self.module.tests[at.test].assertions.push(Assertion {
            strength: strength(&name.to_ascii_lowercase(), &operands),
            fingerprint: fingerprint(&operands.join(",")),
        });
    }

    /// Records a call if its name says that it checks something.
    pub fn assert_if_check(&mut self, name: &str, operands: &[&str], at: Context) {
        let lowercase = name.trim_start_matches('_').to_ascii_lowercase();
        if starts_with_any(
            &lowercase,
            "assert debug_assert check verify expect_ require_",
        ) || lowercase.ends_with("snapshot")
        {
            self.assert(name, operands, at);
        }
    }
}

fn strength(name: &str, operands: &[&str]) -> Strength {
    let takes_condition = listed(
        "assert asserttrue assertfalse debug_assert ok true false",
        name,
    );
    let is_builtin = takes_condition || contains_any(name, "eq tobe same assertis");
    match operands {
        [condition, ..] if takes_condition => condition_strength(condition),
        [left, right, ..] if is_builtin && left == right => Strength::Trivial,
        [_, ..] if is_builtin && operands.iter().all(|operand| is_literal(operand)) => {
            Strength::Trivial
        }
        _ if contains_any(name, LOOSE_CHECKS) => Strength::Loose,
        _ => Strength::Exact,
    }
}

fn condition_strength(condition: &str) -> Strength {
    let sides = ["===", "==", " is "]
        .iter()
        .find_map(|operator| condition.split_once(operator));
    let is_tautology = sides.is_some_and(|(left, right)| {
        let (left, right) = (left.trim(), right.trim());
        left == right || (is_literal(left) && is_literal(right))
    });
    let is_excused = [" or True", "|| true"]
        .iter()
        .any(|excuse| condition.ends_with(excuse))
        || ["True or ", "true ||"]
            .iter()
            .any(|excuse| condition.starts_with(excuse));
    if is_tautology || is_excused || is_literal(condition) {
        Strength::Trivial
    } else if (condition.contains("==") || condition.contains(" is "))
        && !condition.contains(" is not ")
    {
        Strength::Exact
    } else {
        Strength::Loose
    }
}

fn is_literal(text: &str) -> bool {
    let is_string = |quote| {
        text.starts_with(quote) && text.matches(quote).count() == 2 && text.ends_with(quote)
    };
    listed("True False None true false null nil undefined", text)
        || text.parse::<f64>().is_ok()
        || is_string('"')
        || is_string('\'')
}
