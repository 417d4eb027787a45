//! Sessions at a real terminal.

use ados_testkit::require;
use rustix::process::Signal;
use serde_json::json;

use crate::input::SPLIT_QUERY;
use crate::sandbox::{ADOS, Sandbox, assert_has, send_signal};
use crate::tmux::Tmux;

const DETACH: &str = "C-\\";

/// Runs `command` at the prompt, and prints its status and whether the terminal's settings survived it.
fn checked(command: &str) -> String {
    format!("before=$(stty -g); {command}; s=$?; [ $before = $(stty -g) ] && echo restored with $s")
}

#[test]
fn vim_survives_detach_resize_and_attach() {
    require!("tmux", "vim");
    let sandbox = Sandbox::new();
    sandbox.write("notes", "first line\nsecond line\n");
    let mut terminal = Tmux::open(&sandbox, "one");
    terminal.enter(&checked("ados run --name edit -- vim --clean -n notes"));
    terminal.until_shows("second line");
    terminal.press("ounsaved");
    terminal.until_shows("unsaved");
    terminal.press(DETACH);
    assert!(!terminal.until_shows("restored with 125").contains("second line"));
    assert_eq!(
        terminal.format("#{alternate_on} #{keypad_cursor_flag} #{mouse_any_flag} #{cursor_flag}"),
        "0 0 0 1"
    );

    terminal.resize(100, 30);
    terminal.enter("ados attach edit");
    terminal.until(|screen| {
        screen.starts_with("first line\nunsaved\nsecond line\n~") && screen.lines().count() == 30
    });
    assert_eq!(terminal.format("#{alternate_on} #{keypad_cursor_flag}"), "1 1");
    terminal.resize(60, 20);
    terminal.until(|screen| {
        screen.lines().nth(19).is_some_and(|last| last.contains("INSERT") && last.contains("All"))
    });
    terminal.press("C-c");
    terminal.until(|screen| !screen.contains("INSERT"));
    terminal.enter(":wq");
    terminal.until_shows(": completed");
    assert_eq!(sandbox.read("notes"), "first line\nunsaved\nsecond line\n");
}

#[test]
fn top_survives_detach_resize_and_attach() {
    require!("tmux", "top");
    let sandbox = Sandbox::new();
    let id = sandbox.detach("top -d 600 -p $$");
    let mut terminal = Tmux::open(&sandbox, "one");
    for (columns, rows) in [(80, 24), (120, 35)] {
        terminal.resize(columns, rows);
        terminal.enter(&checked(&format!("clear; ados attach {id}")));
        terminal.until(|screen| screen.starts_with("top - ") && screen.contains("COMMAND"));
        assert_has(&sandbox.json(&["screen", &id]), json!({"columns": columns, "rows": rows}));
        terminal.press(DETACH);
        terminal.until_shows("restored with 0");
        assert_eq!(terminal.format("#{cursor_flag}"), "1");
    }
    sandbox.ados(&["send", &id, "--key", "q"]).success();
    sandbox.ados(&["logs", "--follow", &id]).success();
    assert_has(&sandbox.json(&["show", &id]), json!({"state": "completed"}));
}

#[test]
fn ctrl_z_fg_and_ctrl_c_work_as_on_the_bare_command() {
    require!("tmux");
    let sandbox = Sandbox::new();
    sandbox
        .write("echo.sh", "echo on $TERM $(stty size); while read line; do echo got $line; done");
    let terminal = Tmux::open(&sandbox, "one");
    terminal.enter("ados run -- sh echo.sh");
    terminal.until_shows(" 24 80");
    terminal.press("C-z");
    terminal.until_shows("Stopped");
    assert_has(&sandbox.json(&["show", "last"]), json!({"state": "paused", "reason": "user"}));

    terminal.enter("fg");
    terminal.until(|screen| screen.ends_with("ados run -- sh echo.sh"));
    terminal.enter("more");
    terminal.until_shows("got more");
    terminal.press("C-c");
    terminal.until_prompt();
    terminal.enter("echo status $?");
    terminal.until_shows("status 130");
    assert_has(&sandbox.json(&["show", "last"]), json!({"reason": "signal", "signal": 2}));
}

#[test]
fn a_foreground_run_goes_on_when_its_terminal_hangs_up() {
    require!("tmux");
    let sandbox = Sandbox::new();
    sandbox.write("job.sh", "echo started; read line; echo got $line");
    let terminal = Tmux::open(&sandbox, "one");
    terminal.enter("ados run -- sh job.sh");
    terminal.until_shows("started");
    drop(terminal);

    let terminal = Tmux::open(&sandbox, "two");
    terminal.enter("ados attach last");
    terminal.until_shows("started");
    terminal.enter("back");
    terminal.until_shows("got back");
    assert_has(&sandbox.wait("last", &[]), json!({"state": "completed"}));
}

#[test]
fn a_piped_run_takes_the_keyboard_when_the_command_asks() {
    require!("tmux");
    let sandbox = Sandbox::new();
    sandbox
        .write("ask.sh", "read piped; echo asking; read typed < /dev/tty; echo got $piped $typed");
    let terminal = Tmux::open(&sandbox, "one");
    terminal.enter(&checked("echo one | ados run -- sh ask.sh | cat"));
    terminal.until_shows("asking");
    terminal.enter("two");
    assert!(terminal.until_shows("restored with 0").contains("got one two"));
}

#[test]
fn several_clients_share_a_session_and_a_watcher_cannot_type() {
    require!("tmux");
    let sandbox = Sandbox::new();
    sandbox.configure("detach_key: ctrl-q");
    let id = sandbox.detach("echo ready; while read line; do echo got $line; done");
    let (typist, mut watcher) = (Tmux::open(&sandbox, "one"), Tmux::open(&sandbox, "two"));
    watcher.resize(100, 30);
    typist.enter(&format!("ados attach {id}"));
    typist.until_shows("ready");
    watcher.enter(&format!("ados attach --read-only {id}"));
    watcher.until_shows("ready");

    watcher.enter("ignored");
    typist.enter("typed");
    watcher.until_shows("got typed");
    watcher.press("C-q");
    watcher.until_shows("detached");
    assert_has(
        &sandbox.json(&["screen", &id]),
        json!({"text": "ready\ntyped\ngot typed", "columns": 80}),
    );
}

#[test]
fn a_stalled_client_slows_nobody_and_catches_up() {
    require!("tmux");
    let sandbox = Sandbox::new();
    let id = sandbox.detach("echo ready; read; yes | head -2000000; echo flooded; read; yes");
    let stalled = Tmux::open(&sandbox, "one");
    // Stopped under a shell that waits for it, as a client behind a dead connection would stand still.
    stalled.enter(&format!("sh -c 'ados attach {id} < /dev/tty & echo $! > pid; wait'"));
    stalled.until_shows("ready");
    let pid = json!(sandbox.read("pid").trim().parse::<i32>().unwrap());
    send_signal(&pid, Signal::STOP);

    sandbox.ados(&["send", &id, ""]).success();
    sandbox.wait(&id, &["--for", "^flooded"]);
    let second = Tmux::open(&sandbox, "two");
    second.enter(&format!("ados attach {id}"));
    second.until_shows("flooded");
    send_signal(&pid, Signal::CONT);
    stalled.until_shows("flooded");

    send_signal(&pid, Signal::STOP);
    second.enter("");
    assert_has(&sandbox.json(&["kill", &id]), json!({"reason": "killed"}));
    second.until_shows("was killed");
    send_signal(&pid, Signal::CONT);
    stalled.until_shows("was killed");
}

#[test]
fn a_query_gets_one_reply_with_terminals_attached() {
    require!("tmux");
    let sandbox = Sandbox::new();
    let id = sandbox.detach(SPLIT_QUERY);
    let terminals = [Tmux::open(&sandbox, "one"), Tmux::open(&sandbox, "two")];
    for terminal in &terminals {
        terminal.enter(&format!("ados attach {id}"));
        terminal.until(|screen| screen == "ab");
    }
    terminals[0].press("x");
    terminals.iter().for_each(|terminal| _ = terminal.until_shows("replied"));
    terminals[0].press(".");
    terminals[1].until_shows("first=[1;3 rest=0");
}

#[test]
fn the_terminal_is_restored_when_the_keeper_dies() {
    require!("tmux");
    let sandbox = Sandbox::new();
    let id = sandbox.detach(r"printf '\033[?1049h\033[?25l\033[?1000hfull screen'; sleep 600");
    let terminal = Tmux::open(&sandbox, "one");
    terminal.enter(&checked(&format!("ados attach {id}")));
    terminal.until_shows("full screen");
    assert_eq!(terminal.format("#{alternate_on} #{mouse_any_flag} #{cursor_flag}"), "1 1 0");
    send_signal(&sandbox.json(&["show", &id])["owner_pid"], Signal::KILL);
    assert!(terminal.until_shows("restored with 125").contains("has died"));
    assert_eq!(terminal.format("#{alternate_on} #{mouse_any_flag} #{cursor_flag}"), "0 0 1");
}

#[test]
fn attaching_without_a_terminal_points_to_the_other_ways() {
    let sandbox = Sandbox::new();
    sandbox.ados(&["attach", &sandbox.detach("sleep 600")]).refused(2, "needs a terminal");
}

#[test]
fn ctrl_c_also_stops_the_script_around_the_run() {
    require!("tmux");
    let sandbox = Sandbox::new();
    sandbox.write("script", "ados run -c 'read; echo typed; exec sleep 600'; echo went on");
    let terminal = Tmux::open(&sandbox, "one");
    terminal.enter("bash script");
    terminal.enter("");
    terminal.until_shows("typed");
    terminal.press("C-c");
    assert!(!terminal.until_prompt().contains("went on"));
}

#[test]
fn the_screen_under_a_full_screen_program_comes_back_when_it_ends() {
    require!("tmux");
    let sandbox = Sandbox::new();
    let id = sandbox.detach(&format!(r"echo beneath; printf '\033[?1049hover'; read; printf '\033[?1049l'; {ADOS} attach last; read"));
    sandbox.wait(&id, &[]);
    let terminal = Tmux::open(&sandbox, "one");
    terminal.enter(&format!("ados attach {id}"));
    terminal.until_shows("over");
    terminal.enter("");
    assert!(terminal.until_shows("attached to itself").starts_with("beneath\n"));
}
