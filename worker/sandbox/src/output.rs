//! Reads a container's output in bounded memory.

use std::collections::VecDeque;
use std::io::ErrorKind;

use bollard::container::LogOutput;
use bollard::errors::Error as DockerError;
use futures::{Stream, StreamExt};

use crate::{Ending, Error};

/// A longer line of stdout is cut to this length.
pub const MAX_LINE_BYTES: usize = 8 << 20;
const STDERR_TAIL_BYTES: usize = 16 << 10;

pub(crate) struct Output<F> {
    allowance: u64,
    stdout: Lines<F>,
    stderr_tail: VecDeque<u8>,
}

impl<F: FnMut(&[u8])> Output<F> {
    pub fn new(allowance: u64, on_line: F) -> Self {
        Self {
            allowance,
            stdout: Lines::new(MAX_LINE_BYTES, on_line),
            stderr_tail: VecDeque::new(),
        }
    }

    /// Reads until the container exits (`None`) or has written more than it may.
    pub async fn drain(
        &mut self,
        mut frames: impl Stream<Item = Result<LogOutput, DockerError>> + Unpin,
    ) -> Result<Option<Ending>, Error> {
        while let Some(frame) = frames.next().await {
            let frame = match frame {
                // How the connection closes when stdin was left unread.
                Err(DockerError::IOError { err }) if err.kind() == ErrorKind::ConnectionReset => {
                    break;
                }
                frame => frame.map_err(Error::docker("pass on the container's output"))?,
            };
            let bytes = frame.as_ref();
            let allowed = &bytes[..self.allowance.min(bytes.len() as u64) as usize];
            self.allowance -= allowed.len() as u64;
            match frame {
                LogOutput::StdErr { .. } => self.keep_tail(allowed),
                _ => self.stdout.push(allowed),
            }
            if allowed.len() < bytes.len() {
                return Ok(Some(Ending::TooMuchOutput));
            }
        }
        Ok(None)
    }

    fn keep_tail(&mut self, bytes: &[u8]) {
        self.stderr_tail.extend(bytes);
        let excess = self.stderr_tail.len().saturating_sub(STDERR_TAIL_BYTES);
        self.stderr_tail.drain(..excess);
    }

    /// Delivers a last line that has no newline, and returns the end of stderr.
    pub fn finish(mut self) -> String {
        self.stdout.finish();
        String::from_utf8_lossy(self.stderr_tail.make_contiguous()).into_owned()
    }
}

/// Splits bytes into lines, keeping only the start of a long one.
struct Lines<F> {
    max_bytes: usize,
    line: Vec<u8>,
    on_line: F,
}

impl<F: FnMut(&[u8])> Lines<F> {
    fn new(max_bytes: usize, on_line: F) -> Self {
        Self {
            max_bytes,
            line: Vec::new(),
            on_line,
        }
    }

    fn push(&mut self, bytes: &[u8]) {
        for (index, piece) in bytes.split(|&byte| byte == b'\n').enumerate() {
            if index > 0 {
                (self.on_line)(&self.line);
                self.line.clear();
            }
            let room = self.max_bytes - self.line.len();
            self.line.extend_from_slice(&piece[..piece.len().min(room)]);
        }
    }

    fn finish(mut self) {
        if !self.line.is_empty() {
            (self.on_line)(&self.line);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn lines_do_not_depend_on_framing(text in "[ab\n]{0,60}", frame in 1..20usize, max in 1..8usize) {
            let mut seen = Vec::new();
            let mut lines = Lines::new(max, |line: &[u8]| seen.push(line.to_vec()));
            text.as_bytes().chunks(frame).for_each(|chunk| lines.push(chunk));
            lines.finish();

            let expected: Vec<_> = text.lines().map(|line| &line.as_bytes()[..line.len().min(max)]).collect();
            prop_assert_eq!(seen, expected);
        }
    }
}
