use std::time::{Duration, Instant};

use ados_model::{Client, Message, ModelConfig, ModelError, Reply, Usage};
use ados_testkit::model_server::{ModelServer, Request, Response};
use serde_json::{Value, json};

const KEY: &str = "test-key-for-loopback";

fn config(settings: Value) -> ModelConfig {
    serde_json::from_value(settings).unwrap()
}

fn client(server: &ModelServer) -> Client {
    let config =
        config(json!({ "provider": "openai", "name": "m", "base_url": server.base_url() + "/" }));
    Client::with_env(&config, |name| (name == "OPENAI_API_KEY").then(|| KEY.into())).unwrap()
}

fn ask(client: &mut Client, time: Duration) -> Result<Reply, ModelError> {
    client.complete(&[Message::User("hi".into())], Instant::now() + time)
}

fn play(script: impl IntoIterator<Item = Response>) -> (Result<Reply, ModelError>, Vec<Request>) {
    let server = ModelServer::start(script);
    (ask(&mut client(&server), Duration::from_secs(600)), server.requests())
}

fn busy(status: u16) -> Response {
    Response::error(status, "busy", "Try later.").header("retry-after-ms", "1")
}

#[test]
fn a_call_sends_the_messages_and_the_key() {
    let (reply, requests) = play([Response::says("héllo")]);
    let usage = Some(Usage { input_tokens: 100, output_tokens: 20 });
    assert_eq!(reply.unwrap(), Reply { text: "héllo".into(), cut_off: false, usage });
    assert_eq!(requests[0].path, "/v1/chat/completions");
    assert_eq!(requests[0].authorization, Some(format!("Bearer {KEY}")));
    let messages = json!([{ "role": "user", "content": "hi" }]);
    assert_eq!(requests[0].body, json!({ "model": "m", "messages": messages, "max_tokens": 8192 }));
}

#[test]
fn reasoning_is_not_part_of_the_reply() {
    for (content, text) in [
        ("<think>draft</think>\nanswer", "answer"),
        ("draft</think>answer", "answer"),
        ("<think>a</think>b<think>c</think>answer", "answer"),
        ("<think>draft that never ends", ""),
    ] {
        assert_eq!(play([Response::says(content)]).0.unwrap().text, text);
    }
}

#[test]
fn content_may_be_parts_or_null() {
    let text = |content: Value| {
        let body = json!({ "choices": [{ "message": { "content": content } }] });
        play([Response::raw(200, &body.to_string())]).0.unwrap().text
    };
    assert_eq!(text(json!([{ "type": "thinking" }, { "type": "text", "text": "a" }])), "a");
    assert_eq!(text(Value::Null), "");
}

#[test]
fn a_reply_that_hit_a_limit_says_so() {
    assert!(play([Response::completion("def f(", "length")]).0.unwrap().cut_off);
}

#[test]
fn passing_failures_are_retried_twice() {
    let (reply, requests) = play([busy(429), Response::HangUp, Response::says("ok")]);
    assert_eq!((reply.unwrap().text.as_str(), requests.len()), ("ok", 3));

    let (reply, requests) = play([busy(503)]);
    assert!(reply.unwrap_err().to_string().ends_with("answered 503: Try later"));
    assert_eq!(requests.len(), 3);
}

#[test]
fn a_retry_waits_as_long_as_the_server_asks() {
    let start = Instant::now();
    let limited = Response::error(429, "rate_limit_exceeded", "slow").header("retry-after", "1");
    assert!(play([limited, Response::says("ok")]).0.is_ok());
    assert!(start.elapsed() >= Duration::from_secs(1));
}

#[test]
fn failures_that_will_last_end_at_once_with_a_hint() {
    let limited = || Response::error(429, "rate_limit_exceeded", "slow");
    for (response, says) in [
        (
            Response::error(401, "invalid_api_key", &format!("Bad key {KEY}")),
            "refused the key: Bad key [key]",
        ),
        (Response::error(429, "insufficient_quota", "No money"), "has no credit left: No money"),
        (Response::raw(400, r#"[{"error":{"message":"API key not valid"}}]"#), "refused the key"),
        (Response::raw(200, r#"{"error":{"code":402,"message":"Pay"}}"#), "has no credit left"),
        (Response::error(404, "model_not_found", "No\n\x1b[2Jmodel"), "answered 404: No [2Jmodel"),
        (limited().header("retry-after", "3600"), "answered 429"),
        (limited().header("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT"), "answered 429"),
        (limited().header("x-should-retry", "false"), "answered 429"),
        (Response::raw(307, "").header("location", "/elsewhere"), "answered 307"),
        (Response::raw(200, "<html>"), "not JSON"),
        (Response::raw(200, r#"{"choices":[]}"#), "has no message"),
        (Response::says(&"x".repeat(5 << 20)), "over 4 MiB"),
    ] {
        let (reply, requests) = play([response]);
        let error = reply.unwrap_err();
        assert!(error.to_string().contains(says), "{error}");
        assert!(error.hint().is_some(), "{error}");
        assert_eq!(requests.len(), 1, "{error}");
    }
}

#[test]
fn each_servers_overflow_is_recognised() {
    for response in [
        Response::error(400, "context_length_exceeded", "Too many tokens"),
        Response::raw(400, r#"{"error":{"type":"exceed_context_size_error","message":"big"}}"#),
        Response::error(429, "rate_limit_exceeded", "Request too large for m"),
        Response::raw(413, "<html>"),
    ] {
        assert!(matches!(play([response]).0, Err(ModelError::ContextOverflow { .. })));
    }
}

#[test]
fn the_name_of_the_limit_is_learnt_and_kept() {
    let refusal = Response::error(400, "unsupported_parameter", "'max_tokens' is not supported");
    let server = ModelServer::start([refusal, Response::says("ok")]);
    let mut client = client(&server);
    for _ in 0..2 {
        ask(&mut client, Duration::from_secs(600)).unwrap();
    }
    let uses =
        |field| server.requests().iter().map(|r| r.body.get(field).is_some()).collect::<Vec<_>>();
    assert_eq!(uses("max_tokens"), [true, false, false]);
    assert_eq!(uses("max_completion_tokens"), [false, true, true]);
}

#[test]
fn a_limit_that_is_too_large_is_left_out() {
    let refusal = Response::error(400, "", "'max_tokens' or 'max_completion_tokens' is too large");
    let (reply, requests) = play([refusal.clone(), refusal, Response::says("ok")]);
    assert!(reply.is_ok());
    assert_eq!(requests[2].body.as_object().unwrap().len(), 2);
}

#[test]
fn a_silent_server_is_left_at_the_deadline() {
    let server = ModelServer::start([Response::Silence]);
    for time in [Duration::from_millis(200), Duration::ZERO] {
        assert!(matches!(ask(&mut client(&server), time), Err(ModelError::Timeout { .. })));
    }
}

#[test]
fn bad_settings_name_the_cause() {
    let openai = |key: &str, value: &str| json!({ "provider": "openai", "name": "m", key: value });
    let local = json!({ "provider": "local", "backend": "llama.cpp", "model_path": "c.gguf" });
    for (settings, says) in [
        (local, "not supported in this version; start `llama-server -m c.gguf"),
        (json!({ "provider": "openai" }), "has no `name`"),
        (openai("name", "m"), "OPENAI_API_KEY is not set; set OPENAI_API_KEY"),
        (openai("api_key_env", "OTHER_KEY"), "OTHER_KEY is not set"),
        (openai("api_key_env", "sk-pasted"), "does not name a variable"),
        (openai("base_url", "localhost:8080"), "does not start with http"),
        (openai("base_url", "http://me:sk-pasted@localhost"), "may not hold a user"),
        (openai("model_path", "c.gguf"), "not settings of `provider: openai`"),
    ] {
        let error = Client::with_env(&config(settings), |_| None).err().unwrap();
        let shown = format!("{error}; {}", error.hint().unwrap());
        assert!(shown.contains(says) && !shown.contains("sk-pasted"), "{shown}");
    }
    assert!(serde_json::from_value::<ModelConfig>(openai("api_key", "k")).is_err());
}
