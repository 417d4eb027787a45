//! Where nothing can be traced in advance: a parent that outlasts the command's crash, so that the
//! command can be run again under a debugger while its session is still there.

use std::io::{self, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Instant;

use rustix::process::{Pid, Resource, Rlimit, WaitOptions};

use super::Plan;
use crate::native::brief::{Access, Cause};
use crate::native::process::{self, Invocation};
use crate::native::program::{Language, Program};
use crate::native::{close_inherited, signals};

/// The command gets these from its terminal or keeper too, and decides what comes of them.
const FOR_THE_COMMAND: [i32; 4] = [libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGHUP];
const RUST_PANIC_STATUS: i32 = 101;
const GO_PANIC_STATUS: i32 = 2;

/// Returns only in the process that is to become the command.
pub(super) fn fork(plan: &Plan, why: String) {
    let Ok((mut exec_happened, closed_by_exec)) = io::pipe() else { return };
    // SAFETY: the process has a single thread.
    let Some(command) = Pid::from_raw(unsafe { libc::fork() }.max(0)) else {
        return std::mem::forget(closed_by_exec);
    };
    let (pid, started) = (command.as_raw_pid(), Instant::now());
    let _ = rustix::thread::set_name(c"ados");
    signals::set_action(&FOR_THE_COMMAND, libc::SIG_IGN);
    drop(closed_by_exec);
    let _ = exec_happened.read_to_end(&mut Vec::new());
    drop(exec_happened);
    // The kernel fills in the arguments a moment after it closes descriptors.
    let is_loaded = || Invocation::of(pid).is_none_or(|found| !found.environment.is_empty());
    process::sample_until(std::time::Duration::from_millis(100), is_loaded);
    let invocation = Invocation::of(pid);
    close_inherited();

    let waited =
        rustix::io::retry_on_intr(|| rustix::process::waitpid(Some(command), WaitOptions::empty()));
    let status =
        ExitStatus::from_raw(waited.ok().flatten().map_or(0, |(_, status)| status.as_raw()));
    signals::set_action(&FOR_THE_COMMAND, libc::SIG_DFL);
    if let Some(invocation) = invocation.filter(|_| plan.records)
        && let Some(cause) = cause(status, &invocation)
    {
        let access = Access::Again { why, invocation, ran_for: started.elapsed() };
        let _ =
            plan.brief(plan.pid, plan.pid, cause, access).start_host().map(|mut host| host.wait());
    }
    end_as(status)
}

fn cause(status: ExitStatus, invocation: &Invocation) -> Option<Cause> {
    if let Some(number) = status.signal() {
        return signals::is_crash(number).then_some(Cause::Signal { number, address: None });
    }
    let code = status.code().filter(|code| [RUST_PANIC_STATUS, GO_PANIC_STATUS].contains(code))?;
    // These only pass on the status of a program that they ran.
    if ["/cargo", "/rustup", "/go"].iter().any(|tool| invocation.program.ends_with(tool)) {
        return None;
    }
    match (Program::read(invocation.program.as_ref(), &[]).language, code) {
        (Language::Rust, RUST_PANIC_STATUS) => Some(Cause::RustPanic { message: None }),
        (Language::Go, GO_PANIC_STATUS) => Some(Cause::GoPanic),
        _ => None,
    }
}

fn end_as(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        let _ = rustix::process::setrlimit(
            Resource::Core,
            Rlimit { current: Some(0), maximum: Some(0) },
        );
        signals::send(std::process::id() as i32, signal);
    }
    // SAFETY: leaves without running the keeper's destructors, which would close its database.
    unsafe { libc::_exit(status.code().unwrap_or(1)) }
}
