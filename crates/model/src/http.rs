//! Posts JSON to an endpoint: time and size limits, retries, and what a refusal means.

use std::io::ErrorKind;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use serde_json::Value;
use ureq::Agent;
use ureq::http::HeaderMap;
use ureq::tls::{RootCerts, TlsConfig};

use crate::ModelError;
use crate::config::Endpoint;

const MAX_TRIES: u32 = 3;
/// Doubles with each try.
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
/// Rate limits are by the minute. A server that asks for more won't be back while someone waits.
const MAX_WAIT: Duration = Duration::from_secs(60);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// Enough for a reasoning model, or a small one on a CPU.
const CALL_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_REPLY_BYTES: u64 = 4 << 20;
const MAX_MESSAGE_CHARS: usize = 300;

/// Servers share no code for an overflow, so these are from their messages.
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "context length",
    "context window",
    "prompt is too long",
    "request too large",
];

pub(crate) struct Http {
    agent: Agent,
    endpoint: Endpoint,
}

/// A failed try.
struct Failed {
    error: ModelError,
    /// The least time to wait, if another try could help.
    retry_after: Option<Duration>,
}

impl Http {
    pub(crate) fn new(endpoint: Endpoint) -> Self {
        // ring has no post-quantum key exchange, but aws-lc takes far longer to build.
        #[allow(deprecated)]
        let crypto = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(crypto);
        let mut config = Agent::config_builder()
            .tls_config(tls.build())
            .http_status_as_error(false)
            // The user's code goes where they said, and nowhere else.
            .max_redirects(0)
            // Calls are a whole run apart, and a server may have closed the connection by then.
            .max_idle_connections(0)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .user_agent(concat!("ados/", env!("CARGO_PKG_VERSION")));
        if endpoint.is_loopback {
            config = config.proxy(None);
        }
        Self { agent: config.build().new_agent(), endpoint }
    }

    pub(crate) fn post(
        &self,
        path: &str,
        body: &Value,
        deadline: Instant,
    ) -> Result<Value, ModelError> {
        let body = body.to_string();
        let mut tries = 0;
        loop {
            let Failed { error, retry_after } = match self.try_once(path, &body, deadline) {
                Ok(reply) => return Ok(reply),
                Err(failed) => failed,
            };
            let wait = retry_after
                .map(|wait| if wait.is_zero() { FIRST_BACKOFF * (1 << tries) } else { wait });
            tries += 1;
            match wait {
                Some(wait)
                    if tries < MAX_TRIES
                        && wait <= MAX_WAIT
                        && Instant::now() + wait < deadline =>
                {
                    thread::sleep(wait);
                }
                _ => return Err(error),
            }
        }
    }

    pub(crate) fn bad_reply(&self, why: &str) -> ModelError {
        ModelError::BadReply { url: self.endpoint.base_url.clone(), why: self.tidy(why) }
    }

    fn try_once(&self, path: &str, body: &str, deadline: Instant) -> Result<Value, Failed> {
        let time = deadline.saturating_duration_since(Instant::now()).min(CALL_TIMEOUT);
        let request = self.agent.post(format!("{}{path}", self.endpoint.base_url));
        let mut request = request.config().timeout_global(Some(time)).build();
        if let Some(key) = &self.endpoint.key {
            request = request.header("authorization", format!("Bearer {}", key.value));
        }
        let sent = request.content_type("application/json").send(body);
        let (head, mut body) = sent.map_err(|error| self.broken(error))?.into_parts();
        let bytes = body.with_config().limit(MAX_REPLY_BYTES).read_to_vec();
        let bytes = bytes.map_err(|error| self.broken(error))?;
        let text = String::from_utf8_lossy(&bytes);
        match serde_json::from_str::<Value>(&text) {
            // Gateways that have sent their 200 already report a failure in the body.
            Ok(json) if head.status.is_success() && !json["error"].is_null() => {
                let status = json["error"]["code"].as_u64().and_then(|code| code.try_into().ok());
                Err(self.refused(status.unwrap_or(200), &head.headers, &text))
            }
            Ok(json) if head.status.is_success() => Ok(json),
            Err(_) if head.status.is_success() => {
                Err(Failed { error: self.bad_reply("its reply is not JSON"), retry_after: None })
            }
            _ => Err(self.refused(head.status.as_u16(), &head.headers, &text)),
        }
    }

    fn broken(&self, error: ureq::Error) -> Failed {
        let url = self.endpoint.base_url.clone();
        let dropped = matches!(&error, ureq::Error::Io(io) if matches!(
            io.kind(),
            ErrorKind::ConnectionReset | ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe
        ));
        let error = match error {
            ureq::Error::Timeout(ureq::Timeout::Connect) => {
                ModelError::Unreachable { url, cause: "connecting timed out".into() }
            }
            ureq::Error::Timeout(_) => ModelError::Timeout { url },
            ureq::Error::BodyExceedsLimit(_) => {
                self.bad_reply(&format!("its reply is over {} MiB", MAX_REPLY_BYTES >> 20))
            }
            ureq::Error::Io(io) => ModelError::Unreachable { url, cause: io.to_string() },
            other => ModelError::Unreachable { url, cause: other.to_string() },
        };
        Failed { error, retry_after: dropped.then_some(Duration::ZERO) }
    }

    fn refused(&self, status: u16, headers: &HeaderMap, body: &str) -> Failed {
        let url = self.endpoint.base_url.clone();
        let message = self.tidy(&error_message(body));
        let lower = body.to_lowercase();
        let error = if status == 401 || (matches!(status, 400 | 403) && lower.contains("api key")) {
            let variable = self.endpoint.key.as_ref().map(|key| key.variable.clone());
            ModelError::BadKey { url, variable, message }
        } else if status == 402 || lower.contains("insufficient_quota") {
            ModelError::NoQuota { url, message }
        } else if status == 413 || OVERFLOW.iter().any(|sign| lower.contains(sign)) {
            ModelError::ContextOverflow { message }
        } else {
            let passing = match header(headers, "x-should-retry") {
                Some(wish) => wish == "true",
                None => matches!(status, 408 | 409 | 429 | 500..),
            };
            let retry_after = passing.then(|| asked_wait(headers).unwrap_or_default());
            return Failed { error: ModelError::Status { url, status, message }, retry_after };
        };
        Failed { error, retry_after: None }
    }

    /// Makes a server's words fit for a message. Some servers repeat the key that they refuse.
    fn tidy(&self, text: &str) -> String {
        let text = match &self.endpoint.key {
            Some(key) => text.replace(&key.value, "[key]"),
            None => text.to_owned(),
        };
        let words: Vec<&str> = text
            .split(|c: char| c.is_whitespace() || c.is_control())
            .filter(|word| !word.is_empty())
            .collect();
        let line = words.join(" ");
        match line.char_indices().nth(MAX_MESSAGE_CHARS) {
            Some((end, _)) => format!("{}…", &line[..end]),
            None if line.is_empty() => "no reason given".into(),
            None => line.trim_end_matches('.').to_owned(),
        }
    }
}

fn error_message(body: &str) -> String {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    ["/error/message", "/0/error/message", "/error", "/message", "/detail"]
        .iter()
        .find_map(|path| json.pointer(path)?.as_str())
        .unwrap_or(body)
        .to_owned()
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

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
