//! What a stop host is told as it starts, and what it reports back. Each is a line of JSON.

use std::io::{self, BufRead, Write};
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::parking::Patch;
use super::process::Invocation;
use super::{HOST_ARGUMENT, helper_command};

#[derive(Serialize, Deserialize)]
pub(super) struct Brief {
    pub home: PathBuf,
    pub session: String,
    /// The session's terminal, for saying why a crash can't be held.
    pub terminal: Option<PathBuf>,
    pub pid: i32,
    /// The kernel's id of the thread that the cause is about.
    pub thread: i32,
    pub cause: Cause,
    pub access: Access,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Cause {
    /// One that is about to kill the process.
    Signal {
        number: i32,
        address: Option<u64>,
    },
    RustPanic {
        message: Option<String>,
    },
    /// Or a fatal error of its runtime, whose message is known.
    GoPanic {
        message: Option<String>,
    },
    /// A sanitizer is about to report an error.
    Sanitizer,
    /// The program is about to start, and a breakpoint may lie in it.
    Start,
    Asked(Ask),
    Breakpoint,
    Step,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Ask {
    Hold,
    Picture,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Access {
    /// Nobody traces the process.
    Free,
    /// The supervisor has parked it, and takes it back when the host exits.
    Lent(Vec<Patch>),
    /// No debugger can attach, for this reason.
    Again { why: String, invocation: Invocation, ran_for: Duration },
}

/// A host's last words to the supervisor.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Report {
    pub parked: Vec<Patch>,
    /// The thread and number of a signal that the debugger kept from the process.
    pub owed: Option<(i32, i32)>,
    pub was_examined: bool,
    /// It had to say on the terminal that no debugger would work.
    pub has_complained: bool,
}

impl Cause {
    pub(super) fn is_failure(&self) -> bool {
        matches!(
            self,
            Self::Signal { .. } | Self::RustPanic { .. } | Self::GoPanic { .. } | Self::Sanitizer
        )
    }
}

impl Brief {
    pub(super) fn start_host(&self) -> io::Result<Child> {
        let mut command = helper_command(HOST_ARGUMENT);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut host = command.spawn()?;
        write_line(&mut host.stdin.take().expect("it is piped"), self)?;
        Ok(host)
    }

    pub(super) fn owed(&self) -> Option<(i32, i32)> {
        match self.cause {
            Cause::Signal { number, .. } => Some((self.thread, number)),
            _ => None,
        }
    }
}

pub(super) fn write_line(to: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    to.write_all((serde_json::to_string(message)? + "\n").as_bytes())?;
    to.flush()
}

pub(super) fn read_line<T: DeserializeOwned>(mut from: impl BufRead) -> io::Result<T> {
    let mut line = String::new();
    from.read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}
