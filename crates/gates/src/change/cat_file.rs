//! A long-lived `git cat-file` that answers one request at a time.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::thread::{self, JoinHandle};

use bstr::ByteSlice;

use crate::Error;

const MAX_STDERR_BYTES: u64 = 2048;

pub struct CatFile {
    process: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
    stderr: Option<JoinHandle<io::Result<Vec<u8>>>>,
}

pub struct Header {
    pub oid: String,
    pub size: u64,
}

impl CatFile {
    /// `mode` is `--batch` or `--batch-check`.
    pub fn spawn(git_dir: &Path, mode: &str) -> Result<Self, Error> {
        let mut process = outrider_git::command(git_dir)
            .args(["cat-file", &format!("{mode}=%(objectname) %(objectsize)")])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(Error::Spawn)?;
        let requests = process.stdin.take().expect("stdin is piped");
        let replies = BufReader::new(process.stdout.take().expect("stdout is piped"));
        let mut stderr = process.stderr.take().expect("stderr is piped");
        // A damaged pack makes git warn on every request, and a full pipe would block it.
        let stderr = thread::spawn(move || {
            let mut start = Vec::new();
            stderr
                .by_ref()
                .take(MAX_STDERR_BYTES)
                .read_to_end(&mut start)?;
            io::copy(&mut stderr, &mut io::sink())?;
            Ok(start)
        });
        Ok(Self {
            process,
            requests,
            replies,
            stderr: Some(stderr),
        })
    }

    /// Looks up `name`, which must be one line; `None` if it is missing or ambiguous.
    pub fn request(&mut self, name: &str) -> Result<Option<Header>, Error> {
        let mut reply = Vec::new();
        self.requests
            .write_all(format!("{name}\n").as_bytes())
            .and_then(|()| self.replies.read_until(b'\n', &mut reply))
            .and_then(|_| reply.pop().ok_or(io::ErrorKind::UnexpectedEof.into()))
            .map_err(|cause| self.failure(&cause))?;
        Ok(reply
            .to_str_lossy()
            .rsplit_once(' ')
            .and_then(|(oid, size)| {
                Some(Header {
                    oid: oid.to_owned(),
                    size: size.parse().ok()?,
                })
            }))
    }

    /// Reads the content that follows `header` under `--batch`.
    pub fn content(&mut self, header: &Header) -> Result<Vec<u8>, Error> {
        let mut content = vec![0; header.size as usize];
        let mut final_newline = [0];
        self.replies
            .read_exact(&mut content)
            .and_then(|()| self.replies.read_exact(&mut final_newline))
            .map_err(|cause| self.failure(&cause))?;
        Ok(content)
    }

    /// Explains a broken pipe in git's own words, if it left any.
    fn failure(&mut self, cause: &io::Error) -> Error {
        self.stop();
        let stderr = self
            .stderr
            .take()
            .and_then(|reader| reader.join().ok()?.ok());
        Error::Git(match stderr.filter(|text| !text.is_empty()) {
            Some(text) => text.trim().as_bstr().to_string(),
            None => cause.to_string(),
        })
    }

    fn stop(&mut self) {
        // These fail only when the process is already gone.
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

impl Drop for CatFile {
    fn drop(&mut self) {
        self.stop();
    }
}
