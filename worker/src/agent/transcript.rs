//! A container's output as it is stored: scanned line by line, and bounded by dropping its middle.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use outrider_gates::SecretScanner;
use serde_json::json;

const HEAD_BYTES: usize = 64 << 20;
const TAIL_BYTES: usize = 2 << 20;

pub struct Transcript {
    file: File,
    scanner: SecretScanner,
    room_in_head: usize,
    tail: VecDeque<Vec<u8>>,
    tail_bytes: usize,
    dropped_lines: u64,
    written: io::Result<()>,
}

impl Transcript {
    pub fn create(path: &Path, scanner: SecretScanner) -> io::Result<Self> {
        Ok(Self {
            file: File::create(path)?,
            scanner,
            room_in_head: HEAD_BYTES,
            tail: VecDeque::new(),
            tail_bytes: 0,
            dropped_lines: 0,
            written: Ok(()),
        })
    }

    pub fn append(&mut self, line: &[u8]) {
        let line = match self.scanner.scan(line).first() {
            Some(hit) => {
                format!("{}\n", json!({"type": "withheld", "kind": hit.kind})).into_bytes()
            }
            None => [line, b"\n"].concat(),
        };
        if self.room_in_head > 0 {
            self.room_in_head = self.room_in_head.saturating_sub(line.len());
            if self.written.is_ok() {
                self.written = self.file.write_all(&line);
            }
            return;
        }
        self.tail_bytes += line.len();
        self.tail.push_back(line);
        while self.tail_bytes > TAIL_BYTES && self.tail.len() > 1 {
            self.tail_bytes -= self.tail.pop_front().map_or(0, |oldest| oldest.len());
            self.dropped_lines += 1;
        }
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.written?;
        if self.dropped_lines > 0 {
            writeln!(
                self.file,
                "{}",
                json!({"type": "gap", "lines": self.dropped_lines})
            )?;
        }
        self.tail
            .iter()
            .try_for_each(|line| self.file.write_all(line))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_transcript_keeps_its_beginning_and_end_and_no_secret() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut transcript =
            Transcript::create(file.path(), SecretScanner::new(["opensesame".into()])).unwrap();
        transcript.room_in_head = 8;
        let filler = vec![b' '; TAIL_BYTES];
        for line in [b"first".as_slice(), b"key opensesame", &filler, b"last"] {
            transcript.append(line);
        }
        transcript.finish().unwrap();
        assert_eq!(
            std::fs::read_to_string(file.path()).unwrap(),
            "first\n{\"type\":\"withheld\",\"kind\":\"run_secret\"}\n{\"type\":\"gap\",\"lines\":1}\nlast\n"
        );
    }
}
