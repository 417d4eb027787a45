//! Runs a command from this process, in the sandbox and within bounds.

use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, PidfdFlags, Signal, kill_process_group, pidfd_open};

use super::Sandbox;

/// A command that prints more is ended.
const MOST_OUTPUT: usize = 16 << 20;

pub(crate) struct Finished {
    /// Both streams, as they came.
    pub output: Vec<u8>,
    pub end: End,
}

pub(crate) enum End {
    Exited(ExitStatus),
    OutOfTime,
    TooMuchOutput,
}

impl Sandbox {
    /// The command has no input and no terminal. What it leaves in its process group ends with it.
    pub(crate) fn run(&self, mut command: Command, limit: Duration) -> io::Result<Finished> {
        let (reader, writer) = io::pipe()?;
        self.hide_secrets(&mut command);
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        // SAFETY: both are single system calls, which is all that a child may do before `exec`.
        unsafe {
            command.pre_exec(|| {
                rustix::process::setsid()?;
                Ok(rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?)
            })
        };
        let confined = || {
            self.confine()?;
            let mut child = command.spawn()?;
            let pid = Pid::from_child(&child);
            let watched = watch(pid, reader, Instant::now() + limit);
            let _ = kill_process_group(pid, Signal::KILL);
            let status = child.wait()?;
            let (output, cut_short) = watched?;
            Ok(Finished { output, end: cut_short.unwrap_or(End::Exited(status)) })
        };
        thread::scope(|scope| scope.spawn(confined).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

/// Reads until the process has ended and the pipe is empty. A process that it left behind may keep
/// the pipe open, so the pipe's end is not waited for.
fn watch(
    pid: Pid,
    mut pipe: io::PipeReader,
    deadline: Instant,
) -> io::Result<(Vec<u8>, Option<End>)> {
    let process = pidfd_open(pid, PidfdFlags::empty())?;
    let (mut output, mut buffer) = (Vec::new(), vec![0; 64 << 10]);
    loop {
        let Some(left) = deadline.checked_duration_since(Instant::now()) else {
            return Ok((output, Some(End::OutOfTime)));
        };
        let mut watched = [PollFd::new(&pipe, PollFlags::IN), PollFd::new(&process, PollFlags::IN)];
        match poll(&mut watched, Timespec::try_from(left).ok().as_ref()) {
            Err(rustix::io::Errno::INTR) => continue,
            polled => polled?,
        };
        let [has_output, has_ended] = watched.map(|fd| fd.revents().contains(PollFlags::IN));
        if has_output {
            let count = pipe.read(&mut buffer)?;
            output.extend(&buffer[..count]);
        } else if has_ended {
            return Ok((output, None));
        }
        if output.len() > MOST_OUTPUT {
            return Ok((output, Some(End::TooMuchOutput)));
        }
    }
}
