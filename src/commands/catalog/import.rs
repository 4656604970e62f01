//! `papers import`: sends a file's lines in batches. The scheduler reads them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;
use outrider_proto::bad_input;
use outrider_proto::text::one_line;
use outrider_proto::v1::ImportRequest;
use serde::Serialize;

use super::Catalog;
use crate::args::Global;
use crate::client::reply;
use crate::show;

const MAX_LINE_BYTES: usize = 1 << 20;
const BATCH_BYTES: usize = 6 << 20;
const BATCH_LINES: usize = 10_000;
/// All are named on stderr.
const MAX_PROBLEMS_IN_JSON: usize = 1_000;

#[derive(Default, Serialize)]
struct Report {
    added: u64,
    updated: u64,
    unchanged: u64,
    bad_lines: u64,
    problems: Vec<Problem>,
}

#[derive(Serialize)]
struct Problem {
    line: u64,
    problem: String,
}

#[derive(Default)]
struct Batch {
    lines: Vec<String>,
    numbers: Vec<u64>,
    problems: Vec<Problem>,
}

struct Lines {
    reader: Box<dyn BufRead>,
    number: u64,
}

pub async fn import(file: &Path, global: &Global) -> Result<ExitCode> {
    let unreadable = |error: io::Error| {
        let name = one_line(&file.to_string_lossy(), 200);
        bad_input!(
            "{name} cannot be read: {error}. Give a file of JSON Lines, or unpack one into `outrider papers import -`."
        )
    };
    let mut lines = Lines::open(file).map_err(unreadable)?;
    let mut catalog = Catalog::connect(global).await?;
    let mut report = Report::default();
    while let Some(mut batch) = lines.next_batch().map_err(unreadable)? {
        let stored = reply(
            catalog
                .papers
                .import(ImportRequest { lines: batch.lines })
                .await,
        )
        .context("The import stopped partway. It is safe to run it again")?;
        report.added += u64::from(stored.added);
        report.updated += u64::from(stored.updated);
        report.unchanged += u64::from(stored.unchanged);
        batch
            .problems
            .extend(stored.problems.into_iter().filter_map(|(place, problem)| {
                let line = *batch.numbers.get(place as usize)?;
                Some(Problem { line, problem })
            }));
        batch.problems.sort_by_key(|problem| problem.line);
        for problem in batch.problems {
            show::note(&format!("line {}: {}", problem.line, problem.problem));
            report.bad_lines += 1;
            report.problems.push(problem);
        }
        report.problems.truncate(MAX_PROBLEMS_IN_JSON);
    }
    show::either(global, &report, || {
        let Report {
            added,
            updated,
            unchanged,
            bad_lines,
            ..
        } = report;
        format!(
            "Papers: {added} added, {updated} updated, {unchanged} unchanged. Bad lines: {bad_lines}."
        )
    })?;
    Ok(ExitCode::from(if report.bad_lines == 0 { 0 } else { 2 }))
}

impl Lines {
    fn open(file: &Path) -> io::Result<Self> {
        let bytes: Box<dyn Read> = match file.to_str() {
            Some("-") => Box::new(io::stdin()),
            _ => Box::new(File::open(file)?),
        };
        let mut text = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes);
        // An archive begins with bytes that no text does, and would make thousands of bad lines.
        let mut start = Vec::new();
        text.by_ref().take(16).read_to_end(&mut start)?;
        if start.iter().any(|byte| *byte < b'\t') {
            return Err(io::Error::other("it is not text"));
        }
        Ok(Self {
            reader: Box::new(BufReader::new(io::Cursor::new(start).chain(text))),
            number: 0,
        })
    }

    fn next_batch(&mut self) -> io::Result<Option<Batch>> {
        let (mut batch, mut bytes) = (Batch::default(), 0);
        while bytes < BATCH_BYTES && batch.lines.len() + batch.problems.len() < BATCH_LINES {
            match self.next_line()? {
                None => break,
                Some(Ok(line)) if line.is_empty() => {}
                Some(Ok(line)) => {
                    bytes += line.len();
                    batch.lines.push(line);
                    batch.numbers.push(self.number);
                }
                Some(Err(problem)) => batch.problems.push(Problem {
                    line: self.number,
                    problem: problem.into(),
                }),
            }
        }
        Ok(Some(batch).filter(|batch| batch.lines.len() + batch.problems.len() > 0))
    }

    /// A line ends in LF, CR or both.
    fn next_line(&mut self) -> io::Result<Option<Result<String, &'static str>>> {
        let mut line = Vec::new();
        if self.reader.fill_buf()?.is_empty() {
            return Ok(None);
        }
        loop {
            let bytes = self.reader.fill_buf()?;
            let end = bytes.iter().position(|byte| b"\r\n".contains(byte));
            let (length, ending) = (end.unwrap_or(bytes.len()), end.map(|end| bytes[end]));
            if line.len() <= MAX_LINE_BYTES {
                line.extend_from_slice(&bytes[..length]);
            }
            self.reader.consume(length + usize::from(ending.is_some()));
            if ending == Some(b'\r') && self.reader.fill_buf()?.starts_with(b"\n") {
                self.reader.consume(1);
            }
            if ending.is_some() || length == 0 {
                break;
            }
        }
        self.number += 1;
        if line.len() > MAX_LINE_BYTES {
            return Ok(Some(Err("It is over 1 MiB. Put one paper on each line.")));
        }
        Ok(Some(match str::from_utf8(&line) {
            // Files that were joined have a byte order mark in the middle.
            Ok(text) => Ok(text.trim_start_matches('\u{feff}').trim().into()),
            Err(_) => Err("It is not UTF-8. Save the file as UTF-8."),
        }))
    }
}
