//! What a model can do with images and containers.

use ados_testkit::model_server::{ModelServer, Response};
use serde_json::{Value, json};

use super::inside::IN;
use super::{build_with, containers, docker, eventually};
use crate::sandbox::Sandbox;

fn scripted(sandbox: &Sandbox, calls: Vec<(&'static str, Value)>) -> ModelServer {
    let server = ModelServer::start(calls.into_iter().map(|call| Response::calls_all(&[call])));
    let url = server.base_url();
    sandbox.configure(&format!("model: {{provider: openai, base_url: '{url}', name: m}}"));
    server
}

/// The last message of a request.
fn told(server: &ModelServer, request: usize) -> String {
    server.requests()[request].body["messages"].as_array().unwrap().last().unwrap().to_string()
}

#[test]
fn a_model_looks_into_the_image_and_mends_the_dockerfile() {
    let sandbox = with_docker!();
    let text =
        "FROM ados-test-busybox\nRUN mkdir /data && echo 1 > /data/v2\nRUN cat /srv/version\n";
    sandbox.write("Dockerfile", text);
    let edit = json!({"path": "Dockerfile", "old": "/srv/version", "new": "/data/v2"});
    let look = json!({"command": "ls /data /sys/class/net"});
    let server = scripted(&sandbox, vec![("in_image", look), ("edit", edit)]);
    assert_eq!(sandbox.json(&["fix", "--yes", "-c", &build_with("1")])["verdict"], "fixed");
    assert!(told(&server, 0).contains("RUN mkdir /data"), "{}", told(&server, 0));
    let seen = told(&server, 1);
    assert!(seen.contains("v2") && seen.contains("lo") && !seen.contains("eth0"), "{seen}");
}

#[test]
fn a_model_learns_why_containers_are_not_up() {
    let sandbox = with_docker!();
    let start = |options: &[&str], text: &str| {
        let words =
            [&["run", "-d", "--network=none"], options, &["ados-test-busybox", "sh", "-c", text]];
        docker(&sandbox, &words.concat()).success().stdout.trim().to_owned()
    };
    let all = [
        start(&["--env=WORD=hunter2"], "echo no config >&2; exit 3"),
        start(&["--memory=8m", "--memory-swap=8m"], "exec tail /dev/zero"),
        start(
            &["--health-cmd=cat /ready", "--health-interval=300ms", "--health-retries=1"],
            "sleep 600",
        ),
    ];
    docker(&sandbox, &["wait", &all[0], &all[1]]).success();
    eventually(|| docker(&sandbox, &["inspect", &all[2]]).stdout.contains("unhealthy"));
    let mut calls: Vec<_> = all.iter().map(|id| ("containers", json!({"name": id}))).collect();
    calls.extend([("containers", json!({})), ("give_up", json!({"reason": "seen enough"}))]);
    let server = scripted(&sandbox, calls);
    sandbox.ados(&["fix", "--", "docker", "exec", &all[0], "true"]);
    docker(&sandbox, &["rm", "--force", &all[0], &all[1], &all[2]]).success();

    let expected = [
        "exit status 3",
        "no config",
        "out of memory, with a limit of 8 MiB",
        "unhealthy;",
        "Exited (3)",
    ];
    for (request, text) in [1, 1, 2, 3, 4].into_iter().zip(expected) {
        assert!(told(&server, request).contains(text), "{text}: {}", told(&server, request));
    }
    assert!(!told(&server, 1).contains("hunter2"));
    assert!(!server.requests()[0].body["tools"].to_string().contains("in_image"));
}

#[test]
fn all_of_a_model_s_commands_run_in_the_container() {
    let sandbox = with_docker!();
    let run = |command: &str| ("run", json!({"command": command}));
    let server = scripted(&sandbox, vec![run("ls /bin/busybox /usr"), run("ls / > listing")]);
    let repair = sandbox.json(&["fix", IN, "--yes", "-c", "test -e listing # no docker here"]);
    assert_eq!(repair["verdict"], "fixed", "{repair:#}");
    assert!(told(&server, 1).contains("/usr: No such file"), "{}", told(&server, 1));
    assert!(sandbox.read("listing").contains("bin") && !sandbox.read("listing").contains("usr"));
    assert!(!server.requests()[0].body["tools"].to_string().contains("containers"));
    assert_eq!(containers(&sandbox), "");
}
