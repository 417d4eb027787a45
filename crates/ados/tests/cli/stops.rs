//! `debug`, `listen` and `value` by themselves. With a real program they are tested in python/tests.

use crate::sandbox::Sandbox;

#[test]
fn a_session_with_no_stop_says_what_to_do() {
    let sandbox = Sandbox::new();
    let id = sandbox.detach("sleep 60");
    let refused = sandbox.ados(&["debug", "vars", &id]);
    refused.refused(2, "has no open stop");
    assert!(refused.stderr.contains(&format!("ados wait {id}")));
    sandbox.ados(&["debug", "continue", &id, "--stop", "abc"]).refused(2, "stop abc is not open");
    sandbox.ados(&["listen", "--show", &id]).refused(2, "is not listening");
}

#[test]
fn an_answer_is_exactly_one_thing() {
    let sandbox = Sandbox::new();
    for answer in [&[][..], &["--result", "1", "--exec", "pass"]] {
        let ran = sandbox.ados(&[&["debug", "answer", "last"], answer].concat());
        assert!(ran.status == 2 && ran.stderr.contains("--exec"), "{ran:#?}");
    }
}

#[test]
fn a_listener_never_replaces_a_file_or_a_live_socket() {
    let sandbox = Sandbox::new();
    sandbox.write("notes", "mine");
    sandbox.ados(&["listen", "--socket", "notes"]).refused(2, "in use");
    assert_eq!(sandbox.read("notes"), "mine");
    sandbox.ados(&["listen", "--socket", "live"]).success();
    sandbox.ados(&["listen", "--socket", "live"]).refused(2, "in use");
}

#[test]
fn a_value_is_kept_until_it_is_removed_and_bad_json_changes_nothing() {
    let sandbox = Sandbox::new();
    // Values belong to the user, not to the sandbox.
    let name = &sandbox.project().display().to_string();
    sandbox.ados(&["value", "set", name, "--data", "[1, 2]", "--ttl", "10m"]).success();
    sandbox.ados(&["value", "set", name, "--data", "[1,"]).refused(2, "not JSON");
    assert_eq!(sandbox.json(&["value", "get", name])["value"], serde_json::json!([1, 2]));
    sandbox.ados(&["value", "rm", name]).success();
    sandbox.ados(&["value", "get", name]).refused(1, "there is no value");
}
