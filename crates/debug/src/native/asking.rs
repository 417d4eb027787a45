//! Looking at a process that hasn't failed, as one that hangs.
//!
//! A process can have one tracer. If that is a helper of ours, it is asked with a signal;
//! otherwise a host is started here. The reply comes through a FIFO in the session's folder.

use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{iter, thread};

use ados_session::helpers;
use ados_store::{Home, Session};
use rustix::fs::{CWD, Mode, OFlags};

use super::brief::{self, Access, Ask, Brief, Cause};
use super::process::{self, Status};
use super::signals;
use crate::error::Doing;
use crate::socket::first_readable;
use crate::{Error, Result, Snapshot};

/// A debugger may take long over a large program's symbols.
const PATIENCE: Duration = Duration::from_secs(90);
const LARGEST_REPLY: u64 = 4 << 20;

/// A picture's reply has a snapshot. An error has its hint.
pub(super) type Reply = std::result::Result<Option<Snapshot>, (String, Option<String>)>;

/// Makes a stop of one of the session's processes. Returns once the stop is listed.
pub fn hold(home: &Home, session: &Session, pid: i32) -> Result<()> {
    ask(home, session, pid, Ask::Hold).map(drop)
}

/// Every thread's stack, with locals. The process goes on afterwards.
pub fn picture(home: &Home, session: &Session, pid: i32) -> Result<Snapshot> {
    ask(home, session, pid, Ask::Picture).map(Option::unwrap_or_default)
}

fn ask(home: &Home, session: &Session, pid: i32, ask: Ask) -> Result<Option<Snapshot>> {
    let path = reply_path(&home.session(&session.id), pid);
    let _ = fs::remove_file(&path);
    let action = || format!("ask for a look at process {pid}");
    rustix::fs::mkfifoat(CWD, &path, Mode::RUSR | Mode::WUSR).doing(action())?;
    let reply = open(&path).and_then(|fifo| {
        match helper_tracing(pid) {
            Some(helper) => signals::send_ask(helper, ask, pid)?,
            None => {
                let (home, session) = (home.path().into(), session.id.clone());
                let (cause, access) = (Cause::Asked(ask), Access::Free);
                let brief =
                    Brief { home, session, terminal: None, pid, thread: pid, cause, access };
                let mut host = brief.start_host()?;
                thread::spawn(move || host.wait());
            }
        }
        first_readable(&[fifo.as_fd()], Some(Instant::now() + PATIENCE))?
            .ok_or(std::io::ErrorKind::TimedOut)?;
        rustix::fs::fcntl_setfl(&fifo, OFlags::empty())?;
        brief::read_line::<Reply>(BufReader::new(fifo.take(LARGEST_REPLY)))
    });
    let _ = fs::remove_file(path);
    reply.doing(action())?.map_err(|(message, hint)| Error::Native { message, hint })
}

/// Does nothing if nobody is asking.
pub(super) fn reply(folder: &Path, pid: i32, reply: &Reply) {
    let path = reply_path(folder, pid);
    let fifo = File::options().write(true).custom_flags(libc::O_NONBLOCK).open(path);
    if let Ok(mut fifo) = fifo {
        let _ = rustix::fs::fcntl_setfl(&fifo, OFlags::empty());
        let _ = brief::write_line(&mut fifo, reply);
    }
}

fn open(path: &Path) -> std::io::Result<File> {
    File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)
}

fn reply_path(folder: &Path, pid: i32) -> PathBuf {
    folder.join(format!("native-{pid}.reply"))
}

/// The supervisor itself, or the host of the debugger that traces the process.
fn helper_tracing(pid: i32) -> Option<i32> {
    let tracer = Status::of(*process::threads(pid).first()?)?.number("TracerPid");
    let is_helper = |&id: &i32| helpers::is_helper(&process::name(id));
    iter::once(tracer).chain(process::ancestors(tracer)).find(is_helper)
}
