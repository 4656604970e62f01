//! Rust keeps tests inside the files that they test, so they have to be moved item by item.

use std::ops::Range;

use tree_sitter::{Node, Parser};

use crate::git::{Diff, Tree};
use crate::text::regex;
use crate::{GitError, path};

const MAX_DEPTH: usize = 16;

/// The items of a file or of an inline module.
#[derive(Default)]
struct Module {
    items: Vec<Item>,
    /// Where an item can be added.
    end: usize,
}

struct Item {
    /// With its attributes and comments.
    range: Range<usize>,
    is_test: bool,
    /// A module's name, and its body unless that is in another file.
    module: Option<(String, Option<Module>)>,
}

impl Module {
    fn parse(text: &str) -> Self {
        let mut parser = Parser::new();
        let language = tree_sitter_rust::LANGUAGE.into();
        parser
            .set_language(&language)
            .expect("a compatible grammar");
        let syntax = parser.parse(text, None);
        syntax.map_or_else(Self::default, |it| {
            Self::of(it.root_node(), text, text.len(), 0)
        })
    }

    fn of(list: Node, text: &str, end: usize, depth: usize) -> Self {
        let marks_test =
            regex!(r"^#\[\s*(cfg\(\s*(all\(\s*)?test\b|(\w+::)*(test|rstest|test_case)\b)");
        let (mut items, mut start, mut is_test) = (Vec::new(), None, false);
        for node in list.named_children(&mut list.walk()) {
            let source = &text[node.byte_range()];
            if node.kind() == "attribute_item" || node.is_extra() {
                let is_outer = node.kind() == "attribute_item" || source.starts_with("///");
                start = start.or(is_outer.then_some(node.start_byte()));
                is_test |= marks_test.is_match(source);
                continue;
            }
            let name = node
                .child_by_field_name("name")
                .filter(|_| node.kind() == "mod_item");
            let module = name.map(|name| {
                let body = node.child_by_field_name("body").map(|body| match depth {
                    MAX_DEPTH => Self {
                        items: Vec::new(),
                        end: body.end_byte() - 1,
                    },
                    _ => Self::of(body, text, body.end_byte() - 1, depth + 1),
                });
                (text[name.byte_range()].to_owned(), body)
            });
            items.push(Item {
                range: start.take().unwrap_or(node.start_byte())..node.end_byte(),
                is_test: std::mem::take(&mut is_test),
                module,
            });
        }
        Self {
            items,
            end: text.floor_char_boundary(end),
        }
    }

    fn submodules(&self) -> impl Iterator<Item = (&Item, &str, Option<&Module>)> {
        self.items.iter().filter_map(|item| {
            let (name, body) = item.module.as_ref()?;
            Some((item, name.as_str(), body.as_ref()))
        })
    }

    fn tests(&self) -> Vec<Range<usize>> {
        let of = |item: &Item| match &item.module {
            _ if item.is_test => vec![item.range.clone()],
            Some((_, Some(body))) => body.tests(),
            _ => Vec::new(),
        };
        self.items.iter().flat_map(of).collect()
    }

    /// Adds to `edits` what gives `base` this module's tests.
    fn carry(
        &self,
        text: &str,
        base: &Module,
        declare: bool,
        edits: &mut Vec<(Range<usize>, String)>,
    ) {
        let existing: std::collections::HashMap<_, _> = (base.submodules())
            .filter(|(item, ..)| !item.is_test)
            .map(|(_, name, body)| (name, body))
            .collect();
        let mut added = String::new();
        for item in &self.items {
            let source = &text[item.range.clone()];
            match &item.module {
                _ if item.is_test => added += &format!("\n{source}\n"),
                Some((name, None)) if declare && !existing.contains_key(&**name) => {
                    added += &format!("\n#[cfg(test)]\n#[allow(warnings)]\n{source}\n");
                }
                Some((name, Some(body))) => match existing.get(&**name) {
                    Some(Some(old)) => body.carry(text, old, declare, edits),
                    None if !body.tests().is_empty() => {
                        let mut inner = Vec::new();
                        body.carry(text, &Self::default(), declare, &mut inner);
                        added += &format!("\n#[cfg(test)]\nmod {name} {{{}}}\n", apply("", inner));
                    }
                    _ => {}
                },
                _ => {}
            }
        }
        edits.push((base.end..base.end, added));
    }
}

fn apply(text: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|(range, _)| range.start);
    let (mut result, mut done) = (String::new(), 0);
    for (range, replacement) in edits {
        result.extend([&text[done..range.start.max(done)], &replacement]);
        done = done.max(range.end);
    }
    result + &text[done..]
}

/// A file's tests and the rest of it, each without white space.
pub fn split(text: &str) -> (String, String) {
    let ranges = Module::parse(text).tests();
    let tests: String = ranges.iter().map(|range| &text[range.clone()]).collect();
    let rest = apply(
        text,
        ranges.into_iter().map(|it| (it, String::new())).collect(),
    );
    let squeeze = |text: String| text.split_whitespace().collect();
    (squeeze(tests), squeeze(rest))
}

/// `base` with the tests of `head` in place of its own. With `declare`, it declares `head`'s new
/// modules too, so that the tests in their files are compiled.
pub fn with_tests_of(base: &str, head: &str, declare: bool) -> String {
    let old = Module::parse(base);
    let mut edits: Vec<_> = old
        .tests()
        .into_iter()
        .map(|it| (it, String::new()))
        .collect();
    Module::parse(head).carry(head, &old, declare, &mut edits);
    apply(base, edits)
}

/// Whether the whole file is compiled for tests only, because a module above it is.
pub fn is_test_module(tree: &Tree, file: &str) -> Result<bool, GitError> {
    let module = path::without_extension(file);
    let module = module.strip_suffix("/mod").unwrap_or(module);
    let chain = path::upwards(module).take(MAX_DEPTH);
    for module in chain.take_while(|it| !it.is_empty() && path::name(it) != "src") {
        let dir = path::parent(module);
        let parents = ["/lib.rs", "/main.rs", "/mod.rs", ".rs"]
            .map(|it| path::join("", &format!("{dir}{it}")));
        let mut is_test = false;
        tree.read_each(parents.iter().map(String::as_str), |_, text| {
            is_test |= text.contains("cfg(")
                && (Module::parse(text).submodules()).any(|(item, name, body)| {
                    item.is_test && body.is_none() && name == path::name(module)
                });
        })?;
        if is_test {
            return Ok(true);
        }
    }
    Ok(false)
}

pub fn has_new_tests(diff: &Diff, file: &str) -> Result<bool, GitError> {
    if !diff.has_new_content(file) || !file.ends_with(".rs") {
        return Ok(diff.has_new_content(file) && path::belongs_to_tests(file));
    }
    let tests = |tree: &Tree, file| {
        tree.text(file)
            .map(|text| split(&text.unwrap_or_default()).0)
    };
    let new = tests(&diff.head, file)?;
    Ok(path::belongs_to_tests(file)
        || !new.is_empty() && new != tests(&diff.base, diff.origin(file))?
        || is_test_module(&diff.head, file)?)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn squeezed(text: &str) -> String {
        text.split_whitespace().collect()
    }

    #[test]
    fn tests_move_onto_the_old_code() {
        let base = "fn a() { 1 } mod m { fn b() { 1 } #[test] fn old() {} }
            /// Old.\n#[cfg(test)] mod tests { #[test] fn t() {} }";
        let head =
            "pub mod extra; fn a() { 2 } mod m { fn b() { 2 } #[tokio::test] async fn new() {} }
            mod n { fn c() {} #[test] fn deep() {} } #[cfg(not(test))] fn d() {}
            #[cfg(all(test, unix))] mod tests { #[test] fn u() {} }";
        let expected = "fn a() { 1 } mod m { fn b() { 1 } #[tokio::test] async fn new() {} }
            #[cfg(test)] #[allow(warnings)] pub mod extra;
            #[cfg(test)] mod n { #[test] fn deep() {} }
            #[cfg(all(test, unix))] mod tests { #[test] fn u() {} }";
        assert_eq!(
            squeezed(&with_tests_of(base, head, true)),
            squeezed(expected)
        );
    }

    #[test]
    fn deep_nesting_is_no_problem() {
        let deep = "mod m {".repeat(5000) + &"}".repeat(5000);
        assert_eq!(with_tests_of(&deep, &deep, true), deep);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn the_result_has_the_old_code_and_the_new_tests(
            base in r"(fn [a-c]\(\) \{\}\n|#\[test\] fn t[a-c]\(\) \{\}\n|// é\n){0,6}",
            head in r"(fn [a-c]\(\) \{\}\n|#\[test\] fn t[a-c]\(\) \{\}\n|// é\n){0,6}",
        ) {
            let result = split(&with_tests_of(&base, &head, true));
            prop_assert_eq!(result, (split(&head).0, split(&base).1));
        }

        #[test]
        fn broken_code_causes_no_panic(text in r"(mod m|\{|\}|#\[test\]|fn f\(\)|;|é|/\*| ){0,20}") {
            with_tests_of(&text, &text, true);
        }
    }
}
