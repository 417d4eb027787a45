//! Running the user's `notify` command, without waiting for it.

use std::os::unix::process::CommandExt;
use std::process::{self, Stdio};
use std::time::{Duration, Instant};

use ados_store::{Command, Session};
use rustix::process::{Pid, Signal};

const TIME_LIMIT: Duration = Duration::from_secs(30);

/// In characters. The kernel refuses to start a program with a very long variable.
const LONGEST_FACT: usize = 4000;

pub(super) struct Notifier {
    command: Option<Command>,
    running: Vec<(Pid, Instant)>,
}

impl Notifier {
    pub(super) fn new(command: Option<Command>) -> Self {
        Self { command, running: Vec::new() }
    }

    /// The facts travel in variables, so that none of them is ever read as shell code.
    pub(super) fn notify(&mut self, session: &Session) {
        let Some(command) = &self.command else { return };
        let status = &session.status;
        let facts = [
            ("ADOS_SESSION", Some(session.id.clone())),
            ("ADOS_NAME", session.name.clone()),
            ("ADOS_COMMAND", Some(session.command.to_string())),
            ("ADOS_STATE", Some(status.state.to_string())),
            ("ADOS_REASON", status.reason.map(|reason| reason.to_string())),
            ("ADOS_EXIT_CODE", status.exit_code.map(|code| code.to_string())),
            ("ADOS_SIGNAL", status.signal.map(|signal| signal.to_string())),
            ("ADOS_MESSAGE", status.stops.last().and_then(|stop| stop.message.clone())),
        ];
        let mut notify = process::Command::new(command.program());
        notify.args(command.arguments()).process_group(0).stdin(Stdio::null());
        let fit = |value: String| {
            value.chars().filter(|&c| c != '\0').take(LONGEST_FACT).collect::<String>()
        };
        notify.envs(facts.map(|(name, value)| (name, fit(value.unwrap_or_default()))));
        if session.cwd.is_dir() {
            notify.current_dir(&session.cwd);
        }
        self.running.extend(
            notify.spawn().map(|child| (Pid::from_child(&child), Instant::now() + TIME_LIMIT)),
        );
    }

    pub(super) fn pids(&self) -> Vec<i32> {
        self.running.iter().map(|(pid, _)| pid.as_raw_pid()).collect()
    }

    pub(super) fn forget(&mut self, ended: Pid) {
        self.running.retain(|(pid, _)| *pid != ended);
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        self.running.first().map(|(_, deadline)| *deadline)
    }

    pub(super) fn end_overdue(&mut self) {
        for (pid, _) in self.running.extract_if(.., |(_, deadline)| Instant::now() >= *deadline) {
            let _ = rustix::process::kill_process_group(pid, Signal::KILL);
        }
    }
}
