use axum::http::HeaderMap;
use serde_json::Value;

/// One request, as the server received it.
#[derive(Debug, Clone)]
pub struct Request {
    /// The path, without the query.
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Request {
    /// How many turns the assistant has had: 0 in a session's first request.
    pub fn turn(&self) -> usize {
        self.messages().filter(|m| m["role"] == "assistant").count()
    }

    /// Whether the client offers a tool of this name.
    pub fn has_tool(&self, name: &str) -> bool {
        items(&self.body["tools"]).any(|tool| tool["name"] == name)
    }

    /// All user text before the assistant's first turn.
    pub fn prompt(&self) -> String {
        let first = self.user_texts().into_iter().filter(|(turn, _)| *turn == 0);
        first.map(|(_, text)| text).collect::<Vec<_>>().join("\n")
    }

    /// The text of each user message, after how many turns the assistant had had by then.
    pub fn user_texts(&self) -> Vec<(usize, String)> {
        let mut turn = 0;
        let texts = self.messages().filter_map(|message| {
            turn += usize::from(message["role"] == "assistant");
            (message["role"] == "user").then(|| (turn, text_of(&message["content"])))
        });
        texts.collect()
    }

    /// The text of every tool result so far, oldest first.
    pub fn tool_results(&self) -> Vec<String> {
        self.messages()
            .flat_map(|message| items(&message["content"]))
            .filter(|block| block["type"] == "tool_result")
            .map(|block| text_of(&block["content"]))
            .collect()
    }

    fn messages(&self) -> impl Iterator<Item = &Value> {
        items(&self.body["messages"])
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Content is either a string or a list of blocks.
fn text_of(content: &Value) -> String {
    let blocks = items(content).filter_map(|block| block["text"].as_str());
    let parts: Vec<_> = content.as_str().into_iter().chain(blocks).collect();
    parts.join("\n")
}
