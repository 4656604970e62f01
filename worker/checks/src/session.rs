//! Runs several steps in one container, and tells their output apart.

use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use crate::git::Diff;
use crate::read::{End, Reader, Report};
use crate::step::Step;
use crate::text::quote_file;
use crate::{Ending, Error, Job, Runner};

const PRELUDE: &str = include_str!("steps.sh");
/// For each step to be killed and to hand over its results.
const GRACE: Duration = Duration::from_secs(15);

pub struct Session<'a, R> {
    pub runner: &'a R,
    pub diff: &'a Arc<Diff>,
    pub time: Duration,
    /// The builds that the other steps in their folders need, on whatever tree.
    pub preparations: Vec<Step>,
}

impl<R: Runner> Session<'_, R> {
    /// A report for each step there is. One that ends its container does not stop the later ones.
    pub async fn run(
        &self,
        label: &str,
        tree: &str,
        steps: Vec<Option<Step>>,
    ) -> Result<Vec<Option<Report>>, Error<R::Error>> {
        let wanted: Vec<_> = steps.iter().flatten().cloned().collect();
        let mut reports = Vec::new();
        while reports.len() < wanted.len() {
            let rest = &wanted[reports.len()..];
            let is_missing = |build: &&Step| {
                let first = rest.iter().find(|step| step.tool.dir == build.tool.dir);
                first.is_some_and(|step| !step.tool.prepares)
            };
            let builds: Vec<_> = self
                .preparations
                .iter()
                .filter(is_missing)
                .cloned()
                .collect();
            let (mut ran, _) = self
                .job(label, tree, &[&builds, rest].concat(), false)
                .await?;
            // If a build ended the container, that is how the first step ended.
            reports.extend(ran.drain(builds.len().min(ran.len() - 1)..));
        }
        let mut reports = reports.into_iter();
        Ok(steps
            .iter()
            .map(|step| step.as_ref().and_then(|_| reports.next()))
            .collect())
    }

    /// The tree that the steps leave, if each of them ran to its end.
    pub async fn edit(
        &self,
        label: &str,
        tree: &str,
        steps: &[Step],
    ) -> Result<Option<String>, Error<R::Error>> {
        let (reports, after) = self.job(label, tree, steps, true).await?;
        let exited = |report: &Report| matches!(report.end, End::Exited(0..128));
        Ok(after.filter(|_| reports.len() == steps.len() && reports.iter().all(exited)))
    }

    async fn job(
        &self,
        label: &str,
        tree: &str,
        steps: &[Step],
        keep_edits: bool,
    ) -> Result<(Vec<Report>, Option<String>), Error<R::Error>> {
        // No file can hold the id of its own tree, so no output has this by accident.
        let mark = format!("outrider-{tree}");
        let job = Job {
            label: label.into(),
            tree: tree.into(),
            script: self.script(&mark, steps),
            time: (self.time.saturating_add(GRACE)).saturating_mul(steps.len() as u32),
            keep_edits,
        };
        let mut output = Output {
            mark: &mark,
            steps,
            reader: Some(Reader::new(&steps[0], "")),
            in_results: false,
            reports: Vec::new(),
        };
        let ran = self.runner.run(job, |line| output.line(line)).await;
        let ran = ran.map_err(Error::Runner)?;
        if let Some(reader) = output.reader {
            output.reports.push(reader.finish(match ran.ending {
                Ending::Exited(status) => End::CutShort(status),
                Ending::TimedOut => End::TimedOut,
                Ending::OverLimit(what) => End::OverLimit(what),
            }));
        }
        Ok((output.reports, ran.tree_after))
    }

    fn script(&self, mark: &str, steps: &[Step]) -> String {
        let seconds = self.time.as_secs_f64().ceil().max(1.0);
        // The braces make bash read all of it before a command can take from stdin.
        let mut script = format!("{{\nmark={mark} seconds={seconds}\n{PRELUDE}");
        if steps.iter().any(|step| step.tool.format.is_cargo()) {
            // Cargo goes by modification times, and the trees share a build folder.
            let files: Vec<_> = self.diff.changed().map(quote_file).collect();
            let touch = "xargs -0 touch --no-create --no-dereference 2>/dev/null";
            writeln!(script, "printf '%s\\0' {} | {touch}", files.join(" ")).ok();
            // Cargo puts back the programs that this tree has. Tests must not find another's.
            script += r#"find "${CARGO_TARGET_DIR:-$scratch}/debug" -maxdepth 1 -type f -delete 2>/dev/null"#;
            script += "\n";
        }
        for step in steps {
            let command = step.tool.format.script(&step.tool);
            let (dir, command) = (quote_file(&step.tool.dir), crate::text::quote(&command));
            writeln!(script, "step {dir} {command} {}", step.arguments()).ok();
        }
        script + "exit\n}\n"
    }
}

/// Hands each line to the reader of the step that wrote it.
struct Output<'a> {
    mark: &'a str,
    steps: &'a [Step],
    reader: Option<Reader<'a>>,
    in_results: bool,
    reports: Vec<Report>,
}

impl Output<'_> {
    fn line(&mut self, line: &[u8]) {
        let Some(signal) = line.strip_prefix(self.mark.as_bytes()) else {
            match &mut self.reader {
                Some(reader) if self.in_results => reader.results(line),
                Some(reader) => reader.line(line),
                None => {}
            }
            return;
        };
        let signal = String::from_utf8_lossy(signal);
        let end = match signal.trim_start().split_once(' ') {
            Some(("start", root)) => {
                let step = self.steps.get(self.reports.len());
                self.reader = step.map(|step| Reader::new(step, root));
                self.in_results = false;
                return;
            }
            Some(("results", _)) => return self.in_results = true,
            Some(("end", "late")) => End::TimedOut,
            Some(("end", status)) => End::Exited(status.parse().unwrap_or(-1)),
            _ => return,
        };
        let finished = self.reader.take().map(|reader| reader.finish(end));
        self.reports.extend(finished);
    }
}
