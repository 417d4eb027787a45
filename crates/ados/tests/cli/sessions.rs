//! A session's life, from its start to its removal.

use crate::sandbox::Sandbox;

#[test]
fn a_run_has_a_terminal_and_keeps_its_status_and_output() {
    let sandbox = Sandbox::new();
    sandbox.write("check", "test -t 1 && echo on a terminal; exit 7");
    let ran = sandbox.ados(&["run", "--name", "check", "--", "sh", "check"]);
    assert_eq!((ran.status, &*ran.stdout, &*ran.stderr), (7, "on a terminal\n", ""));

    let shown = sandbox.json(&["show", "check"]);
    assert_eq!(
        (&shown["state"], &shown["reason"], &shown["exit_code"]),
        (&"failed".into(), &"exit".into(), &7.into())
    );
    assert_eq!(sandbox.ados(&["logs", "last"]).stdout, "on a terminal\n");
}
