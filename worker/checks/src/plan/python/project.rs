//! One Python project's settings and linters.

use super::recipes::{self, Recipe};
use crate::git::Tree;
use crate::plan::call::{Call, Scoped};
use crate::plan::{automation, has_above};
use crate::read::Format;
use crate::settings::{from_toml, ini_lines, strings};
use crate::step::Tool;
use crate::text::regex;
use crate::{Kind, path};

pub struct Project<'a> {
    pub tree: &'a Tree,
    pub dir: &'a str,
    pub recipes: Vec<Recipe>,
    pub automation: Vec<&'a str>,
}

impl<'a> Project<'a> {
    pub fn new(tree: &'a Tree, dir: &'a str) -> Self {
        Self {
            tree,
            dir,
            recipes: recipes::read(tree, dir),
            automation: automation(tree, dir),
        }
    }

    /// Fixers come before formatters, which tidy up after them.
    pub fn linters(&self) -> Vec<Scoped> {
        let formats = |call: &Call| call.arguments.first().is_some_and(|it| it == "format");
        let has_ruff = self.configures("ruff", &["ruff.toml", ".ruff.toml"]);
        let has_black = self.configures("black", &[]);
        let ruff_formats = self.configures("ruff.format", &[])
            || path::upwards(self.dir).any(|dir| {
                ["ruff.toml", ".ruff.toml"]
                    .iter()
                    .any(|name| self.tree.setting(dir, name).contains("[format]"))
            })
            || self
                .automation
                .iter()
                .any(|line| regex!(r"\bruff[ -]format\b").is_match(line));
        let ruff = |wanted| self.calls("ruff").find(|call| formats(call) == wanted);
        let first = |program| self.calls(program).next();

        let mut linters = Vec::new();
        let mut add = |call: Option<&Call>, is_configured: bool, check: &str, fix: &str, format| {
            if call.is_none() && !is_configured {
                return;
            }
            let chooses_output = regex!(
                r"^-([qvw]+|-(check(-only)?|diff|fix|fix-only|unsafe-fixes|exit-.*|(output-)?format|quiet|verbose|colou?r|count|statistics|show-(source|fixes)|pretty|.*-report|junit-xml|install-types|non-interactive|force-exclude|filter-files))$"
            );
            let keep = |option: &str| !chooses_output.is_match(option);
            let usage = call
                .map(|call| call.usage(self.tree, self.dir, keep))
                .unwrap_or_default();
            let mut tool = Tool::new(Kind::Lint, self.dir, &usage.command(check), format)
                .covering(&usage.everything(self.dir, "."));
            tool.fixer = (!fix.is_empty()).then(|| usage.command(fix));
            linters.push(Scoped { tool, usage });
        };
        let (check, fix) = (
            "ruff check --force-exclude",
            "ruff check --force-exclude --fix-only",
        );
        add(ruff(false), has_ruff, check, fix, Format::Ruff);
        // Ruff reads its own `isort` table, and many projects have left the old one behind.
        let has_isort = self.configures("isort", &[".isort.cfg"]) && !has_ruff;
        let (check, fix) = ("isort --filter-files --check-only", "isort --filter-files");
        add(first("isort"), has_isort, check, fix, Format::Unformatted);
        let (check, fix) = (
            "ruff format --force-exclude --check",
            "ruff format --force-exclude",
        );
        add(ruff(true), ruff_formats, check, fix, Format::Unformatted);
        let has_black = has_black && !ruff_formats && ruff(true).is_none();
        add(
            first("black"),
            has_black,
            "black --check",
            "black",
            Format::Unformatted,
        );
        let has_flake8 = self.configures("flake8", &[".flake8"]);
        add(
            first("flake8"),
            has_flake8,
            "flake8 --format=default",
            "",
            Format::Findings,
        );
        let has_mypy = self.configures("mypy", &["mypy.ini", ".mypy.ini"]);
        add(
            first("mypy"),
            has_mypy,
            "mypy --no-pretty",
            "",
            Format::Findings,
        );
        linters
    }

    /// The places that mypy is configured to check.
    pub fn typed_places(&self) -> Vec<String> {
        let listed = self.values(
            "mypy",
            "/tool/mypy",
            &["mypy.ini", ".mypy.ini", "setup.cfg"],
            "files",
        );
        let places = listed
            .iter()
            .flat_map(|list| list.split(','))
            .filter(|it| !it.is_empty());
        places
            .map(|place| path::join(self.dir, place.split('*').next().unwrap_or("")))
            .collect()
    }

    pub fn calls(&self, program: &'static str) -> impl Iterator<Item = &Call> {
        let calls = self.recipes.iter().map(|recipe| &recipe.call);
        calls.filter(move |call| {
            call.program == program && !call.has("--exit-zero") && !call.has("--version")
        })
    }

    /// Whether the tool has a file, a section or a pre-commit hook.
    fn configures(&self, tool: &str, files: &[&str]) -> bool {
        let headings = [
            format!("[tool.{tool}]"),
            format!("[tool.{tool}."),
            format!("[{tool}]"),
        ];
        let has_section = |text: &str| {
            text.lines()
                .any(|line| headings.iter().any(|it| line.starts_with(it)))
        };
        let shared = ["pyproject.toml", "setup.cfg", "tox.ini"];
        has_above(self.tree, self.dir, files)
            || path::upwards(self.dir).any(|dir| {
                shared
                    .iter()
                    .any(|name| has_section(self.tree.setting(dir, name)))
            })
            || tool != "mypy" && self.has_hook(tool)
    }

    /// A hook's own options are not read, so one that has some counts only for ruff, where they
    /// seldom go beyond `--fix`.
    fn has_hook(&self, tool: &str) -> bool {
        let hooks = self
            .tree
            .setting("", ".pre-commit-config.yaml")
            .split("- id:");
        hooks
            .skip(1)
            .any(|hook| match hook.split_whitespace().next() {
                Some("ruff" | "ruff-check") => tool == "ruff",
                id => id == Some(tool) && !hook.contains("args:"),
            })
    }

    /// The words of a setting, from a section of INI `files` and a table of `pyproject.toml`.
    pub fn values(&self, section: &str, table: &str, files: &[&str], key: &str) -> Vec<String> {
        let texts = files.iter().map(|name| self.tree.setting(self.dir, name));
        let lines = texts.flat_map(|text| ini_lines(text, section, key));
        let mut values: Vec<_> = lines
            .flat_map(str::split_whitespace)
            .map(String::from)
            .collect();
        let manifest = from_toml(self.tree.setting(self.dir, "pyproject.toml")).unwrap_or_default();
        values.extend(
            manifest
                .pointer(&format!("{table}/{key}"))
                .into_iter()
                .flat_map(strings),
        );
        values
    }
}
