//! Printing. Results go to stdout and progress to stderr; all text from a run is made printable first.

pub mod progress;
pub mod run;

use std::io::{self, Write};

use outrider_proto::text::printable;

pub fn line(text: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{text}")
}

pub fn json(value: &impl serde::Serialize) -> io::Result<()> {
    line(&serde_json::to_string_pretty(value)?)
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
