//! Tools for a server that has none: they are described in the prompt, and calls are read from the
//! reply's text. The markup is the one that most open models were trained on.

use serde_json::{Map, Value, json};

use crate::tool::arguments_text;
use crate::{Kind, Message, Tool, ToolCall, Turn};

const OPEN: &str = "<tool_call>";
const CLOSE: &str = "</tool_call>";
const HOW_TO_CALL: &str =
    "To use a tool, end your reply with a call in this form, and wait for its result:
<tool_call>{\"name\": \"TOOL\", \"arguments\": {\"PARAMETER\": \"VALUE\"}}</tool_call>

The tools:
";

/// The conversation in system, user and assistant messages alone, with no role twice in a row.
pub(crate) fn spell_out(messages: &[Message], tools: &[Tool]) -> Vec<Message> {
    let mut plain = Vec::new();
    if !tools.is_empty() {
        let list: String = tools.iter().map(Tool::signature).collect();
        plain.push(Message::System(format!("{HOW_TO_CALL}{list}")));
    }
    for message in messages {
        let message = match message {
            Message::Assistant(turn) => Message::Assistant(with_written_calls(turn)),
            Message::ToolResult { content, .. } => {
                Message::User(format!("<tool_response>\n{content}\n</tool_response>"))
            }
            other => other.clone(),
        };
        match (plain.last_mut(), message) {
            (Some(Message::System(last)), Message::System(text)) => {
                *last = format!("{text}\n\n{last}")
            }
            (Some(Message::User(last)), Message::User(text)) => *last += &format!("\n\n{text}"),
            (_, message) => plain.push(message),
        }
    }
    plain
}

fn with_written_calls(turn: &Turn) -> Turn {
    let mut text = turn.text.clone();
    for call in &turn.tool_calls {
        let (name, arguments) = (json!(call.name), &call.arguments);
        text += &format!("\n{OPEN}{{\"name\": {name}, \"arguments\": {arguments}}}{CLOSE}");
    }
    Turn { text: text.trim_start().to_owned(), ..Turn::default() }
}

/// Takes the calls out of a reply. What follows them is dropped: it is an imagined result.
pub(crate) fn take_calls(text: &mut String, tools: &[Tool]) -> Vec<ToolCall> {
    let mut calls = Vec::new();
    let start = match text.find(OPEN) {
        Some(start) => {
            let mut rest = &text[start..];
            while let Some(inside) = rest.trim_start().strip_prefix(OPEN) {
                let (call, after) = tagged_call(inside.trim_start(), tools);
                calls.push(call);
                rest = after;
            }
            start
        }
        None => {
            let Some((start, call)) = bare_call(text, tools) else { return calls };
            calls.push(call);
            start
        }
    };
    text.truncate(text[..start].trim_end().len());
    calls
}

/// The call after an opening tag, and the text after its closing one.
fn tagged_call<'a>(text: &'a str, tools: &[Tool]) -> (ToolCall, &'a str) {
    // The JSON first, since one of its strings may hold the closing tag.
    if let Some((call, rest)) = json_call(text) {
        return (call, rest.trim_start().strip_prefix(CLOSE).unwrap_or(rest));
    }
    let (inside, rest) = text.split_once(CLOSE).unwrap_or((text, ""));
    let broken = || {
        let named =
            tools.iter().filter_map(|it| Some((inside.find(&format!("\"{}\"", it.name))?, it)));
        let name = named.min_by_key(|(at, _)| *at).map_or("unknown", |(_, tool)| &tool.name);
        ToolCall { name: name.into(), arguments: inside.trim().into(), ..ToolCall::default() }
    };
    (markup_call(inside, tools).unwrap_or_else(broken), rest)
}

/// A call with no tags: a JSON object, fenced or not, that ends the reply and names a tool.
fn bare_call(text: &str, tools: &[Tool]) -> Option<(usize, ToolCall)> {
    let mut starts = text.match_indices('{').map(|(at, _)| at);
    starts.find_map(|at| {
        let before = &text[..at];
        let (call, rest) =
            (at == 0 || before.ends_with('\n')).then(|| json_call(&text[at..]))??;
        let is_call =
            matches!(rest.trim(), "" | "```") && tools.iter().any(|it| it.name == call.name);
        let prose = before.trim_end().trim_end_matches("```json").trim_end_matches("```");
        is_call.then_some((prose.len(), call))
    })
}

fn json_call(text: &str) -> Option<(ToolCall, &str)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let json = values.next()?.ok()?;
    let arguments = arguments_text(json.get("arguments").unwrap_or(&json["parameters"]));
    let call = ToolCall { name: json["name"].as_str()?.into(), arguments, ..ToolCall::default() };
    Some((call, &text[values.byte_offset()..]))
}

/// Qwen's coder models write `<function=NAME><parameter=KEY>VALUE</parameter></function>`.
fn markup_call(text: &str, tools: &[Tool]) -> Option<ToolCall> {
    let (name, rest) = text.strip_prefix("<function=")?.split_once('>')?;
    let mut arguments = Map::new();
    for parameter in rest.split("<parameter=").skip(1) {
        let (key, value) = parameter.split_once("</parameter>")?.0.split_once('>')?;
        let value = value.strip_prefix('\n').unwrap_or(value);
        let value = value.strip_suffix('\n').unwrap_or(value);
        let mut known = tools.iter().filter(|it| it.name == name).flat_map(|it| &it.parameters);
        let is_literal = known.any(|it| it.name == key && it.kind != Kind::Text);
        let literal =
            is_literal.then(|| serde_json::from_str(&value.to_lowercase()).ok()).flatten();
        arguments.insert(key.into(), literal.unwrap_or_else(|| value.into()));
    }
    let arguments = Value::Object(arguments).to_string();
    Some(ToolCall { name: name.into(), arguments, ..ToolCall::default() })
}
