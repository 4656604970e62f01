//! The allow-list for request bodies.
//!
//! It admits what Claude Code sends when it has only tools that run in the sandbox, and the
//! sampling settings. Nothing on it makes the provider fetch, run or keep anything, or changes
//! the model or its price.

use serde_json::{Map, Value};

use crate::refusal::{Refusal, quoted};

type Object = Map<String, Value>;

const REQUEST_FIELDS: &[&str] = &[
    "context_management",
    "max_tokens",
    "messages",
    "metadata",
    "model",
    "output_config",
    "stop_sequences",
    "stream",
    "system",
    "temperature",
    "thinking",
    "tool_choice",
    "tools",
    "top_k",
    "top_p",
];
const TOOL_FIELDS: &[&str] = &[
    "cache_control",
    "defer_loading",
    "description",
    "input_schema",
    "name",
    "type",
];
const MEDIA_TYPES: &[&str] = &[
    "application/pdf",
    "image/gif",
    "image/jpeg",
    "image/png",
    "image/webp",
];

/// A type of content block, and the fields that it has besides `type` and `cache_control`.
type Block = (&'static str, &'static [&'static str]);

const TEXT: Block = ("text", &["text"]);
const IMAGE: Block = ("image", &["source"]);
const DOCUMENT: Block = ("document", &["source", "title"]);
const IN_SYSTEM: &[Block] = &[TEXT];
const IN_TOOL_RESULT: &[Block] = &[TEXT, IMAGE, DOCUMENT];
const IN_MESSAGE: &[Block] = &[
    TEXT,
    IMAGE,
    DOCUMENT,
    ("thinking", &["thinking", "signature"]),
    ("redacted_thinking", &["data"]),
    ("tool_use", &["id", "name", "input"]),
    ("tool_result", &["tool_use_id", "content", "is_error"]),
];

/// What the filter saw that bears on the price.
#[derive(Debug, Default)]
pub(super) struct Findings {
    /// The length of each image, in base64.
    pub images: Vec<u64>,
    /// The length of each PDF, in base64.
    pub pdfs: Vec<u64>,
    pub caches_for_an_hour: bool,
}

/// Refuses a body that holds anything off the list. The one exception is an unknown field of a
/// content block, which is removed: agents echo whatever a provider adds to its replies.
pub(super) fn check(body: &mut Value, model: &str) -> Result<Findings, Refusal> {
    let body = fields(body, "request", REQUEST_FIELDS)?;
    let named = text(body, "model");
    if named != model {
        let (named, model) = (quoted(named), quoted(model));
        let reason = format!("the model {named} is not allowed; this run uses {model}");
        return Err(Refusal::invalid(reason));
    }

    let mut findings = Findings::default();
    for (name, value) in body {
        match name.as_str() {
            "system" => findings.content(value, IN_SYSTEM)?,
            "messages" => each(value, name, |message| findings.message(message))?,
            "tools" => each(value, name, |tool| findings.tool(tool))?,
            "context_management" => context_management(value)?,
            "metadata" => flat(value, name, &["user_id"])?,
            "output_config" => output_config(value)?,
            "thinking" => flat(value, name, &["type", "budget_tokens", "display"])?,
            "tool_choice" => flat(value, name, &["type", "name", "disable_parallel_tool_use"])?,
            "stop_sequences" => each(value, name, |sequence| scalar(sequence, name))?,
            _ => scalar(value, name)?,
        }
    }
    Ok(findings)
}

impl Findings {
    fn message(&mut self, message: &mut Value) -> Result<(), Refusal> {
        let message = fields(message, "message", &["role", "content", "output_config"])?;
        one_of(
            text(message, "role"),
            "role",
            &["user", "assistant", "system"],
        )?;
        message
            .iter_mut()
            .try_for_each(|(name, value)| match name.as_str() {
                "content" => self.content(value, IN_MESSAGE),
                "output_config" => output_config(value),
                _ => Ok(()),
            })
    }

    fn tool(&mut self, tool: &mut Value) -> Result<(), Refusal> {
        // Every other type may be run by the provider.
        if let Some(kind) = tool.get("type") {
            one_of(kind.as_str().unwrap_or_default(), "tool type", &["custom"])?;
        }
        let tool = fields(tool, "tool", TOOL_FIELDS)?;
        // Some providers mark their own tools by name, as in `$web_search`.
        let name = text(tool, "name");
        if !name
            .bytes()
            .all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b))
        {
            return Err(Refusal::not_allowed("tool name", name));
        }
        tool.iter_mut()
            .try_for_each(|(name, value)| match name.as_str() {
                "input_schema" => Ok(()),
                "cache_control" => self.cache_control(value),
                _ => scalar(value, name),
            })
    }

    fn content(&mut self, content: &mut Value, allowed: &[Block]) -> Result<(), Refusal> {
        if content.is_string() {
            return Ok(());
        }
        each(content, "content", |block| self.block(block, allowed))
    }

    fn block(&mut self, block: &mut Value, allowed: &[Block]) -> Result<(), Refusal> {
        let block = object(block, "content block")?;
        let kind = text(block, "type");
        let Some((_, known)) = allowed.iter().find(|(name, _)| *name == kind) else {
            return Err(Refusal::not_allowed("content type", kind));
        };
        block.retain(|name, _| {
            name == "type" || name == "cache_control" || known.contains(&&**name)
        });
        block
            .iter_mut()
            .try_for_each(|(name, value)| match name.as_str() {
                "input" => Ok(()),
                "content" => self.content(value, IN_TOOL_RESULT),
                "source" => self.source(value),
                "cache_control" => self.cache_control(value),
                _ => scalar(value, name),
            })
    }

    /// Only inline data: every other source points at something for the provider to fetch.
    fn source(&mut self, source: &mut Value) -> Result<(), Refusal> {
        one_of(
            text(object(source, "source")?, "type"),
            "source type",
            &["base64"],
        )?;
        flat(source, "source", &["type", "media_type", "data"])?;
        let source = object(source, "source")?;
        let media_type = text(source, "media_type");
        one_of(media_type, "media type", MEDIA_TYPES)?;
        let data = text(source, "data");
        // Base64 has no colon, and a lenient provider might follow a URL given as data.
        if data.contains(':') {
            return Err(Refusal::invalid("the data of a source must be base64"));
        }
        let found = if media_type.starts_with("image/") {
            &mut self.images
        } else {
            &mut self.pdfs
        };
        found.push(data.len() as u64);
        Ok(())
    }

    fn cache_control(&mut self, control: &mut Value) -> Result<(), Refusal> {
        flat(control, "cache_control", &["type", "ttl"])?;
        self.caches_for_an_hour |= control.get("ttl").is_some_and(|ttl| ttl != "5m");
        Ok(())
    }
}

fn output_config(config: &mut Value) -> Result<(), Refusal> {
    flat(config, "output_config", &["effort"])
}

/// Compaction by the provider is left out: it is a second model call that nothing reserved for.
fn context_management(settings: &mut Value) -> Result<(), Refusal> {
    let settings = fields(settings, "context_management", &["edits"])?;
    settings.values_mut().try_for_each(|edits| {
        each(edits, "edits", |edit| {
            let kind = text(object(edit, "context edit")?, "type");
            one_of(kind, "context edit", &["clear_thinking_20251015"])?;
            flat(edit, "context edit", &["type", "keep"])
        })
    })
}

fn object<'a>(value: &'a mut Value, what: &str) -> Result<&'a mut Object, Refusal> {
    value
        .as_object_mut()
        .ok_or_else(|| Refusal::invalid(format!("the {what} must be an object")))
}

/// An object with none but the `allowed` fields.
fn fields<'a>(
    value: &'a mut Value,
    what: &str,
    allowed: &[&str],
) -> Result<&'a mut Object, Refusal> {
    let object = object(value, what)?;
    match object.keys().find(|name| !allowed.contains(&name.as_str())) {
        Some(name) => Err(Refusal::not_allowed(&format!("{what} field"), name)),
        None => Ok(object),
    }
}

/// An object with none but the `allowed` fields, and nothing nested in them.
fn flat(value: &mut Value, what: &str, allowed: &[&str]) -> Result<(), Refusal> {
    fields(value, what, allowed)?
        .iter()
        .try_for_each(|(name, value)| scalar(value, name))
}

fn scalar(value: &Value, what: &str) -> Result<(), Refusal> {
    if value.is_object() || value.is_array() {
        return Err(Refusal::invalid(format!(
            "{what} must not be an object or a list"
        )));
    }
    Ok(())
}

fn each(
    list: &mut Value,
    what: &str,
    check: impl FnMut(&mut Value) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    let not_a_list = || Refusal::invalid(format!("{what} must be a list"));
    list.as_array_mut()
        .ok_or_else(not_a_list)?
        .iter_mut()
        .try_for_each(check)
}

fn one_of(found: &str, what: &str, allowed: &[&str]) -> Result<(), Refusal> {
    if !allowed.contains(&found) {
        return Err(Refusal::not_allowed(what, found));
    }
    Ok(())
}

/// Empty when the field is missing or is not a string.
fn text<'a>(object: &'a Object, field: &str) -> &'a str {
    object
        .get(field)
        .and_then(Value::as_str)
        .unwrap_or_default()
}
