//! OpenAI's Chat Completions format, as the many servers that copy it speak it.

use std::time::Instant;

use serde_json::{Value, json};

use crate::config::Endpoint;
use crate::http::Http;
use crate::{Message, ModelError, Reply, Usage};

/// A fix is far shorter, but reasoning counts too.
const MAX_OUTPUT_TOKENS: u32 = 8192;

pub(crate) struct Chat {
    http: Http,
    /// The names for the reply's limit that the server has not refused; the first is in use. Each
    /// is refused by some server, and a model with a small context refuses the number itself.
    limit_fields: &'static [&'static str],
}

impl Chat {
    pub(crate) fn new(endpoint: Endpoint) -> Self {
        let limit_fields = if endpoint.is_openai {
            &["max_completion_tokens", "max_tokens"]
        } else {
            &["max_tokens", "max_completion_tokens"]
        };
        Self { http: Http::new(endpoint), limit_fields }
    }

    pub(crate) fn complete(
        &mut self,
        model: &str,
        messages: &[Message],
        deadline: Instant,
    ) -> Result<Reply, ModelError> {
        loop {
            // No temperature: reasoning models refuse any.
            let mut request = json!({ "model": model, "messages": messages });
            if let Some(field) = self.limit_fields.first() {
                request[field] = MAX_OUTPUT_TOKENS.into();
            }
            match self.http.post("/chat/completions", &request, deadline) {
                Ok(json) => {
                    return reply(&json).ok_or_else(|| self.http.bad_reply("it has no message"));
                }
                Err(error) if !self.limit_fields.is_empty() && blames_the_limit(&error) => {
                    self.limit_fields = &self.limit_fields[1..];
                }
                Err(error) => return Err(error),
            }
        }
    }
}

fn blames_the_limit(error: &ModelError) -> bool {
    let (ModelError::Status { status: 400 | 422, message, .. }
    | ModelError::ContextOverflow { message }) = error
    else {
        return false;
    };
    ["max_tokens", "max_completion_tokens", "in the completion"].iter().any(|s| message.contains(s))
}

fn reply(json: &Value) -> Option<Reply> {
    let choice = &json["choices"][0];
    let message = choice.get("message").filter(|message| message.is_object())?;
    let text = match &message["content"] {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        other => other.as_str().or(message["refusal"].as_str()).unwrap_or_default().to_owned(),
    };
    let tokens = |name: &str| json["usage"][name].as_u64();
    let usage = tokens("prompt_tokens").zip(tokens("completion_tokens"));
    Some(Reply {
        text: without_reasoning(&text).trim().to_owned(),
        cut_off: matches!(
            choice["finish_reason"].as_str(),
            Some("length" | "content_filter" | "error")
        ),
        usage: usage.map(|(input_tokens, output_tokens)| Usage { input_tokens, output_tokens }),
    })
}

/// Some servers leave reasoning in the content. Its opening tag may have been part of the prompt,
/// and its closing tag may never have come.
fn without_reasoning(mut text: &str) -> &str {
    for (open, close) in [("<think>", "</think>"), ("<thinking>", "</thinking>")] {
        text = text.rsplit_once(close).map_or(text, |(_, answer)| answer);
        text = text.split_once(open).map_or(text, |(answer, _)| answer);
    }
    text
}
