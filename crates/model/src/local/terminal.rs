//! Starts a program on a terminal that only this process holds.
//!
//! The kernel then hangs up on it when this process ends in any way, even behind a wrapper script.
//! And `llama-server` shows a download's progress only to a terminal.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use rustix::pty::{self, OpenptFlags};

/// The child, which leads its own process group, and what it prints.
pub(super) fn spawn(mut command: Command) -> io::Result<(Child, File)> {
    let ours = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?;
    pty::unlockpt(&ours)?;
    let device = pty::ptsname(&ours, Vec::new())?;
    let theirs = File::options()
        .read(true)
        .write(true)
        .custom_flags(libc::O_NOCTTY)
        .open(OsStr::from_bytes(device.as_bytes()))?;
    command.stdout(theirs.try_clone()?).stderr(theirs);
    // SAFETY: these are bare system calls, which are safe between fork and exec.
    unsafe {
        command.pre_exec(|| {
            // Undoes what `nohup` did to this process.
            libc::signal(libc::SIGHUP, libc::SIG_DFL);
            rustix::process::setsid()?;
            Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdout())?)
        });
    }
    Ok((command.spawn()?, ours.into()))
}
