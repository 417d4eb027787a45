//! Copies the keeper's output to ours, on a thread of its own, so that keys and signals get through
//! while a write is blocked.

use std::fs::File;
use std::io::{self, IsTerminal, PipeReader, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use rustix::event::{PollFd, PollFlags};

use crate::keeper_client::Incoming;
use crate::protocol::{Frame, Reply};
use crate::terminal::escapes::{Piece, Splitter};
use crate::terminal::modes::Modes;
use crate::watch;

/// Readable when there is news. Dropping it ends the output, and resets the terminal's modes.
pub(super) struct Output {
    sink: Arc<Mutex<Option<Sink>>>,
    is_terminal: bool,
    news: mpsc::Receiver<News>,
    wake: PipeReader,
}

pub(super) enum News {
    Reply(Reply),
    CannotWrite(io::Error),
    KeeperGone,
}

impl Output {
    pub(super) fn start(mut keeper: Incoming, target: &File) -> io::Result<Self> {
        let (wake, mut waker) = io::pipe()?;
        rustix::io::ioctl_fionbio(&wake, true)?;
        let (reporter, news) = mpsc::channel();
        let sink = Arc::new(Mutex::new(Some(Sink::new(target.try_clone()?))));
        let output =
            Self { sink: Arc::clone(&sink), is_terminal: target.is_terminal(), news, wake };
        let write = move |bytes: &[u8]| Some(sink.lock().ok()?.as_mut()?.write(bytes));
        thread::spawn(move || -> Option<()> {
            loop {
                let news = match keeper.next(None) {
                    Ok(Frame::Bytes(bytes)) => match write(&bytes)? {
                        Ok(()) => continue,
                        Err(error) => News::CannotWrite(error),
                    },
                    Ok(Frame::Message(reply)) => News::Reply(reply),
                    Err(_) => News::KeeperGone,
                };
                let is_last = matches!(news, News::KeeperGone);
                reporter.send(news).ok()?;
                waker.write_all(&[0]).ok().filter(|()| !is_last)?;
            }
        });
        Ok(output)
    }

    pub(super) fn take_news(&mut self) -> Vec<News> {
        let _ = self.wake.read(&mut [0; 4096]);
        self.news.try_iter().collect()
    }

    /// Whether a write is under way just now.
    pub(super) fn is_stalled(&self) -> bool {
        self.sink.try_lock().is_err()
    }
}

impl AsFd for Output {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.wake.as_fd()
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        // A terminal must be reset, however slow it is. A stalled pipe needs nothing more.
        let sink = if self.is_terminal { self.sink.lock().ok() } else { self.sink.try_lock().ok() };
        if let Some(sink) = sink.and_then(|mut sink| sink.take()) {
            let _ = sink.finish();
        }
    }
}

struct Sink {
    target: File,
    form: Form,
}

enum Form {
    Terminal {
        splitter: Splitter,
        modes: Modes,
    },
    /// Undoes the terminal's turning of every LF into CR LF. A CR at the end of a read waits for the next byte.
    Plain {
        held_return: bool,
    },
}

impl Sink {
    fn new(target: File) -> Self {
        let form = match target.is_terminal() {
            true => Form::Terminal { splitter: Splitter::default(), modes: Modes::default() },
            false => Form::Plain { held_return: false },
        };
        Self { target, form }
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        match &mut self.form {
            Form::Terminal { splitter, modes } => {
                splitter.feed(bytes, |piece| {
                    if let Piece::Escape(sequence) = piece {
                        modes.observe(sequence);
                    }
                });
                write_all(&self.target, bytes)
            }
            Form::Plain { held_return } => {
                let whole = [if *held_return { &b"\r"[..] } else { b"" }, bytes].concat();
                let (mut plain, mut from) = (Vec::with_capacity(whole.len()), 0);
                for at in memchr::memmem::find_iter(&whole, b"\r\n") {
                    plain.extend_from_slice(&whole[from..at]);
                    from = at + 1;
                }
                plain.extend_from_slice(&whole[from..]);
                *held_return = plain.pop_if(|last| *last == b'\r').is_some();
                write_all(&self.target, &plain)
            }
        }
    }

    fn finish(self) -> io::Result<()> {
        match self.form {
            Form::Terminal { modes, .. } => {
                write_all(&self.target, modes.reset_sequence().as_bytes())
            }
            Form::Plain { held_return } => {
                write_all(&self.target, if held_return { b"\r" } else { b"" })
            }
        }
    }
}

/// Node and others leave the descriptors that they share with us non-blocking.
fn write_all(mut target: &File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match target.write(bytes) {
            Ok(count) => bytes = &bytes[count..],
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                watch::poll(&mut [PollFd::new(target, PollFlags::OUT)], None)?;
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
