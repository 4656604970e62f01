//! How one Python project runs its tests.

use globset::{Glob, GlobSet};

use super::project::Project;
use crate::plan::call::{Call, Usage};
use crate::plan::is_vendored;
use crate::read::Format;
use crate::step::Tool;
use crate::text::{quote, regex};
use crate::{GitError, Kind, path};

/// A project's test runner, and which files are its tests.
pub struct Suite {
    pub tool: Tool,
    pub usage: Usage,
    patterns: GlobSet,
    skipped_folders: Vec<String>,
}

impl Suite {
    pub fn is_test(&self, file: &str) -> bool {
        self.patterns.is_match(path::name(file))
    }

    /// Whether the project's own command would run the test in `file`.
    pub fn collects(&self, file: &str) -> bool {
        let is_skipped = |folder: &String| {
            path::has_folder(file, &[folder])
                || path::below(&path::join(&self.tool.dir, folder), file).is_some()
        };
        self.usage.covers(file) && !self.skipped_folders.iter().any(is_skipped)
    }
}

impl Project<'_> {
    pub fn suite(&self) -> Result<Suite, GitError> {
        let pytest = self.calls("pytest").chain(self.calls("py.test")).next();
        let unittest = self.calls("unittest").next();
        let script = self.script();
        let uses_pytest = pytest.is_some()
            || unittest.is_none() && script.is_none() && !self.has_only_unittest()?;
        let selects = regex!(
            r"^-([mkWoc]|-(deselect|doctest-.*|strict.*|import-mode|ds|asyncio-mode|run-?\w+))$"
        );
        let keep = |option: &str| uses_pytest && selects.is_match(option);
        let call = pytest.or(unittest).cloned().unwrap_or_default();
        let mut usage = call.usage(self.tree, self.dir, keep);
        let mut patterns = self.pytest_values("python_files");
        if patterns.is_empty() {
            let defaults = if uses_pytest {
                "test_*.py *_test.py"
            } else {
                "test*.py *_test.py"
            };
            patterns = defaults.split(' ').map(String::from).collect();
        }
        let globs = patterns
            .iter()
            .filter_map(|it| Glob::new(path::name(it)).ok());
        let patterns = GlobSet::new(globs).unwrap_or_default();
        let has_tests = |place: &String| {
            let mut files = self.tree.under(place).chain([place.as_str()]);
            files.any(|file| patterns.is_match(path::name(file)))
        };
        usage.scope.retain(has_tests);
        if usage.scope.is_empty() {
            let places = self.pytest_values("testpaths");
            let places = places.iter().map(|place| path::join(self.dir, place));
            usage.scope = places.filter(has_tests).collect();
        }
        let added = self.pytest_values("addopts").join(" ");
        let ignored = regex!(r"--ignore[= ]([^\s'\x22]+)").captures_iter(&added);
        let mut skipped_folders = self.pytest_values("norecursedirs");
        skipped_folders.extend(ignored.map(|found| found[1].to_owned()));

        let tool = match script {
            Some(script) if !uses_pytest && unittest.is_none() => {
                Tool::script(Kind::Tests, self.dir, &script, Format::AnyTests)
            }
            _ => self.runner(uses_pytest, &usage, added.contains("--cov")),
        };
        Ok(Suite {
            tool,
            usage,
            patterns,
            skipped_folders,
        })
    }

    fn runner(&self, uses_pytest: bool, usage: &Usage, measures_coverage: bool) -> Tool {
        let is_loose = |folder: &&str| {
            let folder = path::join(self.dir, folder);
            let mut files = self.tree.under(&folder);
            files.any(|file| file.ends_with(".py")) && !self.tree.has(&folder, "__init__.py")
        };
        // Discovery would put a loose folder of tests on the path.
        let tests = ["tests", "test"].into_iter().filter(|_| !uses_pytest);
        let roots: Vec<_> = ["src"]
            .into_iter()
            .chain(tests.clone())
            .filter(is_loose)
            .collect();
        let (program, format, everything) = match uses_pytest {
            // A few of the tests would miss the whole suite's coverage target.
            true if measures_coverage => ("python -m pytest --no-cov", Format::Pytest, None),
            true => ("python -m pytest", Format::Pytest, None),
            false => (
                "python -m unittest",
                Format::Unittest,
                tests.clone().find(is_loose),
            ),
        };
        let mut command = usage.command(program);
        if !roots.is_empty() && !command.contains("PYTHONPATH=") {
            command = format!("PYTHONPATH={} {command}", roots.join(":"));
        }
        Tool::new(Kind::Tests, self.dir, &command, format).covering(&match everything {
            Some(folder) => format!("discover -s {folder}"),
            None if uses_pytest => usage.everything(self.dir, ""),
            None => String::new(),
        })
    }

    /// The project's own way to start its tests, such as Django's.
    fn script(&self) -> Option<String> {
        let is_script = |call: &&Call| {
            let file = call.arguments.first();
            call.program.starts_with("python")
                && file.is_some_and(|file| file != "setup.py" && self.tree.has(self.dir, file))
        };
        let for_tests = self.recipes.iter().filter(|recipe| recipe.is_for_tests);
        if let Some(call) = for_tests.map(|recipe| &recipe.call).find(is_script) {
            let words = call
                .arguments
                .iter()
                .filter(|word| !word.contains(['$', '{']));
            let words: Vec<_> = words.map(|word| quote(word)).collect();
            let usage = call.usage(self.tree, self.dir, |_| false);
            return Some(usage.command(&format!("python {}", words.join(" "))));
        }
        let is_django = self.tree.has(self.dir, "manage.py") && !self.names_pytest();
        is_django.then(|| "python manage.py test --verbosity 2".into())
    }

    fn names_pytest(&self) -> bool {
        let above = path::upwards(self.dir).flat_map(|dir| self.tree.settings_in(dir));
        let mut files = above.chain(self.tree.under(self.dir));
        self.automation.iter().any(|line| line.contains("pytest"))
            || files.any(|file| {
                matches!(path::name(file), "conftest.py" | "pytest.ini")
                    || self.tree.setting("", file).contains("pytest")
            })
    }

    fn has_only_unittest(&self) -> Result<bool, GitError> {
        if self.names_pytest() {
            return Ok(false);
        }
        let is_test = |file: &&str| {
            regex!(r"^(test.*|.*_test)\.py$").is_match(path::name(file)) && !is_vendored(file)
        };
        let (mut has_cases, mut needs_pytest) = (false, false);
        self.tree.read_each(
            self.tree.under(self.dir).filter(is_test).take(50),
            |_, text| {
                has_cases |= text.contains("TestCase");
                needs_pytest |=
                    regex!(r"(?m)^((async )?def test|class Test\w*:|(import|from) pytest)")
                        .is_match(text);
            },
        )?;
        Ok(has_cases && !needs_pytest)
    }

    fn pytest_values(&self, key: &str) -> Vec<String> {
        let files = ["pytest.ini", ".pytest.ini", "tox.ini"];
        let mut values = self.values("pytest]", "/tool/pytest/ini_options", &files, key);
        values.extend(self.values("tool:pytest]", "/tool/pytest", &["setup.cfg"], key));
        values
    }
}
