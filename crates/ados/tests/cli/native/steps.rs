//! Breakpoints and steps.

use serde_json::json;

use super::*;
use crate::sandbox::assert_has;

with_each_debugger!(a_program_under_a_script_stops_steps_and_keeps_its_status);

fn a_program_under_a_script_stops_steps_and_keeps_its_status(debugger: Debugger) {
    let sandbox = compiled(debugger, "faults");
    let line = |mark| line_of(&sandbox, "faults.c", mark);
    let step = |how| {
        sandbox.ados(&["debug", "step", "last", how]).success();
        next_stop(&sandbox)
    };
    let place = format!("faults.c:{} if round == 1", line("call"));
    let stop =
        first_stop(&sandbox, &["--hold", "--break", &place, "-c", "./faults; echo status $?"]);
    assert_has(&stop, json!({"reason": "breakpoint", "line": line("call")}));
    assert_has(&step("--in"), json!({"function": "measure"}));
    assert_eq!(local(&sandbox, "extra"), "1");
    assert_has(&step("--out"), json!({"function": "main"}));
    assert_has(&step("--over"), json!({"line": line("print")}));
    assert_eq!(eval(&sandbox, "size = 99"), "99");

    sandbox.ados(&["debug", "break", "last", &format!("faults.c:{}", line("last"))]).success();
    assert_has(&go_on(&sandbox)["stops"][0], json!({"reason": "breakpoint", "line": line("last")}));
    assert_has(&go_on(&sandbox)["stops"][0], json!({"reason": "crash", "line": line("fault")}));
    assert_has(&go_on(&sandbox), json!({"exit_code": 0}));
    assert_holds(log(&sandbox), "size 4\nsize 99\nsize 6\n");
    assert_holds(log(&sandbox), "status 139");
}

#[test]
fn a_condition_that_makes_no_sense_is_reported() {
    ados_testkit::require!("gcc", "gdb");
    let sandbox = compiled(GDB, "faults");
    let place = format!("faults.c:{} if nonsense > 1", line_of(&sandbox, "faults.c", "call"));
    let ran = sandbox.ados(&["run", "--break", &place, "--", "./faults", "fine"]);
    assert_eq!(ran.status, 3);
    assert_holds(ran.stdout, "No symbol \"nonsense\"");
}
