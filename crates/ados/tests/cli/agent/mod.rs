//! The two ways of asking a model, its roles and limits, and going on after an interruption.

mod asking;
mod resuming;
mod tool_loop;

use ados_testkit::model_server::{ModelServer, Response};
use serde_json::{Value, json};

use crate::sandbox::{Ran, Sandbox};

const PRICES: &str = "def total(prices):\n    return max(prices)\n";
const CHECK: &str = "from prices import total\n\nassert total([1, 2]) == 3\n";
const COMMAND: [&str; 3] = ["--", "python3", "check.py"];

/// `SERVER` in the config stands for the scripted server's part of a model's block.
fn project(config: &str, server: ModelServer) -> (Sandbox, ModelServer) {
    let sandbox = Sandbox::new();
    sandbox.write("prices.py", PRICES);
    sandbox.write("check.py", CHECK);
    let block = format!("provider: openai, base_url: '{}'", server.base_url());
    sandbox.configure(&config.replace("SERVER", &block));
    (sandbox, server)
}

fn looping(script: impl IntoIterator<Item = Response>) -> (Sandbox, ModelServer) {
    project("model: {SERVER, name: m}", ModelServer::start(script))
}

fn fix(sandbox: &Sandbox, options: &[&str]) -> Ran {
    sandbox.ados(&[&["fix", "--json"], options, &COMMAND].concat())
}

fn edit(path: &str, old: &str, new: &str) -> (&'static str, Value) {
    ("edit", json!({"path": path, "old": old, "new": new}))
}

fn to(function: &str) -> Response {
    Response::calls_all(&[edit("prices.py", "max(", &format!("{function}("))])
}

fn rewrite(function: &str) -> Response {
    Response::says(&format!("```python\n{}```", PRICES.replace("max", function)))
}

fn last_message(server: &ModelServer, request: usize) -> String {
    server.requests()[request].body["messages"].as_array().unwrap().last().unwrap().to_string()
}

fn models_asked(server: &ModelServer) -> Vec<String> {
    server.requests().iter().map(|sent| sent.body["model"].as_str().unwrap().into()).collect()
}
