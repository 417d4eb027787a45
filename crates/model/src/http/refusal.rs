//! What a server's refusal means. Servers share few codes, so most signs are from their messages.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use serde_json::Value;
use ureq::http::HeaderMap;

use super::Failed;
use crate::endpoint::Endpoint;
use crate::{ModelError, text};

const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "context length",
    "context limit",
    "context size",
    "context window",
    "maximum model length",
    "exceeds the maximum number of tokens",
    "prompt exceeds max length",
    "prompt is too long",
    "request too large",
];

const NO_QUOTA: &[&str] = &["insufficient_quota", "insufficient balance", "credit balance"];

pub(super) fn read(endpoint: &Endpoint, status: u16, headers: &HeaderMap, body: &str) -> Failed {
    let url = endpoint.base_url.clone();
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let error = error_in(&json);
    let words = [&error["message"], error, &error["detail"]].into_iter().find_map(Value::as_str);
    let words = words.unwrap_or(body);
    let message = text::one_line(&match &endpoint.key {
        // Some servers repeat the key that they refuse. A stand-in such as `x` is no secret.
        Some(key) if key.value.len() >= 6 => words.replace(&key.value, "[key]"),
        _ => words.to_owned(),
    });
    // Not the whole body, which may quote the prompt.
    let signs = format!("{} {} {message}", error["code"], error["type"]).to_lowercase();
    let shows = |any: &[&str]| any.iter().any(|sign| signs.contains(sign));
    let is_out_for_today = status == 429 && error["details"].to_string().contains("PerDay");

    if status == 401 || (matches!(status, 400 | 403) && shows(&["api key"])) {
        let variable = endpoint.key.as_ref().map(|key| key.variable.clone());
        ModelError::BadKey { url, variable, message }.into()
    } else if status == 402 || shows(NO_QUOTA) || is_out_for_today {
        ModelError::NoQuota { url, message }.into()
    } else if status == 413 || shows(OVERFLOW) {
        ModelError::ContextOverflow { message }.into()
    } else {
        let passing = match header(headers, "x-should-retry") {
            Some(wish) => wish == "true",
            None if crate::dialect::refuses_tools(&signs) => false,
            None => matches!(status, 408 | 409 | 429 | 500..),
        };
        let wait = asked_wait(headers).or_else(|| retry_delay(error)).unwrap_or_default();
        Failed {
            error: ModelError::Status { url, status, message },
            retry_after: passing.then_some(wait),
        }
    }
}

/// The status that an error would have had, if the server had not already sent a 200.
pub(super) fn implied_status(json: &Value) -> u16 {
    let error = error_in(json);
    let number = error["code"].as_u64().filter(|code| (400..600).contains(code));
    let kind = format!("{} {}", error["type"], error["code"]);
    let kinds =
        [("authentication", 401), ("rate_limit", 429), ("overloaded", 529), ("invalid", 400)];
    let named = kinds.iter().find(|(sign, _)| kind.contains(sign)).map(|(_, status)| *status);
    number.map(|code| code as u16).or(named).unwrap_or(500)
}

/// Gemini wraps its error in an array, and some servers don't wrap theirs at all.
fn error_in(json: &Value) -> &Value {
    json.get("error").or_else(|| json[0].get("error")).unwrap_or(json)
}

fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let seconds = |name, per_second: f64| {
        Duration::try_from_secs_f64(header(headers, name)?.parse::<f64>().ok()? / per_second).ok()
    };
    seconds("retry-after-ms", 1000.0).or_else(|| seconds("retry-after", 1.0)).or_else(|| {
        let date = DateTimeParser::new().parse_timestamp(header(headers, "retry-after")?).ok()?;
        date.duration_since(Timestamp::now()).try_into().ok()
    })
}

/// Gemini names the wait in the body.
fn retry_delay(error: &Value) -> Option<Duration> {
    let delay = error["details"].as_array()?.iter().find_map(|it| it["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
