//! Printing. Results go to stdout and progress to stderr; all text from a run is made printable first.

pub mod interests;
pub mod papers;
pub mod progress;
pub mod run;

use std::io::{self, Write};

use outrider_proto::text::printable;

use crate::args::Global;

pub fn line(text: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{text}")
}

pub fn json(value: &impl serde::Serialize) -> io::Result<()> {
    line(&serde_json::to_string_pretty(value)?)
}

/// The value as JSON if that was asked for, or else the text, if there is any.
pub fn either(
    global: &Global,
    value: &impl serde::Serialize,
    text: impl FnOnce() -> String,
) -> io::Result<()> {
    if global.json {
        return json(value);
    }
    match text().trim_end() {
        "" => Ok(()),
        text => line(text),
    }
}

/// Each value that is not empty, beside its label.
fn fields(fields: &[(&str, String)]) -> String {
    let width = fields
        .iter()
        .map(|(label, _)| label.len() + 2)
        .max()
        .unwrap_or(0);
    let row = |(label, value): &(&str, String)| {
        let value = printable(value).replace('\n', &format!("\n{:width$}", ""));
        format!("{label:<width$}{value}\n")
    };
    fields
        .iter()
        .filter(|(_, value)| !value.is_empty())
        .map(row)
        .collect()
}

pub fn note(text: &str) {
    writeln!(io::stderr(), "{}", printable(text)).ok();
}

/// Seconds as `0.4 s`, `12 s` or `3 min 05 s`.
pub fn duration(seconds: f64) -> String {
    match seconds.max(0.0) {
        short @ ..10.0 => format!("{short:.1} s"),
        medium @ ..60.0 => format!("{} s", medium as u64),
        long => format!("{} min {:02} s", long as u64 / 60, long as u64 % 60),
    }
}
