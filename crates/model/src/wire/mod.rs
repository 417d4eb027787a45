//! The wire formats. Each words a request and reads a reply, with no I/O.

mod chat;
mod messages;
mod responses;

use serde_json::Value;

use crate::dialect::Dialect;
use crate::http::Body;
use crate::{Api, Reasoning, Request, ToolCall, Turn, Usage};

/// A request that holds only what its server accepts.
pub(crate) struct Question<'a> {
    pub model: &'a str,
    pub request: Request<'a>,
    pub dialect: &'a Dialect,
}

/// A reply as the server gave it.
#[derive(Default)]
pub(crate) struct Answer {
    pub content: String,
    pub tool_calls: Vec<ToolCall>,
    pub reasoning: Reasoning,
    pub cut_off: bool,
    pub usage: Option<Usage>,
    pub cache_writes: u64,
}

impl Question<'_> {
    /// The path, and the body to post there.
    pub(crate) fn write(&self) -> (&'static str, Value) {
        let (path, mut body) = match self.dialect.api {
            Api::Chat => ("/chat/completions", chat::write(self)),
            Api::Responses => ("/responses", responses::write(self)),
            Api::Messages => ("/messages", messages::write(self)),
        };
        body["model"] = self.model.into();
        if self.dialect.stream {
            body["stream"] = true.into();
        }
        (path, body)
    }

    /// None if the body is no reply in this format.
    pub(crate) fn read(&self, body: Body) -> Option<Answer> {
        match self.dialect.api {
            Api::Chat => chat::read(body, self),
            Api::Responses => responses::read(body, self),
            Api::Messages => messages::read(body, self),
        }
    }

    fn max_output(&self) -> u32 {
        self.request.max_output.unwrap_or(u32::MAX).min(self.dialect.max_output)
    }

    fn author(&self) -> String {
        format!("{:?} {}", self.dialect.api, self.model)
    }

    /// Keeps the reasoning parts of a reply, and the places of its text and calls among them.
    fn keep(&self, layout: Vec<Value>) -> Reasoning {
        match layout.iter().any(Value::is_object) {
            true => Reasoning::new(self.author(), layout.into()),
            false => Reasoning::default(),
        }
    }

    /// A turn's parts, in the order that `keep` noted.
    fn parts(
        &self,
        turn: &Turn,
        text: impl Fn(&str) -> Value,
        call: impl Fn(&ToolCall) -> Value,
    ) -> Vec<Value> {
        let mut text = (!turn.text.trim().is_empty()).then(|| text(&turn.text));
        let mut calls = turn.tool_calls.iter().map(call);
        let mut parts = Vec::new();
        for place in list(turn.reasoning.by(&self.author())) {
            parts.extend(match place.as_str() {
                Some(TEXT_PLACE) => text.take(),
                Some(_) => calls.next(),
                None => self.dialect.reasoning.then(|| place.clone()),
            });
        }
        parts.into_iter().chain(text).chain(calls).collect()
    }
}

const TEXT_PLACE: &str = "text";
const CALL_PLACE: &str = "call";

fn list(json: &Value) -> &[Value] {
    json.as_array().map_or(&[], Vec::as_slice)
}

fn string(json: &Value) -> &str {
    json.as_str().unwrap_or_default()
}

/// Adds a streamed piece of text to a field of an object.
fn append(object: &mut Value, field: &str, piece: &Value) {
    let (Some(object), Some(piece)) = (object.as_object_mut(), piece.as_str()) else { return };
    match object.get_mut(field) {
        Some(Value::String(text)) => text.push_str(piece),
        _ => drop(object.insert(field.into(), piece.into())),
    }
}
