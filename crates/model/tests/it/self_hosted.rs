//! What llama.cpp, vLLM and Ollama say of themselves, and what they keep quiet about.

use ados_model::{Abilities, Client, Message, ModelError, Reply, Request};
use ados_testkit::model_server::{ModelServer, Response};
use serde_json::json;

use crate::support::*;

fn focused(client: &mut Client) -> Reply {
    let request = Request {
        messages: &hi(),
        prefill: Some("```\ndef f():"),
        stop: &["\n```"],
        max_output: Some(300),
        temperature: Some(0.5),
        ..Request::default()
    };
    client.complete(&request, deadline()).unwrap()
}

fn ask_at_length(client: &mut Client, tokens: usize) -> Result<Reply, ModelError> {
    let messages = [Message::User("abc ".repeat(tokens))];
    client.complete(&Request { messages: &messages, ..Request::default() }, deadline())
}

#[test]
fn a_prefill_starts_the_reply_whether_or_not_the_server_repeats_it() {
    let llama = ModelServer::start([Response::says("```\ndef f():\n    pass\n```\nmore")])
        .like_llama_cpp(4096, true);
    let models = Response::json(json!({ "data": [{ "id": "m", "max_model_len": 4096 }] }));
    let vllm = ModelServer::start([Response::says("\n    pass")]).with_page("/v1/models", models);
    for (server, provider) in [(&llama, "openai"), (&vllm, "vllm")] {
        let mut client = client_with(server, json!({ "provider": provider }));
        let abilities = Abilities { tools: true, prefill: true, context: Some(4096) };
        assert_eq!(client.abilities(deadline()).unwrap(), abilities);
        assert_eq!(focused(&mut client).text, "```\ndef f():\n    pass");
        let sent = &server.requests()[0].body;
        assert_eq!(sent["messages"][1], json!({ "role": "assistant", "content": "```\ndef f():" }));
        assert_eq!([&sent["max_tokens"], &sent["temperature"]], [300.0, 0.5]);
        assert_eq!(sent["continue_final_message"] == true, provider == "vllm");
    }
}

#[test]
fn a_prefill_is_dropped_where_it_is_unknown_or_refused() {
    let refusal = Response::error(
        400,
        "",
        "Assistant response prefill is incompatible with enable_thinking.",
    );
    for server in [
        ModelServer::start([Response::says("whole")]),
        ModelServer::start([refusal, Response::says("whole")]).like_llama_cpp(4096, true),
    ] {
        assert_eq!(focused(&mut client(&server)).text, "whole");
        assert_eq!(server.requests().last().unwrap().prompt(), "hi");
    }
}

#[test]
fn a_model_that_spends_a_tight_limit_on_reasoning_is_given_room() {
    let server =
        ModelServer::start([Response::completion("<think>so", "length"), Response::says("ok")]);
    let reply = focused(&mut client(&server));
    assert_eq!((reply.text.as_str(), reply.usage.unwrap().output_tokens), ("ok", 40));
    let second = &server.requests()[1].body;
    assert_eq!((&second["max_tokens"], second.get("stop")), (&json!(8192), None));
}

#[test]
fn ollama_is_never_sent_more_than_it_would_read() {
    let running = json!({ "models": [{ "name": "m:latest", "context_length": 4096 }] });
    let server = ModelServer::start([Response::says("ok")])
        .with_page("/api/show", Response::json(json!({ "capabilities": ["completion"] })))
        .with_page("/api/generate", Response::json(json!({ "done_reason": "load" })))
        .with_page("/api/ps", Response::json(running));
    let mut client = client_with(&server, json!({ "provider": "ollama" }));
    let abilities = Abilities { tools: false, prefill: false, context: Some(4096) };
    assert_eq!(client.abilities(deadline()).unwrap(), abilities);
    assert!(matches!(ask_at_length(&mut client, 5000), Err(ModelError::ContextOverflow { .. })));
    assert!(server.requests().is_empty());
    assert_eq!(ask(&mut client).unwrap().usage.unwrap().cost.map(f64::from), Some(0.0));
}

#[test]
fn a_prompt_that_was_cut_in_silence_is_an_overflow_with_a_warning() {
    let usage = json!({ "prompt_tokens": 2048, "completion_tokens": 5 });
    let body = json!({ "choices": [{ "message": { "content": "a guess" } }], "usage": usage });
    let (server, (host, told)) = (ModelServer::start([Response::json(body)]), listening_host());
    let mut client = Client::new(&config_for(&server, json!({})), &host).unwrap();
    assert!(matches!(ask_at_length(&mut client, 10_000), Err(ModelError::ContextOverflow { .. })));
    assert!(told.lock().unwrap()[0].contains("read only 2048"));
    assert_eq!(client.abilities(deadline()).unwrap().context, Some(2048));
    assert!(ask_at_length(&mut client, 1500).is_ok());
}
