//! Joins this process's terminal, pipes and signals to a session: a foreground run, or an attach.

mod keyboard;
mod output;
mod question;

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use ados_store::{Reason, Session, State, Status};
use libc::{SIGCONT, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGWINCH};

use self::keyboard::Keyboard;
use self::output::{News, Output};
use self::question::{Question, Typed};
use crate::attendance::is_with_model;
use crate::error::Doing;
use crate::keeper_client::Outgoing;
use crate::launch::{Company, Stdin};
use crate::protocol::{Reply, Request, View};
use crate::unattended::Prompts;
use crate::wait::SLOWEST_SAMPLE;
use crate::{Error, KeeperClient, Key, Result, Sessions, Settings, Signals, watch};

/// SIGUSR1 detaches as SIGHUP does, but also under `nohup`.
const SIGNALS: [i32; 8] = [SIGHUP, SIGUSR1, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGCONT, SIGWINCH];

/// A program that goes on writing this long after its pipe broke has ignored SIGPIPE, as Python does.
const BROKEN_PIPE_GRACE: Duration = Duration::from_millis(500);
/// Once a signal has ended the command, a pipe that takes no more is given up after this long.
const STALLED_PIPE_GRACE: Duration = Duration::from_secs(2);

/// The user's end.
pub struct Console<'a> {
    /// Where the command's output goes.
    pub output: File,
    pub detach_key: Key,
    pub notice: &'a mut dyn FnMut(Notice<'_>),
}

/// Something that the user should hear, and the command won't say.
pub enum Notice<'a> {
    Paused(&'a Status),
    /// A model's code awaits approval, and `y` or `n` can be typed if `asks`.
    Approval {
        status: &'a Status,
        asks: bool,
    },
    /// What was typed in answer to that.
    Verdict(bool),
    /// The program asked for input, nobody can type, and it was sent the end of the file.
    NobodyToType,
}

#[derive(Debug)]
pub enum Parting {
    Ended(Box<Status>),
    /// By Ctrl-C. A shell leaves its loop or script only if this process dies of SIGINT too.
    Interrupted(Box<Status>),
    /// The output can't be written. The session goes on.
    CannotWrite(io::Error),
    /// By the key, a signal or the terminal hanging up. The session goes on.
    Detached,
    /// The program insists on input that nobody here can type. The session goes on.
    NeedsInput,
}

impl Sessions {
    /// Starts the session, and stands in for its command until that ends.
    pub fn run_in_foreground(
        &self,
        session: &Session,
        settings: &Settings,
        console: Console<'_>,
    ) -> Result<Parting> {
        let signals = Signals::catch_unless_ignored(&SIGNALS).doing("catch signals")?;
        let keyboard = Keyboard::find();
        let view = if console.output.is_terminal() { View::Screen } else { View::Stream };
        let stdin = if io::stdin().is_terminal() { Stdin::Terminal } else { Stdin::Inherited };
        let attended = view == View::Screen && keyboard.is_some();
        let size = keyboard::size_of(&console.output);
        let company =
            Company { view: Some(view), size, stdin, attended, ends_with_launcher: false };
        let keeper = self.launch(session, settings, &company)?;
        // In a pipeline the keyboard may be another command's, so it is taken only once it is needed.
        let wants_keyboard = attended && stdin == Stdin::Terminal;
        Relay::new(Role::StandIn, keeper, console, keyboard, wants_keyboard, signals)?
            .run(self, session)
    }

    pub fn attach(
        &self,
        session: &Session,
        read_only: bool,
        console: Console<'_>,
    ) -> Result<Parting> {
        if std::env::var("ADOS_SESSION").is_ok_and(|own| own == session.id) {
            return Err(Error::OwnSession(session.id.clone()));
        }
        let mut keeper = self.keeper(session, "attach to")?;
        let keyboard = Keyboard::find()
            .filter(|_| console.output.is_terminal())
            .ok_or(Error::NeedsTerminal)?;
        let signals = Signals::catch_unless_ignored(&SIGNALS).doing("catch signals")?;
        keeper.ask(&Request::Attach { size: keyboard::size_of(&console.output), read_only })?;
        let role = if read_only { Role::Watcher } else { Role::Visitor };
        Relay::new(role, keeper, console, Some(keyboard), true, signals)?.run(self, session)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// To its parent this process is the command: it passes signals on, and stops when the command does.
    StandIn,
    Visitor,
    Watcher,
}

struct Relay<'a> {
    role: Role,
    console: Console<'a>,
    keeper: Outgoing,
    output: Output,
    keyboard: Option<Keyboard>,
    wants_keyboard: bool,
    signals: Signals,
    prompts: Prompts,
    next_probe: Instant,
    suspended: bool,
    pipe_broke: Option<Instant>,
    signalled: Option<Instant>,
    /// In raw mode the key is only a byte, and our own process group got no signal.
    typed_ctrl_c: bool,
    folder: PathBuf,
    /// Set while a model's code awaits approval from this keyboard.
    question: Option<Question>,
}

/// Why the relay is over. `None` while it goes on.
type Step = Option<Over>;

enum Over {
    Parted(Parting),
    KeeperGone,
}

const DETACHED: Step = Some(Over::Parted(Parting::Detached));

impl<'a> Relay<'a> {
    fn new(
        role: Role,
        keeper: KeeperClient,
        console: Console<'a>,
        keyboard: Option<Keyboard>,
        wants_keyboard: bool,
        signals: Signals,
    ) -> Result<Self> {
        Ok(Self {
            output: Output::start(keeper.incoming, &console.output).doing("pass the output on")?,
            keeper: keeper.outgoing,
            prompts: Prompts::default(),
            next_probe: Instant::now() + SLOWEST_SAMPLE,
            suspended: false,
            pipe_broke: None,
            signalled: None,
            typed_ctrl_c: false,
            folder: PathBuf::new(),
            question: None,
            role,
            console,
            keyboard,
            wants_keyboard,
            signals,
        })
    }

    fn run(mut self, sessions: &Sessions, session: &Session) -> Result<Parting> {
        self.folder = sessions.folder(session);
        let over = loop {
            if let Some(over) = self.step().doing("read the terminal")? {
                break over;
            }
            let gives_up = self.signalled.is_some_and(|at| at.elapsed() > STALLED_PIPE_GRACE)
                && self.output.is_stalled();
            if gives_up && sessions.get(&session.id)?.status.state.has_ended() {
                break Over::KeeperGone;
            }
        };
        drop(self);
        match over {
            Over::Parted(parting) => Ok(parting),
            Over::KeeperGone => Ok(Parting::Ended(sessions.after_owner(session)?.status.into())),
        }
    }

    fn step(&mut self) -> io::Result<Step> {
        let shows_screen = self.console.output.is_terminal();
        let keyboard = self
            .keyboard
            .as_mut()
            .filter(|_| self.wants_keyboard)
            .and_then(|k| k.take(shows_screen));
        let mut sources = vec![self.signals.as_fd(), self.output.as_fd()];
        sources.extend(keyboard);
        // Without the keyboard, look now and then for a prompt, or for the shell to bring us to the foreground.
        let ready = watch::readable(&sources, keyboard.is_none().then_some(SLOWEST_SAMPLE))?;

        if !self.wants_keyboard && Instant::now() >= self.next_probe && !self.output.is_stalled() {
            self.next_probe = Instant::now() + SLOWEST_SAMPLE;
            self.tell(&Request::ProbeInput);
        }
        let mut step = self.signals.take().into_iter().find_map(|signal| self.on_signal(signal));
        step = step
            .or_else(|| self.output.take_news().into_iter().find_map(|news| self.on_news(news)));
        Ok(step.or_else(|| ready.get(2).filter(|&&typed| typed).and_then(|_| self.on_keys())))
    }

    fn on_signal(&mut self, signal: i32) -> Step {
        match signal {
            SIGWINCH | SIGCONT => {
                self.tell(&Request::Resize { size: keyboard::size_of(&self.console.output)? })
            }
            SIGHUP | SIGUSR1 => return DETACHED,
            _ if self.role != Role::StandIn => return DETACHED,
            _ => {
                self.signalled = (signal != SIGTSTP).then(Instant::now);
                self.tell(&Request::Signal { number: signal });
            }
        }
        None
    }

    fn on_news(&mut self, news: News) -> Step {
        match news {
            News::Reply(Reply::Status(status)) => return self.on_status(status),
            News::Reply(Reply::Suspended) => self.suspended = true,
            News::Reply(Reply::Input(probe)) if probe.is_waiting() => return self.on_prompt(),
            News::Reply(_) => {}
            News::KeeperGone => return Some(Over::KeeperGone),
            News::CannotWrite(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                match self.pipe_broke {
                    None => {
                        self.pipe_broke = Some(Instant::now());
                        self.tell(&Request::Signal { number: SIGPIPE });
                    }
                    Some(since) if since.elapsed() > BROKEN_PIPE_GRACE => self.tell(&Request::Kill),
                    Some(_) => {}
                }
            }
            // The terminal has hung up.
            News::CannotWrite(error) if error.raw_os_error() == Some(libc::EIO) => return DETACHED,
            News::CannotWrite(error) => return Some(Over::Parted(Parting::CannotWrite(error))),
        }
        None
    }

    fn on_status(&mut self, status: Status) -> Step {
        let suspended = std::mem::take(&mut self.suspended);
        let was_asking = self.question.take();
        match (status.state, self.role, self.keyboard.as_mut()) {
            (State::Failed, Role::StandIn, Some(_))
                if status.signal == Some(SIGINT)
                    && (self.typed_ctrl_c || self.signalled.is_some()) =>
            {
                if self.typed_ctrl_c {
                    let _ =
                        rustix::process::kill_current_process_group(rustix::process::Signal::INT);
                }
                return Some(Over::Parted(Parting::Interrupted(status.into())));
            }
            (State::Completed | State::Failed, ..) => {
                return Some(Over::Parted(Parting::Ended(status.into())));
            }
            (State::Paused, Role::StandIn, Some(keyboard)) if suspended => {
                keyboard.suspend_job();
                self.tell(&Request::Resume);
            }
            (State::Paused, Role::Visitor, _) if suspended => return DETACHED,
            (State::Paused, role, keyboard) if status.reason == Some(Reason::Approval) => {
                let asks = role != Role::Watcher && self.wants_keyboard;
                if was_asking.is_none() {
                    // What was typed before the code was shown is no answer to it.
                    keyboard.filter(|_| asks).into_iter().for_each(Keyboard::discard_input);
                    (self.console.notice)(Notice::Approval { status: &status, asks });
                }
                self.question = was_asking.or(asks.then(Question::default));
            }
            (State::Paused, ..) if is_with_model(&self.folder, &status) => {}
            // At a stop, the program shows a prompt of its own to whoever can type.
            (State::Paused, ..) if status.reason == Some(Reason::User) || !self.wants_keyboard => {
                (self.console.notice)(Notice::Paused(&status));
            }
            _ => {}
        }
        None
    }

    fn on_prompt(&mut self) -> Step {
        if self.keyboard.is_some() {
            self.wants_keyboard = true;
            return None;
        }
        if self.prompts.is_first() {
            (self.console.notice)(Notice::NobodyToType);
        }
        let Some(keys) = self.prompts.answer() else {
            return Some(Over::Parted(Parting::NeedsInput));
        };
        let _ = self.keeper.type_bytes(keys);
        None
    }

    fn on_keys(&mut self) -> Step {
        let Some(keys) = self.keyboard.as_mut()?.read() else { return DETACHED };
        self.typed_ctrl_c |= keys.contains(&3);
        let mut leaving = self.console.detach_key.encodings();
        if self.role == Role::Watcher {
            leaving.push(b"\x03".into());
        }
        let leaves_at = leaving.iter().filter_map(|key| memchr::memmem::find(&keys, key)).min();
        let keys = &keys[..leaves_at.unwrap_or(keys.len())];
        let typed = match &mut self.question {
            Some(question) => question.take(keys, &self.console.output),
            None => Some(Typed::Other(keys.into())),
        };
        match typed {
            Some(Typed::Verdict(approved)) => (self.console.notice)(Notice::Verdict(approved)),
            Some(Typed::Other(keys)) => _ = self.keeper.type_bytes(&keys),
            None => {}
        }
        leaves_at.and(DETACHED)
    }

    /// A failure means that the keeper has gone, which the output's thread reports.
    fn tell(&mut self, request: &Request) {
        let _ = self.keeper.send(request);
    }
}
