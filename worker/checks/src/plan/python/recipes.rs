//! The commands in a Makefile, `tox.ini` and `noxfile.py`.
//!
//! They are read and not run, since running them would install packages.

use std::collections::HashMap;

use crate::git::Tree;
use crate::plan::call::Call;
use crate::settings::ini_lines;
use crate::text::regex;

const MAX_LINE_BYTES: usize = 8 << 10;

/// A command, and whether it is meant to run the tests.
pub struct Recipe {
    pub call: Call,
    pub is_for_tests: bool,
}

/// In order of authority.
pub fn read(tree: &Tree, dir: &str) -> Vec<Recipe> {
    let makefiles = ["GNUmakefile", "Makefile", "makefile"];
    let mut recipes: Vec<_> = makefiles
        .iter()
        .flat_map(|name| make(tree.setting(dir, name)))
        .collect();
    recipes.extend(tox(tree.setting(dir, "tox.ini")));
    recipes.extend(nox(tree.setting(dir, "noxfile.py")));
    recipes
}

fn of_line(line: &str, is_for_tests: bool) -> Vec<Recipe> {
    let calls = Call::parse_line(line.trim_start_matches(['\t', ' ', '@', '-', '+']));
    // What follows would run in another folder.
    let here = calls.into_iter().take_while(|call| call.program != "cd");
    here.map(|call| Recipe { call, is_for_tests }).collect()
}

fn make(text: &str) -> Vec<Recipe> {
    let text = text.replace("\\\n", " ");
    let mut variables = HashMap::from([("PYTHON", "python".to_owned()), ("CURDIR", ".".into())]);
    let (mut target, mut recipes) = ("", Vec::new());
    for line in text.lines().filter(|line| line.len() <= MAX_LINE_BYTES) {
        let expand = |text: &str| {
            let mut room = MAX_LINE_BYTES;
            let value = |found: &regex::Captures| match variables.get(&found[1]) {
                Some(value) if value.len() <= room => {
                    room -= value.len();
                    value.clone()
                }
                _ => found[0].to_owned(),
            };
            regex!(r"\$[({](\w+)[)}]")
                .replace_all(text, value)
                .into_owned()
        };
        if line.starts_with('\t') {
            const CHECKING: &str = r"^(tests?|unit|check|lint|quality|style|format|fmt|typ(e|es|ing|echeck)|mypy|ruff|flake8|black|isort|pytest|ci)\b";
            if regex!(CHECKING).is_match(&target.replace('_', "-")) {
                let is_for_tests = matches!(target, "test" | "tests");
                recipes.extend(of_line(&expand(line), is_for_tests));
            }
        } else if let Some(found) = regex!(r"^(?:export )?(\w+)\s*[:?]?=\s*([^#]*)").captures(line)
        {
            let [name, value] = found.extract().1;
            if !value.contains("$(shell") {
                variables.insert(name, expand(value.trim()));
            }
        } else if let Some(found) = regex!(r"^([\w.-]+)[^:=]*:").captures(line) {
            target = found.extract::<1>().1[0];
        }
    }
    recipes.sort_by_key(|recipe| !recipe.is_for_tests);
    recipes
}

fn tox(text: &str) -> Vec<Recipe> {
    let text = text.replace("\\\n", " ");
    let of_section = |section, is_for_tests| {
        let lines = ini_lines(&text, section, "commands").into_iter();
        lines.flat_map(move |line| {
            let line = regex!(r"\{posargs:?([^{}]*)\}").replace_all(line, "$1");
            let line = regex!(r"\{(envpython|env_python)\}").replace_all(&line, "python");
            let line = regex!(r"\{(toxinidir|tox_root)\}").replace_all(&line, ".");
            of_line(&line, is_for_tests)
        })
    };
    of_section("testenv]", true)
        .chain(of_section("testenv:", false))
        .collect()
}

fn nox(text: &str) -> Vec<Recipe> {
    let runs = regex!(r"session\.run\(([^)]*)").captures_iter(text);
    let calls = runs.filter_map(|run| {
        // The leading arguments that are plain strings.
        let literal = regex!(r#"^\s*(?:"([^"]*)"|'([^']*)')\s*(?:,|$)"#);
        let (mut rest, mut words) = (&run[1], Vec::new());
        while let Some(found) = literal.captures(rest) {
            let (whole, [word]) = found.extract();
            words.push(word.to_owned());
            rest = &rest[whole.len()..];
        }
        // Its value was not a plain string.
        words.pop_if(|word| {
            word.starts_with('-') && !rest.trim_start().starts_with('*') && !rest.trim().is_empty()
        });
        Call::from_words(&words)
    });
    calls
        .map(|call| Recipe {
            call,
            is_for_tests: false,
        })
        .collect()
}
