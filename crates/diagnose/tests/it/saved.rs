//! A log gives the same diagnosis however it was saved.

use crate::{fixtures, read};

/// Rewrites each line of every plain fixture, and expects no change.
fn same_after(rewrite: impl Fn(usize, &str) -> String) {
    let is_plain = |name: &str, log: &str| {
        !name.starts_with("ci/") && !name.starts_with("docker/") && !log.contains('\r')
    };
    for (name, log) in fixtures::all().into_iter().filter(|(name, log)| is_plain(name, log)) {
        let saved: String = log.lines().enumerate().map(|(at, line)| rewrite(at, line)).collect();
        assert_eq!(read(saved), read(log), "{name}");
    }
}

#[test]
fn crlf_and_a_byte_order_mark() {
    same_after(|at, line| format!("{}{line}\r\n", if at == 0 { "\u{feff}" } else { "" }));
}

#[test]
fn carriage_returns_alone() {
    same_after(|_, line| format!("{line}\r"));
}

#[test]
fn colour_and_links() {
    same_after(|_, line| {
        format!("\x1b[1;34m\x1b]8;;https://example.com\x1b\\{line}\x1b]8;;\x07\x1b[0m\x1b[K\n")
    });
}

#[test]
fn a_progress_bar_under_each_line() {
    same_after(|at, line| format!("    Building [==>  ] {at}/90: shop\r\x1b[K{line}\r\n"));
}

#[test]
fn timestamps() {
    same_after(|at, line| format!("2026-03-02T09:14:{:02}.1234567Z {line}\n", at % 60));
    same_after(|at, line| format!("[09:14:{:02}] {line}\n", at % 60));
    same_after(|at, line| format!("Mar 02 09:14:{:02} {line}\n", at % 60));
    same_after(|at, line| format!("build\tRun tests\t2026-03-02T09:14:{:02}.1Z {line}\n", at % 60));
}

#[test]
fn compose_prefixes() {
    same_after(|_, line| format!("\x1b[36mweb-1  | \x1b[0m{line}\n"));
    same_after(|_, line| format!("shop  | 2026-03-02T09:14:00.5Z {line}\n"));
}

#[test]
fn colour_saved_in_caret_notation() {
    let diagnosis = read("^[[1mcart.c:3:1: ^[[31merror: ^[[0munknown type name 'sku'\n");
    assert_eq!(diagnosis.errors[0].message, "unknown type name 'sku'");
}

#[test]
fn invalid_bytes_cost_only_themselves() {
    let diagnosis = read(b"caf\xe9 \xff\x00\ncart.c:3:1: error: stray '\xe9' in program\n");
    assert_eq!(diagnosis.errors[0].message, "stray '\u{fffd}' in program");
    assert_eq!(diagnosis.errors[0].line, Some(3));
}
