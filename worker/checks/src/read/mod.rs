//! Turns a tool's output into results, a line at a time and in bounded memory.

mod cargo;
mod findings;
mod go;
mod javascript;
mod python;
mod report;
mod tap;
#[cfg(test)]
mod tests;

use crate::step::{Step, Tool};
use crate::text::{self, regex};
use report::Collector;
pub use report::{End, Item, Report, Status};

const MAX_RESULTS_BYTES: usize = 32 << 20;

/// How to ask a tool for its results, and how to read them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Lines like `FILE:LINE: MESSAGE`.
    Findings,
    Ruff,
    /// The names of the files that a formatter would change.
    Unformatted,
    Eslint {
        warnings_fail: bool,
    },
    Cargo {
        warnings_fail: bool,
    },
    CargoTest,
    GoBuild,
    GoTest,
    Pytest,
    Unittest,
    Jest,
    Vitest,
    Mocha,
    NodeTest,
    /// A script that prints TAP, or what unittest does.
    AnyTests,
}

impl Format {
    pub fn is_cargo(self) -> bool {
        matches!(self, Self::Cargo { .. } | Self::CargoTest)
    }

    /// Whether one run leaves compiled code that makes the next one quicker.
    pub fn shares_builds(self) -> bool {
        self.is_cargo() || matches!(self, Self::GoBuild | Self::GoTest)
    }

    /// Whether the tool builds all of a package, C sources included.
    pub fn compiles(self) -> bool {
        matches!(self, Self::CargoTest | Self::GoTest)
    }

    /// The tool's command with the options that make it report, on the targets in `$@`.
    pub fn script(self, tool: &Tool) -> String {
        let command = &tool.command;
        let options = match self {
            Self::Findings | Self::Unformatted | Self::AnyTests => "",
            Self::Ruff => "--no-fix --output-format=concise",
            Self::Eslint { .. } => r#"--format json --output-file "$RESULTS""#,
            Self::Cargo { .. } => "--keep-going --message-format=json",
            Self::CargoTest => "--no-fail-fast --message-format=json",
            Self::GoBuild => "-o /dev/null",
            Self::GoTest => "-json",
            Self::Pytest => concat!(
                "--color=no --tb=short --maxfail=0 --continue-on-collection-errors --rootdir=. ",
                r#"-o junit_family=xunit1 --junit-prefix= --junitxml="$RESULTS""#
            ),
            Self::Unittest => "--verbose --buffer",
            Self::Jest => {
                r#"--ci --coverage=false --passWithNoTests --json --outputFile="$RESULTS""#
            }
            Self::Vitest => concat!(
                "--coverage.enabled=false --passWithNoTests --reporter=default ",
                r#"--reporter=json --outputFile.json="$RESULTS""#
            ),
            Self::Mocha => r#"--reporter json --reporter-option output="$RESULTS""#,
            Self::NodeTest => {
                // Its TAP does not say which file a test is in.
                let command = command.replacen(" --test", " --test-reporter=tap --test", 1);
                return match tool.takes_targets {
                    true => format!(
                        r#"for file; do echo "{}$file"; {command} "$file" || status=$?; done; exit $((status))"#,
                        tap::FILE
                    ),
                    false => command,
                };
            }
        };
        match (tool.takes_targets, self) {
            (true, Self::Jest) => format!(r#"{command} {options} --runTestsByPath "$@""#),
            (true, _) => format!(r#"{command} {options} "$@""#),
            (false, _) => format!("{command} {options}"),
        }
    }
}

pub struct Reader<'a> {
    format: Format,
    out: Collector<'a>,
    results: Vec<u8>,
    cargo: cargo::Cargo,
    go: go::GoTest,
    tap: tap::Tap,
    unittest: python::Unittest,
}

impl<'a> Reader<'a> {
    /// `root` is where the tree is checked out.
    pub fn new(step: &'a Step, root: &str) -> Self {
        Self {
            format: step.tool.format,
            out: Collector::new(step, root),
            results: Vec::new(),
            cargo: Default::default(),
            go: Default::default(),
            tap: Default::default(),
            unittest: Default::default(),
        }
    }

    pub fn line(&mut self, line: &[u8]) {
        let line = String::from_utf8_lossy(line);
        let out = &mut self.out;
        let was_json = line.starts_with("{\"")
            && match self.format {
                Format::GoTest => self.go.event(&line, out),
                format if format.is_cargo() => self.cargo.message(&line, out),
                _ => false,
            };
        if was_json {
            return;
        }
        let line = &*text::plain(&line[..line.floor_char_boundary(4096)]);
        out.show(line);
        match self.format {
            Format::Findings | Format::Ruff | Format::GoBuild => findings::located(line, out),
            Format::Unformatted => findings::unformatted(line, out),
            Format::CargoTest => self.cargo.line(line, out),
            Format::GoTest => findings::located(line, out),
            Format::Unittest => self.unittest.line(line, out),
            Format::NodeTest => self.tap.line(line, out),
            Format::AnyTests => {
                self.tap.line(line, out);
                self.unittest.line(line, out);
            }
            _ => {}
        }
    }

    /// Takes a piece of the results file, in which a carriage return stands for a newline.
    pub fn results(&mut self, piece: &[u8]) {
        let room = MAX_RESULTS_BYTES - self.results.len();
        let restore = |&byte: &u8| if byte == b'\r' { b'\n' } else { byte };
        self.results.extend(piece.iter().take(room).map(restore));
    }

    pub fn finish(mut self, end: End) -> Report {
        let out = &mut self.out;
        let results = String::from_utf8_lossy(&self.results);
        let was_read = match self.format {
            _ if results.is_empty() => true,
            Format::Pytest => python::junit(&results, out).is_some(),
            Format::Jest | Format::Vitest => javascript::jest(&results, out).is_some(),
            Format::Mocha => javascript::mocha(&results, out).is_some(),
            Format::Eslint { warnings_fail } => {
                javascript::eslint(&results, warnings_fail, out).is_some()
            }
            _ => true,
        };
        self.cargo.finish(out);
        self.tap.finish(out);
        self.unittest.finish(out);
        let mut report = self.out.finish(end);
        // With these statuses pytest gave up part of the way.
        let gave_up = self.format == Format::Pytest && matches!(report.end, End::Exited(2..=4));
        let broke_off = match self.format {
            Format::Unittest => !self.unittest.has_totals,
            Format::AnyTests => !self.unittest.has_totals && !self.tap.has_plan,
            _ => false,
        };
        report.incomplete |= !was_read || gave_up || broke_off && !report.items.is_empty();
        // What mypy and `go vet` say when they cannot load the code.
        let did_not_load = regex!(r"(?m)errors prevented further checking|^vet: ");
        report.stopped_early = report.end != End::Exited(0)
            && (self.format.is_cargo() || did_not_load.is_match(&report.tail));
        match report.end {
            // What looks like a finding in the log of a command that succeeded is none.
            End::Exited(0) if self.format == Format::Findings => report.items.clear(),
            End::Exited(0) => {}
            End::Exited(status) if report.failing().next().is_none() => {
                explain_exit(status, &mut report);
            }
            _ => {}
        }
        report
    }
}

/// Finds why a command failed that named no test and no finding.
fn explain_exit(status: i64, report: &mut Report) {
    let unavailable = regex!(
        r"(?mx)^.*(
          :\ No\ module\ named\ (pytest|mypy)$ | no\ such\ command:\ ` | is\ not\ installed\ for\ the\ toolchain
        | error:\ (no\ matching\ package\ named|failed\ to\ (download|get\ `)) | using\ offline\ mode
        | go:\ .*(requires\ go\ >=|toolchain\ not\ available)
        ).*"
    );
    let last_line = report.tail.lines().last().unwrap_or("no output");
    if let Some(line) = unavailable.find(&report.tail) {
        report.end = End::Unavailable(text::one_line(line.as_str(), 200));
    } else if matches!(status, 126 | 127) {
        report.end = End::Unavailable(text::one_line(last_line, 200));
    } else if let Some(error) = load_error(&report.tail) {
        let item = Item::new("", "", Status::Unloadable).saying(error, &report.tail);
        report.items.push(item);
    }
}

/// The line of a traceback or a stack trace that says why a module did not load.
fn load_error(text: &str) -> Option<&str> {
    let error = regex!(
        r"(?m)^[E\#\s]*((?:(?:ModuleNotFound|Import|Syntax|Indentation|Tab)Error|Error(?: \[\w+\])?: Cannot find|Cannot find module).*)"
    );
    Some(error.captures_iter(text).last()?.get(1)?.as_str())
}
