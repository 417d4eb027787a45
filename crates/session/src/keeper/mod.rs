//! The small process that owns one session's PTY, log and socket, in one poll loop on one thread.
//!
//! It leads the terminal's session as a shell would, with the command as its foreground job: a
//! command that led the session itself could not be stopped by Ctrl-Z. It adopts the command's
//! orphans, so that no process can leave the tree. It sets no timer unless something is due.

mod client;
mod lifecycle;
mod notify;
mod pty;
mod requests;
mod start;

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::time::Instant;

use ados_redact::Redactor;
use ados_store::{Home, Session, Store};
use rustix::event::{PollFd, PollFlags};

use self::client::{Awaiting, Client};
use self::lifecycle::Life;
use self::notify::Notifier;
use self::pty::Pty;
use crate::log::LogWriter;
use crate::process::tree::KILL_SESSION;
use crate::protocol::Reply;
use crate::terminal::screen::Screen;
use crate::{Ownership, Signals, watch};

/// More than a terminal holds: what to take when a reply must reflect all output so far.
const BURST: usize = 64 << 10;

/// Makes a session's command, with whatever its watch puts in front of it or in its environment.
pub type Prepare = fn(&Session, &Home) -> io::Result<Command>;

/// Called once the command has ended, and before anyone is told.
pub type AtEnd = fn(&Store, &Home, &Session);

/// Carries a change to what a daemon runs for the command, which no signal reaches.
pub type Follow = fn(&Session, Change);

#[derive(Clone, Copy)]
pub enum Change {
    Pause,
    Resume,
    End,
}

/// The keeper's `main`.
pub fn run(prepare: Prepare, follow: Follow, at_end: AtEnd) -> ExitCode {
    match start::start(prepare, follow, at_end).and_then(Keeper::serve) {
        Ok(()) => ExitCode::SUCCESS,
        Err(_) => ExitCode::FAILURE,
    }
}

/// Deletes the shared-memory values that last as long as the session.
pub(crate) fn remove_shared_values(session: &str) {
    let _ = std::fs::remove_dir_all(format!(
        "/dev/shm/ados-{}/session-{session}",
        rustix::process::geteuid().as_raw()
    ));
}

struct Keeper {
    session: Session,
    home: Home,
    folder: PathBuf,
    store: Store,
    follow: Follow,
    at_end: AtEnd,
    /// Given up as soon as the end is stored.
    ownership: Option<Ownership>,
    redactor: Redactor,
    life: Life,
    pty: Pty,
    screen: Screen,
    log: LogWriter,
    last_traffic: Instant,
    listener: Option<UnixListener>,
    clients: Vec<Client>,
    signals: Signals,
    notifier: Notifier,
}

/// What a poll found ready to read.
struct Ready {
    signals: bool,
    output: bool,
    listener: bool,
    clients: Vec<bool>,
}

impl Keeper {
    fn serve(mut self) -> io::Result<()> {
        loop {
            self.advance();
            self.deliver();
            if self.is_done() {
                return Ok(());
            }
            let ready = self.poll()?;
            if ready.output {
                // A PTY holds little, so the command can write on only if we come back after each read.
                self.take_output(1);
            }
            if ready.signals {
                if self.signals.take().contains(&KILL_SESSION.as_raw()) {
                    self.begin_kill(ados_store::Reason::Killed);
                }
                self.reap();
            }
            for index in (0..ready.clients.len()).filter(|&index| ready.clients[index]) {
                self.listen_to(index);
            }
            if ready.listener {
                self.accept();
            }
        }
    }

    fn poll(&self) -> io::Result<Ready> {
        let when = |wanted: bool, flag: PollFlags| if wanted { flag } else { PollFlags::empty() };
        let reads_output =
            self.ownership.is_some() && !self.clients.iter().any(Client::holds_output_back);
        let terminal =
            when(reads_output, PollFlags::IN) | when(self.pty.has_queued_input(), PollFlags::OUT);
        let mut sources =
            vec![PollFd::new(&self.signals, PollFlags::IN), PollFd::new(&self.pty, terminal)];
        sources.extend(self.clients.iter().map(|client| PollFd::new(&client.from, PollFlags::IN)));
        sources.extend(self.listener.iter().map(|listener| PollFd::new(listener, PollFlags::IN)));
        let unsent = self.clients.iter().filter(|client| client.has_unsent());
        sources.extend(
            unsent.map(|client| PollFd::from_borrowed_fd(client.to.as_fd(), PollFlags::OUT)),
        );

        let now = Instant::now();
        let due =
            [self.life.next_deadline(), self.notifier.next_deadline()].into_iter().flatten().min();
        watch::poll(&mut sources, due.map(|due| due.saturating_duration_since(now)))?;

        let is_readable = |index: usize| !(sources[index].revents() - PollFlags::OUT).is_empty();
        Ok(Ready {
            signals: is_readable(0),
            output: is_readable(1),
            clients: (0..self.clients.len()).map(|index| is_readable(2 + index)).collect(),
            listener: self.listener.is_some() && is_readable(2 + self.clients.len()),
        })
    }

    /// Moves about `limit` bytes at most from the terminal to the log, the screen and the viewers.
    /// Says whether there were any.
    fn take_output(&mut self, limit: usize) -> bool {
        let output = self.pty.read(limit);
        if output.is_empty() {
            return false;
        }
        self.spread(&output);
        true
    }

    fn spread(&mut self, output: &[u8]) {
        self.last_traffic = Instant::now();
        self.log.append(output);
        let effects = self.screen.feed(output);
        if !effects.answers.is_empty() {
            self.pty.answer_query(effects.answers);
        }
        for client in &mut self.clients {
            client.show(output, &effects.shown, &self.screen);
        }
    }

    /// Writes whatever can be written without waiting, and lets go of clients that have left.
    fn deliver(&mut self) {
        self.pty.write_queued_input();
        for client in &mut self.clients {
            if let Some(Awaiting::Typed { cursor }) =
                client.awaiting.filter(|_| !self.pty.has_queued_input())
            {
                client.awaiting = None;
                client.reply(&Reply::Typed { cursor });
            }
            client.flush(&mut self.screen);
        }
        let gone: Vec<Client> = self.clients.extract_if(.., |client| client.has_left).collect();
        for client in gone {
            self.part_with(&client);
        }
    }

    fn accept(&mut self) {
        let Some(Ok((stream, _))) = self.listener.as_ref().map(UnixListener::accept) else {
            return;
        };
        let peer = rustix::net::sockopt::socket_peercred(&stream);
        if peer.is_ok_and(|peer| peer.uid == rustix::process::geteuid()) {
            self.clients.extend(
                stream.try_clone().and_then(|copy| Client::new(copy.into(), stream.into())),
            );
        }
    }
}
