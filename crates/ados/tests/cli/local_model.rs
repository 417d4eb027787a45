//! `provider: local` from the command line, with the real `llama-server`.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use ados_testkit::{require, small_model};

use crate::sandbox::{ADOS, Ran, Sandbox};

/// The model's path is relative to the config, which is not in the current folder.
fn project(more_settings: &str) -> Option<Sandbox> {
    let (model, sandbox) = (small_model()?, Sandbox::new());
    symlink(model, sandbox.home().join("coder.gguf")).unwrap();
    sandbox.configure(&format!(
        "limits:\n  model_calls: 1\nmodel:\n  provider: local\n  backend: llama.cpp\n  \
         model_path: ./coder.gguf\n  threads: 1\n  max_output_tokens: 16\n{more_settings}"
    ));
    Some(sandbox)
}

#[test]
fn a_repair_loads_the_model_only_when_no_rule_will_do() {
    require!("python3", "git");
    let Some(sandbox) = project("") else { return };
    let fix = |body: &str| {
        sandbox.write(
            "check.py",
            format!("def double(n):\n    return {body}\n\n\nassert double(4) == 8\n"),
        );
        sandbox.ados(&["fix", "--json", "--yes", "--", "python3", "check.py"])
    };
    assert!(!fix("int(math.sqrt(n)) * 4").success().stderr.contains("loading"));
    let ran = fix("n + 2");
    assert!(ran.stderr.contains("loading coder.gguf"), "{ran:#?}");
    let usage = &ran.json()["usage"];
    assert!(usage["input_tokens"].as_u64() > Some(20) && usage["cost"] == 0.0, "{ran:#?}");
}

#[test]
fn the_server_goes_when_ados_is_killed_even_under_nohup_and_behind_a_script() {
    require!("nohup", "mkfifo");
    let Some(sandbox) = project("  server_path: ./wrapper\n") else { return };
    // The server holds the pipe open for as long as it lives. Its port is kept from ados.
    let (wrapper, pipe) = (sandbox.home().join("wrapper"), sandbox.outside("pipe"));
    sandbox
        .write(&wrapper, format!("#!/bin/sh\nllama-server \"$@\" 2> '{}'\nexit\n", pipe.display()));
    Ran::of(sandbox.command("chmod").arg("+x").arg(wrapper)).success();
    Ran::of(sandbox.command("mkfifo").arg(&pipe)).success();
    let mut ados = sandbox.command("nohup");
    ados.args([ADOS, "models", "test"]).stdout(Stdio::null()).stderr(Stdio::null());
    let mut ados = ados.spawn().unwrap();

    let (sender, lines) = mpsc::channel();
    thread::spawn(move || {
        let log = BufReader::new(File::open(pipe).unwrap());
        log.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    let next = || lines.recv_timeout(Duration::from_secs(60));
    while !next().unwrap().contains("listening on") {}
    ados.kill().unwrap();
    ados.wait().unwrap();
    let end = std::iter::repeat_with(next).find_map(Result::err);
    assert_eq!(end, Some(mpsc::RecvTimeoutError::Disconnected));
}
