//! Reads a source's text files into memory. Nothing is written to disk.

use std::collections::BTreeMap;
use std::io::{self, Read};

use encoding_rs::{UTF_8, WINDOWS_1252};
use flate2::read::MultiGzDecoder;

use super::comments;
use crate::{MAX_PDF_BYTES, is_pdf};

const MAX_UNPACKED_BYTES: u64 = 256 << 20;
const MAX_ENTRIES: usize = 10_000;
const MAX_FILE_BYTES: usize = 4 << 20;
const MAX_KEPT_BYTES: usize = 16 << 20;
const MAX_NAME_BYTES: u64 = 1024;
const TAR_BLOCK: u64 = 512;
const KEPT: [&str; 9] = [
    "tex", "ltx", "latex", "sty", "bbl", "txt", "def", "inc", "tab",
];
pub(super) const NOTE: &str = "00readme.json";

/// Each file's text without its comments, by its [`normal`] path.
pub(super) type Files = BTreeMap<String, String>;

pub(super) enum Unpacked {
    Files(Files),
    Pdf(Vec<u8>),
}

/// A source is a tar archive, one TeX file or a PDF, and may be gzipped.
pub(super) fn unpack(download: &[u8]) -> Result<Unpacked, &'static str> {
    let stream: Box<dyn Read> = match download {
        [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(download)),
        _ => Box::new(download),
    };
    let mut stream = stream.take(MAX_UNPACKED_BYTES);
    match sniff(&mut stream) {
        Ok(unpacked) if stream.limit() > 0 => Ok(unpacked),
        Err(error) if stream.limit() > 0 && error.kind() != io::ErrorKind::FileTooLarge => {
            Err("it is damaged")
        }
        _ => Err("it unpacks to too much"),
    }
}

fn sniff(stream: &mut impl Read) -> io::Result<Unpacked> {
    let mut head = Vec::new();
    stream.take(TAR_BLOCK).read_to_end(&mut head)?;
    let whole = head.as_slice().chain(stream);
    Ok(if is_pdf(&head) {
        Unpacked::Pdf(read_at_most(whole, MAX_PDF_BYTES)?)
    } else if head.contains(&0) {
        Unpacked::Files(read_tar(whole)?)
    } else {
        let text = comments::strip(&decode(&read_at_most(whole, MAX_FILE_BYTES)?));
        Unpacked::Files([("main.tex".into(), text)].into())
    })
}

fn read_tar(stream: impl Read) -> io::Result<Files> {
    let (mut archive, mut files) = (tar::Archive::new(stream), Files::new());
    let (mut room, mut long_name) = (MAX_KEPT_BYTES, Vec::new());
    // Raw, since the library would otherwise hold a long name of any size in memory.
    for (index, entry) in archive.entries()?.raw(true).enumerate() {
        if index >= MAX_ENTRIES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let (entry, mut name) = (entry?, std::mem::take(&mut long_name));
        let kind = entry.header().entry_type();
        if kind.is_gnu_longname() {
            entry.take(MAX_NAME_BYTES).read_to_end(&mut long_name)?;
            continue;
        }
        if name.is_empty() {
            name = entry.header().path_bytes().into();
        }
        let name = normal(String::from_utf8_lossy(&name).trim_end_matches('\0'));
        let extension = name
            .rsplit('/')
            .next()
            .and_then(|file| Some(file.rsplit_once('.')?.1));
        let is_text = name == NOTE || extension.is_none_or(|extension| KEPT.contains(&extension));
        if kind.is_file() && is_text && entry.size() <= MAX_FILE_BYTES as u64 {
            let bytes = read_at_most(entry, room)?;
            room -= bytes.len();
            files.insert(name, comments::strip(&decode(&bytes)));
        }
    }
    Ok(files)
}

fn read_at_most(stream: impl Read, max_bytes: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if stream.take(max_bytes as u64 + 1).read_to_end(&mut bytes)? > max_bytes {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    Ok(bytes)
}

fn decode(bytes: &[u8]) -> String {
    let encoding = if str::from_utf8(bytes).is_ok() {
        UTF_8
    } else {
        WINDOWS_1252
    };
    encoding
        .decode(bytes)
        .0
        .replace("\r\n", "\n")
        .replace('\r', "\n")
}

/// In lower case, and without `.` and `..`.
pub(super) fn normal(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.trim().trim_matches('"').split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/").to_lowercase()
}
