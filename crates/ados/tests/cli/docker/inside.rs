//! `--in docker:IMAGE`.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{containers, docker, eventually};
use crate::sandbox::{ADOS, Ran, Sandbox, assert_has, send_signal};

pub(super) const IN: &str = "--in=docker:ados-test-busybox";

fn start(sandbox: &Sandbox) -> (String, Value) {
    let started = sandbox.ados(&["run", IN, "--detach", "-c", "echo ready; sleep 600"]).success();
    let id = started.stdout.trim().to_owned();
    let session = sandbox.wait(&id, &["--for", "ready"]);
    (id, session)
}

#[test]
fn a_command_sees_the_project_and_nothing_else() {
    let sandbox = with_docker!();
    sandbox.write("odd, \"name\"/.git/config", "");
    let look =
        "cat; echo ${ADOS_HOME-none}; ls ..; touch made; touch .git/hook 2> /dev/null || exit 42";
    let ran = sandbox.ados_with_input(&["-C", "odd, \"name\"", "run", IN, "-c", look], b"piped\n");
    assert_eq!((ran.status, &*ran.stdout), (42, "piped\nnone\nodd, \"name\"\n"), "{ran:#?}");
    assert!(sandbox.project().join("odd, \"name\"/made").exists());
    assert_eq!(sandbox.ados(&["run", IN, "--", "nosuch"]).status, 127);
    assert_eq!(containers(&sandbox), "");
    let unprefixed = sandbox.ados(&["run", "--in", "ados-test-busybox", "--", "true"]);
    assert!(unprefixed.stderr.contains("give docker:IMAGE"), "{unprefixed:#?}");
}

#[test]
fn files_belong_to_whoever_ran_it() {
    let sandbox = with_docker!();
    let mut run = sandbox.command(ADOS);
    let mut user = rustix::process::getuid().as_raw();
    if user == 0 {
        user = 12345;
        let copy = sandbox.outside("ados");
        fs::hard_link(ADOS, &copy).or_else(|_| fs::copy(ADOS, &copy).map(drop)).unwrap();
        fs::set_permissions(sandbox.outside(""), fs::Permissions::from_mode(0o755)).unwrap();
        for folder in [sandbox.project(), sandbox.home()] {
            std::os::unix::fs::chown(folder, Some(user), None).unwrap();
        }
        run = sandbox.command(copy.to_str().unwrap());
        run.uid(user).gid(fs::metadata("/var/run/docker.sock").unwrap().gid());
    }
    Ran::of(run.args(["run", IN, "--", "touch", "made"])).success();
    assert_eq!(fs::metadata(sandbox.project().join("made")).unwrap().uid(), user);
}

#[test]
fn pause_resume_and_kill_reach_the_container() {
    let sandbox = with_docker!();
    let (id, session) = start(&sandbox);
    assert_eq!(session["image"], "ados-test-busybox");
    for (action, state) in
        [("pause", "paused\n"), ("resume", "running\n"), ("pause", "paused\n"), ("kill", "")]
    {
        sandbox.ados(&[action, &id]).success();
        assert_eq!(containers(&sandbox), state, "after {action}");
    }
    assert_has(&sandbox.json(&["show", &id]), json!({"reason": "killed", "survivors": []}));
}

#[test]
fn a_killed_keeper_s_container_is_removed_and_no_other() {
    let (sandbox, other) = (with_docker!(), with_docker!());
    start(&other);
    let (_, session) = start(&sandbox);
    send_signal(&session["owner_pid"], Signal::KILL);
    eventually(|| containers(&sandbox).is_empty());
    assert_eq!(containers(&other), "running\n");
}

#[test]
fn gc_removes_what_outlived_its_guard_too() {
    let sandbox = with_docker!();
    let mount = format!("--volume={0}:{0}", sandbox.project().display());
    let users = docker(&sandbox, &["create", &mount, "ados-test-busybox", "true"]).success().stdout;
    let (_, session) = start(&sandbox);
    sandbox.ados(&["gc"]).success();
    assert_eq!(containers(&sandbox), "running\ncreated\n");

    let keeper = &session["owner_pid"];
    let guard = Ran::of(sandbox.command("pgrep").args(["-P", &keeper.to_string(), "ados-guard"]));
    send_signal(&guard.success().json(), Signal::KILL);
    send_signal(keeper, Signal::KILL);
    sandbox.wait("last", &[]);
    sandbox.ados(&["gc"]).success();
    let left = containers(&sandbox);
    docker(&sandbox, &["rm", users.trim()]);
    assert_eq!(left, "created\n");
}

#[test]
fn a_repair_and_its_verify_stay_in_the_container() {
    let sandbox = with_docker!();
    sandbox.write("job.sh", "#!/bin/sh\ntest ! -e /usr/bin\n");
    let id =
        sandbox.ados(&["fix", IN, "--yes", "--detach", "--", "sh", "-c", "./job.sh"]).success();
    sandbox.wait(id.stdout.trim(), &[]);
    assert_eq!(sandbox.json(&["show", id.stdout.trim()])["verdict"], "fixed");

    sandbox.write("word", "no\n");
    sandbox.ados(&["run", IN, "--checkpoint", "-c", "grep yes word && test ! -e /usr"]);
    sandbox.write("word", "yes\n");
    assert_eq!(sandbox.json(&["verify", "last"])["verdict"], "fixed");
    assert_eq!(containers(&sandbox), "");
}
