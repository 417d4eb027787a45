//! Keeps to one loaded model at a time, across processes, without anyone waiting on an idle one.
//!
//! A caller holds the *turn* for one call. A server holds the *seat* for as long as it lives. Whoever
//! has the turn and needs the seat rings the *bell*, and the seated server's owner, who can't be in
//! a call, stops it. Both are file locks, so a process that dies gives them up.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::fs::{CWD, Mode, OFlags};

use crate::ModelError;
use crate::host::Call;

/// A lock can't be waited for with a time limit, so it is tried this often.
const LOCK_INTERVAL: Duration = Duration::from_millis(50);
/// Longer than a server takes to go.
const QUIET_WAIT: Duration = Duration::from_secs(2);
/// As long as the other's call may take.
const LONGEST_WAIT: Duration = Duration::from_mins(30);

pub(super) struct Turn {
    _lock: File,
}

pub(super) struct Seat {
    /// For the server to hold.
    pub lock: File,
    /// Becomes readable when another wants the seat.
    pub bell: File,
}

impl Turn {
    pub(super) fn take(call: &Call) -> Result<Self, ModelError> {
        let folder = &call.host.local_folder;
        DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(unusable(call))?;
        Ok(Self { _lock: lock("turn", call)? })
    }

    pub(super) fn claim_seat(&self, call: &Call) -> Result<Seat, ModelError> {
        let path = call.host.local_folder.join("bell");
        // With no bell, the seat is free.
        let _ = open_bell(&path).and_then(|mut bell| bell.write_all(b"!"));
        let lock = lock("seat", call)?;
        // A new one, so that no earlier ring is left in it.
        let _ = fs::remove_file(&path);
        let made = rustix::fs::mkfifoat(CWD, &path, Mode::RUSR | Mode::WUSR).map_err(Into::into);
        Ok(Seat { lock, bell: made.and_then(|()| open_bell(&path)).map_err(unusable(call))? })
    }
}

/// For writing too, so that opening never waits and reading never ends.
fn open_bell(path: &Path) -> io::Result<File> {
    let flags = OFlags::RDWR | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}

fn lock(name: &str, call: &Call) -> Result<File, ModelError> {
    let path = call.host.local_folder.join(name);
    let file =
        File::options().read(true).append(true).create(true).open(path).map_err(unusable(call))?;
    let (start, mut has_told) = (Instant::now(), false);
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(unusable(call)(error)),
            Err(TryLockError::WouldBlock) => call.cancel.sleep(LOCK_INTERVAL)?,
        }
        if Instant::now() >= call.deadline.min(start + LONGEST_WAIT) {
            return Err(ModelError::LocalBusy);
        }
        if start.elapsed() > QUIET_WAIT && !std::mem::replace(&mut has_told, true) {
            call.host.tell("waiting for another ados to finish with its local model");
        }
    }
}

fn unusable(call: &Call) -> impl FnOnce(io::Error) -> ModelError {
    let folder = call.host.local_folder.clone();
    |why| ModelError::LocalFolder { folder, why }
}
