//! The JSON reports of Jest, Vitest, Mocha and ESLint.

use serde::Deserialize;

use super::{Collector, Item, Status, load_error};
use crate::text;

fn first_line(text: &str) -> &str {
    let mut lines = text.lines().map(str::trim);
    let said = lines.find(|line| !line.is_empty() && !line.starts_with('●'));
    said.unwrap_or("")
}

/// Vitest writes the same.
pub fn jest(json: &str, out: &mut Collector) -> Option<()> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Run {
        test_results: Vec<File>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct File {
        name: String,
        status: String,
        message: Option<String>,
        assertion_results: Vec<Test>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Test {
        full_name: String,
        status: String,
        failure_messages: Option<Vec<String>>,
    }

    for file in serde_json::from_str::<Run>(json).ok()?.test_results {
        let path = out.locate(&file.name);
        let tests = file.assertion_results;
        if file.status == "failed" && tests.iter().all(|test| test.status != "failed") {
            let detail = text::plain(file.message.as_deref().unwrap_or(""));
            let message = load_error(&detail).unwrap_or(first_line(&detail));
            let status = if tests.is_empty() {
                Status::Unloadable
            } else {
                Status::Failed
            };
            out.add(Item::new(&path, "", status).saying(message, &detail));
        }
        for test in tests {
            let status = match &*test.status {
                "passed" => Status::Passed,
                "failed" => Status::Failed,
                _ => Status::Skipped,
            };
            let detail = test.failure_messages.unwrap_or_default().join("\n");
            let item = Item::new(&path, test.full_name.trim(), status);
            out.add(item.saying(first_line(&detail), &detail));
        }
    }
    Some(())
}

pub fn mocha(json: &str, out: &mut Collector) -> Option<()> {
    #[derive(Deserialize)]
    struct Run {
        passes: Vec<Test>,
        pending: Vec<Test>,
        failures: Vec<Test>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Test {
        full_title: String,
        file: Option<String>,
        err: serde_json::Value,
    }

    let run: Run = serde_json::from_str(json).ok()?;
    for (tests, status) in [
        (run.passes, Status::Passed),
        (run.pending, Status::Skipped),
        (run.failures, Status::Failed),
    ] {
        for test in tests {
            let file = test.file.map(|file| out.locate(&file)).unwrap_or_default();
            let [message, stack] = ["message", "stack"].map(|key| test.err[key].as_str());
            let item = Item::new(&file, &test.full_title, status);
            out.add(item.saying(message.unwrap_or(""), stack.unwrap_or("")));
        }
    }
    Some(())
}

pub fn eslint(json: &str, warnings_fail: bool, out: &mut Collector) -> Option<()> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct File {
        file_path: String,
        messages: Vec<Message>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Message {
        rule_id: Option<String>,
        severity: u8,
        message: String,
        line: Option<u64>,
    }

    for file in serde_json::from_str::<Vec<File>>(json).ok()? {
        for said in file.messages {
            // A warning with no rule says that the file is ignored.
            let message = match (said.rule_id, said.severity) {
                (Some(rule), 2) => format!("{rule}: {}", said.message),
                (Some(rule), _) if warnings_fail => format!("{rule}: {}", said.message),
                (None, 2) => said.message,
                _ => continue,
            };
            out.add_finding(&file.file_path, said.line, &message, "");
        }
    }
    Some(())
}
