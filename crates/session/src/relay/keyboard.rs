//! The user's terminal, as a source of keys. It is put back as it was when this is dropped.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::os::fd::{AsFd, BorrowedFd};

use ados_store::Size;
use rustix::process::{self, Signal};
use rustix::termios::{self, OptionalActions, Termios};

pub(super) struct Keyboard {
    terminal: File,
    /// Set while we have the terminal in raw mode.
    original: Option<Termios>,
}

impl Keyboard {
    pub(super) fn find() -> Option<Self> {
        let stdin = io::stdin();
        let terminal = if stdin.is_terminal() {
            stdin.as_fd().try_clone_to_owned().map(File::from)
        } else {
            File::open("/dev/tty")
        };
        Some(Self { terminal: terminal.ok()?, original: None })
    }

    /// Switches to raw mode and gives the descriptor to poll, unless we are a background job.
    /// Where the terminal doesn't show the session's screen, line feeds must go on working for others.
    pub(super) fn take(&mut self, shows_screen: bool) -> Option<BorrowedFd<'_>> {
        if self.original.is_none() {
            if termios::tcgetpgrp(&self.terminal)
                .is_ok_and(|foreground| foreground != process::getpgrp())
            {
                return None;
            }
            let original = termios::tcgetattr(&self.terminal).ok()?;
            let mut raw = original.clone();
            raw.make_raw();
            if !shows_screen {
                raw.output_modes = original.output_modes;
            }
            termios::tcsetattr(&self.terminal, OptionalActions::Now, &raw).ok()?;
            self.original = Some(original);
        }
        Some(self.terminal.as_fd())
    }

    /// `None` when the terminal has hung up.
    pub(super) fn read(&mut self) -> Option<Vec<u8>> {
        if self.original.is_none() {
            return Some(Vec::new());
        }
        let mut keys = [0; 4096];
        let count = self.terminal.read(&mut keys).ok().filter(|&count| count > 0)?;
        Some(keys[..count].into())
    }

    pub(super) fn discard_input(&mut self) {
        let _ = termios::tcflush(&self.terminal, termios::QueueSelector::IFlush);
    }

    /// Stops our job as Ctrl-Z would have, and returns when the shell continues it.
    pub(super) fn suspend_job(&mut self) {
        self.release();
        // SAFETY: `handler` is filled by the first call, and put back unchanged by the last.
        unsafe {
            let mut handler = std::mem::zeroed();
            libc::sigaction(libc::SIGTSTP, std::ptr::null(), &mut handler);
            libc::signal(libc::SIGTSTP, libc::SIG_DFL);
            let _ = process::kill_current_process_group(Signal::TSTP);
            libc::sigaction(libc::SIGTSTP, &handler, std::ptr::null_mut());
        }
    }

    fn release(&mut self) {
        if let Some(original) = self.original.take() {
            let _ = termios::tcsetattr(&self.terminal, OptionalActions::Now, &original);
        }
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        self.release();
    }
}

/// `None` for a pipe, or a terminal that was never given a size.
pub(super) fn size_of(terminal: &File) -> Option<Size> {
    let size = termios::tcgetwinsize(terminal).ok()?;
    (size.ws_row > 0 && size.ws_col > 0).then_some(Size { rows: size.ws_row, columns: size.ws_col })
}
