//! One stop: its socket, its entry in the session, and the ways in which it ends.

use std::fs;
use std::io::BufReader;
use std::os::fd::AsFd;
use std::os::unix::net::UnixListener;
use std::time::{Duration, Instant};

use ados_session::{KeeperClient, snapshots};
use ados_store::{Reason, Stop};
use serde_json::{Value, json};

use super::Host;
use super::failure::Halt;
use super::requests::{Answer, Inspection};
use super::running::Motion;
use crate::dap::wire;
use crate::error::Doing;
use crate::native::asking;
use crate::native::brief::Ask;
use crate::native::process::{self, Status};
use crate::native::signals::Message;
use crate::socket::{Connection, PATIENCE, first_readable, listen_unix};
use crate::{Result, random_hex};

/// Only a tracer is told that a process has a signal waiting, or has been killed.
pub(super) const LOOK_EVERY: Duration = Duration::from_millis(200);

/// Whoever sends one of these wants the program to act on it now.
const URGENT: [i32; 4] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT];

enum Ending {
    /// By this client's request, which awaits its response.
    Answered(Motion, Guest, Value),
    TimedOut,
    /// The program was signalled or killed, or the session or debugger has gone.
    Abandoned,
}

pub(super) struct Guest {
    connection: BufReader<Connection>,
    last_sent: u64,
}

impl Host<'_> {
    /// Says how the program is to go on, unless it is to be left at once.
    pub(super) fn serve(&mut self, halt: &Halt) -> Result<Option<Motion>> {
        let id = random_hex()[..6].to_owned();
        let socket = self.folder.join(format!("stop-{id}.sock"));
        let listener = listen_unix(&socket).doing("open the stop's socket")?;
        let stop = self.stop(&id, format!("unix:{}", socket.display()), halt)?;
        let mut keeper = KeeperClient::connect(&self.session.id, &self.folder)?;
        keeper.open_stop(stop)?;
        asking::reply(&self.folder, self.brief.pid, &Ok(None));

        let mut guests = Vec::new();
        let ending =
            self.attend_to(&listener, &mut guests, Inspection::new(&id, halt, &mut keeper));
        let ending = ending.unwrap_or(Ending::Abandoned);
        let _ = fs::remove_file(socket);
        let (outcome, farewell) = match &ending {
            Ending::Answered(..) => ("continued", "answered"),
            Ending::TimedOut => ("timeout", "timeout"),
            Ending::Abandoned => ("abandoned", "abandoned"),
        };
        if matches!(ending, Ending::TimedOut) {
            let _ = fs::write(snapshots::release_mark(&self.folder), "");
            if !halt.cause.is_failure() {
                let _ = self.snapshot(halt).save(&self.folder);
            }
        }
        let _ = keeper.record("answer", json!({"stop": id, "outcome": outcome}));
        let _ = keeper.close_stop(&id);
        guests.iter_mut().for_each(|guest| guest.event("terminated", json!({"reason": farewell})));
        let Ending::Answered(motion, mut guest, request) = ending else { return Ok(None) };
        guest.event("continued", json!({"threadId": halt.thread, "allThreadsContinued": true}));
        guest.respond(&request, Ok(json!({"allThreadsContinued": true})));
        Ok(Some(motion))
    }

    fn stop(&mut self, id: &str, address: String, halt: &Halt) -> Result<Stop> {
        let thread = self.threads()?.into_iter().find(|thread| thread.0 == halt.thread);
        let place = halt.place.as_ref().filter(|frame| !frame.is_library);
        Ok(Stop {
            id: id.into(),
            reason: if halt.cause.is_failure() { Reason::Crash } else { Reason::Breakpoint },
            message: Some(halt.message.clone()),
            pid: self.pid,
            thread: halt.test.clone().or(thread.map(|thread| thread.1)),
            file: place.and_then(|frame| Some(frame.file.as_ref()?.to_string_lossy().into())),
            line: place.map(|frame| frame.line).filter(|&line| line > 0),
            function: halt.place.as_ref().map(|frame| frame.function.clone()),
            address,
            debugger: Some(self.debugger.adapter.name.into()),
        })
    }

    fn attend_to(
        &mut self,
        listener: &UnixListener,
        guests: &mut Vec<Guest>,
        mut inspection: Inspection<'_>,
    ) -> Result<Ending> {
        let deadline = Instant::now().checked_add(self.session.watch.hold_time);
        loop {
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Ok(Ending::TimedOut);
            }
            if self.is_needed_elsewhere() {
                return Ok(Ending::Abandoned);
            }
            self.set_idle(true);
            let mut sources =
                vec![self.inbox.as_fd(), self.debugger.client.as_fd(), listener.as_fd()];
            sources.extend(guests.iter().map(|guest| guest.connection.get_ref().as_fd()));
            let ready = match guests.iter().position(|guest| !guest.connection.buffer().is_empty())
            {
                Some(guest) => Some(3 + guest),
                None => {
                    first_readable(&sources, Some(Instant::now() + LOOK_EVERY)).doing("wait")?
                }
            };
            match ready {
                None => {}
                Some(0) => match self.inbox.next().doing("wait")? {
                    Message::Quit => return Ok(Ending::Abandoned),
                    Message::Asked(Ask::Hold, pid) => asking::reply(&self.folder, pid, &Ok(None)),
                    Message::Asked(Ask::Picture, _) => self.send_picture()?,
                    Message::Child => {}
                },
                Some(1) => {
                    self.debugger.client.receive(PATIENCE).doing("hear from the debugger")?
                }
                Some(2) => guests.extend(Guest::admit(listener)),
                Some(index) => {
                    let mut guest = guests.remove(index - 3);
                    let Some(request) = guest.request() else { continue };
                    self.set_idle(false);
                    match self.answer(&mut inspection, &mut guest, &request) {
                        Answer::Given => guests.push(guest),
                        Answer::Left => {}
                        Answer::GoOn(motion) => {
                            return Ok(Ending::Answered(motion, guest, request));
                        }
                    }
                }
            }
        }
    }

    fn is_needed_elsewhere(&self) -> bool {
        let has_urgent_signal = |status: Status| {
            URGENT
                .iter()
                .any(|&signal| status.has("ShdPnd", signal) && !status.has("SigIgn", signal))
        };
        !self.has_keeper()
            || !process::is_alive(self.pid)
            || Status::of(self.brief.pid).is_none_or(has_urgent_signal)
    }
}

impl Guest {
    fn admit(listener: &UnixListener) -> Option<Self> {
        let connection = Connection::from_unix(listener.accept().ok()?.0).ok()?;
        Some(Self { connection: BufReader::new(connection), last_sent: 0 })
    }

    fn request(&mut self) -> Option<Value> {
        self.connection.get_mut().allow(PATIENCE);
        wire::read(&mut self.connection).ok()
    }

    /// A failure has a message and a body.
    pub(super) fn respond(&mut self, request: &Value, outcome: Result<Value, (String, Value)>) {
        let mut response = match outcome {
            Ok(body) => json!({"success": true, "body": body}),
            Err((message, body)) => json!({"success": false, "message": message, "body": body}),
        };
        (response["request_seq"], response["command"]) =
            (request["seq"].clone(), request["command"].clone());
        self.send("response", response);
    }

    pub(super) fn event(&mut self, name: &str, body: Value) {
        self.send("event", json!({"event": name, "body": body}));
    }

    fn send(&mut self, kind: &str, mut message: Value) {
        self.last_sent += 1;
        (message["seq"], message["type"]) = (self.last_sent.into(), kind.into());
        let _ = wire::write(self.connection.get_mut(), &message);
    }
}
