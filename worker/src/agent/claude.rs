//! How to start Claude Code, and how to read what it prints.

use std::path::PathBuf;

use outrider_proto::RunId;
use outrider_sandbox::{HOME, Mount};
use outrider_sandbox_images::{GATEWAY_URL, HELPER};
use ring::digest::{SHA256, digest};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Role, SessionEnd};
use crate::workspace::WORKSPACE;

pub fn command(model: &str, role: &Role, run: &RunId) -> Vec<String> {
    // Claude Code runs the command if a hook fails in any way but exit status 2.
    let guard = format!(
        "/usr/bin/timeout 10 {HELPER} guard || {{ echo 'The command was not run.' >&2; exit 2; }}"
    );
    let settings = json!({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": guard}]}]}});
    let always = [
        [HELPER, "run"],
        ["claude", "--print"],
        ["--output-format", "stream-json"],
        ["--verbose", "--dangerously-skip-permissions"],
        // With no sources, the target's settings, hooks, servers and skills are all ignored.
        ["--setting-sources", ""],
        ["--strict-mcp-config", "--disable-slash-commands"],
        ["--settings", &settings.to_string()],
        ["--model", model],
    ]
    .map(|pair| pair.map(String::from));
    let for_role = match role {
        Role::Implementer { continues, .. } => {
            let verb = if *continues { "resume" } else { "session-id" };
            vec![
                "--tools=Bash,Read,Edit,Write,Glob,Grep".into(),
                format!("--{verb}=00000000-0000-4000-8000-{}", conversation_id(run)),
            ]
        }
        Role::Reader {
            schema,
            max_turns,
            tools,
            ..
        } => {
            let server =
                json!({"type": "http", "url": format!("{GATEWAY_URL}{}", super::tools::ROUTE)});
            let servers = json!({"mcpServers": {"outrider": server}});
            let mut flags = vec![
                "--tools=Read,Glob,Grep".into(),
                format!("--max-turns={max_turns}"),
                format!("--json-schema={schema}"),
            ];
            flags.extend(tools.as_ref().map(|_| format!("--mcp-config={servers}")));
            flags
        }
    };
    always.into_iter().flatten().chain(for_role).collect()
}

/// The last part of a UUID.
fn conversation_id(run: &RunId) -> String {
    hex::encode(&digest(&SHA256, run.as_str().as_bytes()).as_ref()[..6])
}

/// Only the conversations outlive a container. Settings that an agent writes do not.
pub fn conversation_mount(source: PathBuf) -> Mount {
    Mount {
        source,
        target: format!("{HOME}/projects"),
        writable: true,
    }
}

pub fn environment(model: &str, writable: bool) -> Vec<(String, String)> {
    [
        ("ANTHROPIC_BASE_URL", GATEWAY_URL),
        ("ANTHROPIC_API_KEY", "placeholder"),
        ("ANTHROPIC_DEFAULT_HAIKU_MODEL", model),
        ("ANTHROPIC_DEFAULT_SONNET_MODEL", model),
        ("ANTHROPIC_DEFAULT_OPUS_MODEL", model),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ("DISABLE_AUTOUPDATER", "1"),
        ("DISABLE_TELEMETRY", "1"),
        ("CLAUDE_CONFIG_DIR", HOME),
        (
            "OUTRIDER_WORKSPACE",
            if writable { "writable" } else { "read-only" },
        ),
    ]
    .map(|(name, value)| (name.into(), value.into()))
    .into()
}

#[derive(Debug, PartialEq)]
pub enum Line {
    /// What the agent says and does in one turn.
    Actions(Vec<String>),
    Answer(Answer),
    Other,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Answer {
    pub is_error: bool,
    pub text: String,
    structured: Option<Value>,
}

impl From<Answer> for SessionEnd {
    fn from(answer: Answer) -> Self {
        Self::Finished {
            text: answer.text,
            structured: answer.structured,
        }
    }
}

#[derive(Deserialize)]
struct Header<'a> {
    r#type: &'a str,
}

pub fn read(line: &[u8]) -> Line {
    // Most lines are tool results, which can be large, so only the type is read at first.
    let event = || serde_json::from_slice::<Value>(line).unwrap_or_default();
    match serde_json::from_slice(line).map(|header: Header| header.r#type) {
        Ok("assistant") => {
            let event = event();
            Line::Actions(
                event["message"]["content"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(action)
                    .collect(),
            )
        }
        Ok("result") => {
            let event = event();
            Line::Answer(Answer {
                is_error: event["is_error"] != false || event["subtype"] != "success",
                text: event["result"]
                    .as_str()
                    .or(event["errors"][0].as_str())
                    .unwrap_or_default()
                    .into(),
                structured: event.get("structured_output").cloned(),
            })
        }
        _ => Line::Other,
    }
}

fn action(block: &Value) -> Option<String> {
    if block["type"] == "text" {
        return Some(format!("Says: {}", block["text"].as_str()?));
    }
    let tool = block["name"]
        .as_str()?
        .trim_start_matches("mcp__outrider__");
    let subject = ["command", "file_path", "pattern", "query", "id", "path"]
        .iter()
        .find_map(|field| block["input"][field].as_str());
    Some(match subject {
        Some(subject) => format!(
            "{tool}: {}",
            subject.trim_start_matches(&format!("{WORKSPACE}/"))
        ),
        None => tool.into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_error(line: &str) -> bool {
        matches!(read(line.as_bytes()), Line::Answer(answer) if answer.is_error)
    }

    #[test]
    fn only_a_plain_success_is_no_error() {
        assert!(!is_error(
            r#"{"type":"result","subtype":"success","is_error":false,"result":"ok"}"#
        ));
        assert!(is_error(
            r#"{"type":"result","subtype":"success","is_error":true}"#
        ));
        assert!(is_error(
            r#"{"type":"result","subtype":"error_max_turns","is_error":false}"#
        ));
        assert!(is_error(r#"{"type":"result"}"#));
    }

    #[test]
    fn a_tool_call_is_shown_with_its_subject() {
        let line = br#"{"type":"assistant","message":{"content":[{"type":"thinking"},
            {"type":"tool_use","name":"Edit","input":{"file_path":"/workspace/src/a.py"}}]}}"#;
        assert_eq!(read(line), Line::Actions(vec!["Edit: src/a.py".into()]));
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_line_that_is_cut_short_is_never_an_answer(length in 0..66usize) {
            let line = br#"{"type":"result","subtype":"success","is_error":false,"result":"ok"}"#;
            assert_eq!(read(&line[..length]), Line::Other);
        }
    }
}
