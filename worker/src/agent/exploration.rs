//! How much of the code a session looked at, by its transcript.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Exploration {
    pub searches: usize,
    pub reads: usize,
    pub lines: usize,
}

impl Exploration {
    /// `None` if a transcript cannot be read whole.
    pub fn of(transcripts: impl IntoIterator<Item = impl AsRef<Path>>) -> Option<Self> {
        let (mut seen, mut looks) = (Self::default(), HashSet::new());
        for transcript in transcripts {
            for line in BufReader::new(File::open(transcript).ok()?).lines() {
                let event: Value = serde_json::from_str(&line.ok()?).ok()?;
                if event["type"] == "withheld" {
                    return None;
                }
                for block in event["message"]["content"].as_array().into_iter().flatten() {
                    seen.add(block, &mut looks);
                }
            }
        }
        Some(seen)
    }

    /// `looks` holds the ids of the calls that search or read the checkout.
    fn add(&mut self, block: &Value, looks: &mut HashSet<String>) {
        match block["name"].as_str() {
            Some("Read") => self.reads += 1,
            Some("Grep" | "Glob") => self.searches += 1,
            _ if looks.remove(&block["tool_use_id"].to_string()) && block["is_error"] != true => {
                let text = block["content"].as_str().unwrap_or_default();
                return self.lines += text.lines().count();
            }
            _ => return,
        }
        looks.insert(block["id"].to_string());
    }
}
