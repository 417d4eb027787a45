//! The two ways of asking a model, its roles and limits, and going on after an interruption.

use std::process::Stdio;

use ados_testkit::model_server::{ModelServer, Response};
use ados_testkit::require;
use serde_json::{Value, json};

use crate::repairs::outcomes;
use crate::sandbox::{ADOS, Ran, Sandbox, assert_has, without_terminal};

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

#[test]
fn a_model_looks_around_hears_each_outcome_and_mends_it() {
    require!("python3", "git");
    let (sandbox, server) = looping([
        Response::calls_all(&[
            ("search", json!({"pattern": "Totals"})),
            ("read", json!({"path": "NOTES"})),
        ]),
        Response::calls_all(&[edit("prices.py", "not there", "x")]),
        to("missing"),
        to("sum"),
    ]);
    sandbox.write("NOTES", "Totals are sums.\n");
    let ran = fix(&sandbox, &["--yes"]).success();
    assert_eq!(outcomes(&ran.json()), ["rejected", "worse", "fixed"]);
    assert_eq!(sandbox.read("prices.py"), PRICES.replace("max", "sum"));
    assert_has(&ran.json()["calls"][3], json!({"model": "m", "role": "coder", "asking": "tools"}));
    assert!(ran.stderr.contains("it calls read NOTES") && ran.stderr.contains("100 tokens in"));

    assert!(last_message(&server, 1).contains("Totals are sums"));
    assert!(last_message(&server, 2).contains("is not in it"));
    let outcome = last_message(&server, 3);
    assert!(outcome.contains("worse") && outcome.contains("NameError"), "{outcome}");
}

#[test]
fn edits_sent_together_are_one_attempt_and_progress_brings_the_next_failure() {
    require!("python3", "git");
    let (sandbox, server) = looping([
        Response::calls_all(&[
            edit("adding.py", "", "add = sum\n"),
            edit(
                "prices.py",
                PRICES,
                "from adding import add\n\ndef total(prices):\n    return add(prices)\n",
            ),
        ]),
        Response::calls_all(&[edit("tax.py", "= 0", "= 2")]),
    ]);
    sandbox.write("tax.py", "RATE = 0\n");
    sandbox.write("check.py", format!("{CHECK}import tax\nprint(1 / tax.RATE)\n"));
    let report = fix(&sandbox, &["--yes"]).success().json();
    assert_eq!(outcomes(&report), ["progress", "fixed"]);
    assert_eq!(report["attempts"][0]["files"], json!(["adding.py", "prices.py"]));
    assert!(server.requests()[1].prompt().contains("ZeroDivisionError"));
}

#[test]
fn broken_calls_and_placeholders_change_nothing_and_circles_end() {
    require!("python3", "git");
    let broken = json!({"tool_calls": [{"id": "1", "function": {"name": "edit", "arguments": "{\"path\": \"pri"}}]});
    let (sandbox, server) = project(
        "model: {SERVER, name: m, asking: tools}",
        ModelServer::start([
            Response::message(broken, "tool_calls"),
            Response::calls_all(&[edit(
                "prices.py",
                "return max(prices)",
                "# ... rest of the code\n    return 3",
            )]),
            Response::calls("read", json!({"path": "prices.py"})),
        ]),
    );
    let report = fix(&sandbox, &["--yes"]).json();
    assert_has(&report, json!({"verdict": "not_fixed", "attempts": [], "model_calls": 5}));
    assert!(report["remarks"].to_string().contains("keeps repeating itself"), "{report}");
    assert!(last_message(&server, 2).contains("placeholder"));
}

#[test]
fn a_command_waits_for_approval_and_what_it_writes_is_undone_with_the_repair() {
    require!("python3", "git");
    let (sandbox, server) = looping([
        Response::calls("run", json!({"command": "python3 -c 'print(6 * 7)'", "look_only": true})),
        Response::calls("run", json!({"command": "sed -i s/max/sum/ prices.py"})),
    ]);
    let paused = fix(&sandbox, &[]);
    assert_eq!((paused.status, &paused.json()["reason"]), (3, &json!("approval")));
    let paused = sandbox.ados(&["approve", "last", "--json"]);
    assert_eq!((paused.status, sandbox.read("prices.py").as_str()), (3, PRICES));
    assert!(last_message(&server, 1).contains("42"));
    assert_eq!(paused.json()["attempts"][0]["run"], Value::Null);

    let report = sandbox.ados(&["approve", "last", "--json"]).success().json();
    assert_has(&report, json!({"verdict": "fixed", "model_calls": 2}));
    sandbox.ados(&["undo", "last"]).success();
    assert_eq!(sandbox.read("prices.py"), PRICES);
}

#[test]
fn the_model_hears_that_its_edit_was_declined() {
    require!("python3", "git");
    let (sandbox, server) =
        looping([to("sum"), Response::calls("give_up", json!({"reason": "Told no."}))]);
    assert_eq!(fix(&sandbox, &[]).status, 3);
    let report = sandbox.ados(&["reject", "last", "--json"]).json();
    assert!(last_message(&server, 1).contains("the user declined it"));
    assert_eq!(report["remarks"], json!(["the model gave up: Told no"]));
}

#[test]
fn a_killed_repair_goes_on_without_paying_for_a_call_twice() {
    require!("python3", "git");
    // The first run of the right edit kills the worker, when both replies are stored.
    let script = "if grep -q sum prices.py && mkdir ../killed 2> /dev/null; then kill -9 $(cat ../worker); sleep 60; fi; python3 check.py";
    for (asking, replies) in
        [("tools", [to("min"), to("sum")]), ("focused", [rewrite("min"), rewrite("sum")])]
    {
        let config = format!("model: {{SERVER, name: m, asking: {asking}}}");
        let (sandbox, server) = project(&config, ModelServer::start(replies));
        let mut worker = sandbox.command("sh");
        worker.args([
            "-c",
            "echo $$ > ../worker; exec \"$@\"",
            "sh",
            ADOS,
            "fix",
            "--yes",
            "-c",
            script,
        ]);
        let worker = without_terminal(worker.stdout(Stdio::null()).stderr(Stdio::null())).status();
        assert_eq!(worker.unwrap().code(), None);

        let report = sandbox.ados(&["fix", "--yes", "--json", "last"]).success().json();
        assert_has(&report, json!({"verdict": "fixed", "model_calls": 2}));
        assert_eq!(server.requests().len(), 2);
    }
}

#[test]
fn a_repair_killed_with_a_call_unanswered_acts_on_the_stored_reply() {
    require!("python3", "git");
    let reading = Response::calls_all(&[
        ("read", json!({"path": "check.py"})),
        ("run", json!({"command": "cat gate"})),
    ]);
    let (sandbox, server) = looping([reading, to("sum")]);
    Ran::of(sandbox.command("mkfifo").arg("gate")).success();
    let mut worker = sandbox.command(ADOS);
    worker.args(["fix", "--yes"]).args(COMMAND).stdout(Stdio::null()).stderr(Stdio::null());
    let mut worker = without_terminal(&mut worker).spawn().unwrap();
    let gate = std::fs::File::options().write(true).open(sandbox.project().join("gate")).unwrap();
    worker.kill().unwrap();
    worker.wait().unwrap();
    drop(gate);
    std::fs::remove_file(sandbox.project().join("gate")).unwrap();
    sandbox.write("gate", "open now\n");
    sandbox.write("check.py", format!("{CHECK}# newer\n"));

    sandbox.ados(&["fix", "--yes", "last"]).success();
    let requests = server.requests();
    let sent = requests[1].prompt();
    assert!(requests.len() == 2 && sent.contains("open now") && !sent.contains("newer"), "{sent}");
}

#[test]
fn a_server_without_tools_is_asked_for_one_suspect_after_another() {
    require!("python3", "git");
    let rounded = "def rounded(price):\n    return round(price)\n";
    let replies = [
        format!(" nothing.\n```python\n{rounded}```"),
        format!(" it takes the largest.\n```python\n{}", PRICES.replace("max", "sum")),
    ];
    let server = ModelServer::start(replies.map(|reply| Response::says(&reply)));
    let (sandbox, server) = project("model: {SERVER, name: m}", server.like_llama_cpp(4096, false));
    sandbox.write("prices.py", format!("{PRICES}\n\n{rounded}"));
    sandbox.write(
        "check.py",
        "from prices import *\n\nboth = total([1, 2])\nassert rounded(both) == 3\n",
    );
    let report = fix(&sandbox, &["--yes"]).success().json();
    assert_eq!(report["attempts"][0]["summary"], "The bug is that it takes the largest");

    let requests = server.requests();
    let (first, second) = (requests[0].prompt(), requests[1].prompt());
    assert!(first.contains(rounded) && !first.contains(PRICES) && second.contains(PRICES));
    assert!(requests[0].tool_names().is_empty() && first.contains("both = 2"), "{first}");
}

#[test]
fn live_values_can_be_kept_from_the_model() {
    require!("python3", "git");
    for (config, is_sent) in [("", true), ("live_values: false", false)] {
        let config = format!("model: {{SERVER, name: m}}\n{config}");
        let (sandbox, server) = project(&config, ModelServer::start([to("sum")]));
        sandbox.write("check.py", format!("customer = 'ab' * 3\n{CHECK}"));
        fix(&sandbox, &["--yes"]).success();
        assert_eq!(server.requests()[0].prompt().contains("ababab"), is_sent);
    }
}

#[test]
fn the_command_is_held_for_the_model_and_its_code_waits_for_approval() {
    require!("python3", "git");
    let code = "open('junk', 'w').close()\nlen(rows) * 111";
    let (sandbox, server) = looping([
        Response::calls("inspect", json!({"name": "rows[7]"})),
        Response::calls("try", json!({"code": code})),
        to("sum"),
    ]);
    sandbox.write("check.py", format!("rows = [[n * 1001] for n in range(9)]\n{CHECK}"));
    let paused = fix(&sandbox, &[]);
    assert_eq!((paused.status, &paused.json()["attempts"][0]["trial"]), (3, &json!(code)));
    assert!(last_message(&server, 1).contains("7007"));

    let report = sandbox.ados(&["fix", "--yes", "--json", "last"]).success().json();
    assert_eq!(outcomes(&report), ["no_change", "fixed"]);
    assert!(last_message(&server, 2).contains("999"));
    assert!(!sandbox.project().join("junk").exists());
}

#[test]
fn the_planner_briefs_the_coders_and_the_strong_one_takes_over() {
    require!("python3", "git");
    let config = "models:\n  thinker: {SERVER, name: thinker}\n  cheap: {SERVER, name: cheap, asking: focused}\n  strong: {SERVER, name: strong}\nroles: {planner: thinker, coder: [cheap, strong]}";
    let plan = Response::says("total should add the prices up.");
    let script = [plan, rewrite("min"), rewrite("len"), to("sum")];
    let (sandbox, server) = project(config, ModelServer::start(script));
    let report = fix(&sandbox, &["--yes"]).success().json();
    assert_eq!(models_asked(&server), ["thinker", "cheap", "cheap", "strong"]);
    assert_eq!(report["calls"][0]["role"], "planner");
    let requests = server.requests();
    assert!(requests[1..].iter().all(|sent| sent.prompt().contains("add the prices up")));
    assert!(requests[3].prompt().contains("+    return len(prices)"));
}

#[test]
fn a_cheap_model_in_a_tool_loop_gives_way_too() {
    require!("python3", "git");
    let config = "models:\n  cheap: {SERVER, name: cheap}\n  strong: {SERVER, name: strong}\nroles: {coder: [cheap, strong]}\nlimits: {escalate_after: 1}";
    let look = Response::calls("read", json!({"path": "check.py"}));
    let (sandbox, server) = project(config, ModelServer::start([look, to("min"), to("sum")]));
    fix(&sandbox, &["--yes"]).success();
    assert_eq!(models_asked(&server), ["cheap", "cheap", "strong"]);
}

#[test]
fn the_limits_on_cost_and_steps_stop_the_asking() {
    require!("python3", "git");
    let searches = || (0..9).map(|n| Response::calls("search", json!({"pattern": n.to_string()})));
    // Each call uses 100 tokens in and 20 out, so it costs 12 cents.
    let model = "model: {SERVER, name: m, asking: tools, price: {input: 1000, output: 1000}}";
    for (limit, calls, why) in
        [("cost: 0.3", 3, "limit on cost ($0.30)"), ("model_steps: 2", 2, "limit on steps (2)")]
    {
        let (sandbox, server) =
            project(&format!("{model}\nlimits: {{{limit}}}"), ModelServer::start(searches()));
        let report = fix(&sandbox, &["--yes"]).json();
        assert_eq!(
            (server.requests().len(), &report["calls"][0]["usage"]["cost"]),
            (calls, &json!(0.12))
        );
        assert!(report.to_string().contains(why), "{report}");
        assert!(sandbox.ados(&["show", "last"]).stdout.contains(&format!("m: {calls} calls")));
    }
}

#[test]
fn an_edit_of_a_line_with_a_secret_leaves_the_secret() {
    require!("python3", "git");
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let source = format!("def total(prices):\r\n    return max(prices) + 0 * len('{token}')\r\n");
    let shown = source.replace(&token, "[redacted]").replace('\r', "");
    let mended = shown.replace("max", "sum");
    for reply in [
        Response::calls_all(&[edit("prices.py", &shown, &mended)]),
        Response::says(&format!("```\n{mended}```")),
    ] {
        let (sandbox, server) = looping([reply]);
        sandbox.write("prices.py", &source);
        fix(&sandbox, &["--yes"]).success();
        assert_eq!(sandbox.read("prices.py"), source.replace("max", "sum"));
        assert!(!server.requests()[0].body.to_string().contains(&token));
    }
}
