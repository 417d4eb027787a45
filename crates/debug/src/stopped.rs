//! What can be done at a stop.

mod steering;
mod surroundings;

use std::io;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use ados_store::Stop;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::steering::Step;
pub use self::surroundings::Surroundings;
use crate::dap::{self, Client, Frame, Response, Variable};
use crate::error::Doing;
use crate::socket::{Connection, PATIENCE};
use crate::{Error, Result};

/// In bytes. More than this goes through [`crate::Values`].
pub const LARGEST_ANSWER: usize = 64 << 20;
/// A variable is looked for by name among this many of its siblings.
const MOST_SEARCHED: usize = 10_000;

/// A connection to a stop. Frames are numbered from 0, the innermost of the program's own.
pub struct Stopped {
    pub stop: Stop,
    client: Client,
    thread: i64,
}

pub struct Page<T> {
    pub items: Vec<T>,
    pub total: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Locals,
    Globals,
}

pub enum Answer {
    /// An expression whose value the program gets.
    Result(String),
    Bytes(Vec<u8>),
    /// Code to run in the frame once the stop is over.
    Exec(String),
    /// An expression whose value is raised.
    Raise(String),
    /// Go on with whatever has been set so far.
    Continue,
    /// Load the edited source, and call the marked function again.
    Retry,
}

/// What an order says beside its message.
#[derive(Debug, Default, Deserialize)]
pub struct Order {
    pub current_code: Option<String>,
    /// What was wrong with the last answer.
    pub complaint: Option<String>,
    /// The source of its `check`.
    pub check: Option<String>,
    /// Names the call, if it reuses the code that answers it.
    pub remembered_at: Option<String>,
}

/// What came of code or an answer.
#[derive(Debug, Default, Deserialize)]
pub struct Ran {
    #[serde(default)]
    pub outcome: Outcome,
    /// The `repr` of what was returned or raised.
    #[serde(rename = "result")]
    pub value: Option<String>,
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    /// What went wrong: a traceback, or the complaint of the order's check.
    pub message: Option<String>,
    /// What it printed.
    pub output: Option<String>,
    /// Where the program has stopped since.
    #[serde(rename = "stop")]
    pub next_stop: Option<String>,
    /// The program will run the answer's code again at the same call.
    #[serde(default, rename = "remembered")]
    pub is_remembered: bool,
    /// The edited files that a retry loaded.
    #[serde(default)]
    pub loaded: Vec<String>,
    /// How a retry differed from the first call.
    #[serde(default)]
    pub cautions: Vec<String>,
}

/// The call of a marked function that has raised.
#[derive(Debug, Deserialize)]
pub struct FailedCall {
    /// The same through all its retries.
    pub call: String,
    pub function: String,
    /// The source has changed since the call began.
    pub outdated: bool,
    /// How a retry would differ from the first call.
    pub cautions: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    #[default]
    Returned,
    /// An evaluation raised; or the program got an answer's exception, as it was meant to.
    Raised,
    /// An answer's code failed, or the check complained. The program is still waiting.
    Rejected,
    /// The code led to another stop.
    Stopped,
    /// The answer was taken, and its code hadn't ended when the wait did.
    Running,
    /// The answer was taken, and the program ended before its code did.
    Exited,
}

impl Stopped {
    /// Attaches to a stop on this machine.
    pub fn attach(stop: &Stop) -> Result<Self> {
        Self::over(connect(stop)?, stop)
    }

    /// Attaches to the oldest of `stops` that isn't waiting for a newer one in its own thread.
    pub fn first_of<'a>(
        stops: impl IntoIterator<Item = &'a Stop>,
        mut attach: impl FnMut(&Stop) -> Result<Self>,
    ) -> Option<Result<Self>> {
        let mut last = None;
        for stop in stops {
            last = Some(attach(stop));
            if !matches!(last, Some(Err(Error::Blocked { .. }))) {
                break;
            }
        }
        last
    }

    pub(crate) fn over(connection: Connection, stop: &Stop) -> Result<Self> {
        let mut this = Self { stop: stop.clone(), client: Client::new(connection), thread: 0 };
        let greeting =
            json!({"clientID": "ados", "adapterID": "ados", "supportsVariableType": true});
        this.ask("initialize", greeting)?;
        // An adapter may answer `attach` only after `configurationDone`.
        let attach = this.send("attach", json!({}))?;
        this.event("initialized")?;
        this.ask("configurationDone", json!({}))?;
        this.body_of(attach)?;
        this.thread = this.event("stopped")?["threadId"].as_i64().unwrap_or_default();
        Ok(this)
    }

    pub fn order(&mut self) -> Result<Order> {
        match self.ask("ados/order", json!({})) {
            // A program with an older `pal`.
            Err(Error::Refused(_)) => Ok(Order::default()),
            body => parse(body?),
        }
    }

    pub fn stack(&mut self, skip: usize) -> Result<Page<Frame>> {
        let body = self.ask("stackTrace", json!({"threadId": self.thread, "startFrame": skip}))?;
        page(body, "stackFrames", "totalFrames", skip)
    }

    pub fn frame(&mut self, number: usize) -> Result<Frame> {
        let arguments = json!({"threadId": self.thread, "startFrame": number, "levels": 1});
        let frames: Vec<Frame> = parse(self.ask("stackTrace", arguments)?["stackFrames"].take())?;
        frames.into_iter().next().ok_or(Error::NoFrame(number))
    }

    /// A frame's variables, or the items or attributes that `path` leads to. Evaluates nothing.
    pub fn variables(
        &mut self,
        frame: &Frame,
        scope: Scope,
        path: &[String],
        skip: usize,
    ) -> Result<Page<Variable>> {
        let mut reference = self.scope(frame, scope)?;
        for (depth, name) in path.iter().enumerate() {
            let variable = self.child(reference, name)?;
            reference = variable.variables_reference;
            match path.get(depth + 1) {
                _ if variable.has_children() => {}
                Some(next) => return Err(Error::NoVariable(next.clone())),
                None => return Ok(Page { items: vec![variable], total: 1 }),
            }
        }
        self.children(reference, skip)
    }

    /// Runs code in a frame. The stop interrupts it after `limit`.
    pub fn evaluate(&mut self, frame: &Frame, code: &str, limit: Duration) -> Result<Ran> {
        self.run("evaluate", frame, code, limit)
    }

    /// Runs code in a forked copy of a Python program, which is thrown away. What the code does
    /// outside the process is real.
    pub fn try_in_fork(&mut self, frame: &Frame, code: &str, limit: Duration) -> Result<Ran> {
        self.run("ados/try", frame, code, limit)
    }

    /// Like [`Self::try_in_fork`], with the edited source loaded. Only at a [`FailedCall`].
    pub fn try_edits_in_fork(&mut self, frame: &Frame, code: &str, limit: Duration) -> Result<Ran> {
        self.run("ados/tryEdits", frame, code, limit)
    }

    fn run(&mut self, command: &str, frame: &Frame, code: &str, limit: Duration) -> Result<Ran> {
        let arguments = json!({
            "expression": code,
            "frameId": frame.id,
            "context": "watch",
            "timeout": limit.as_secs_f64(),
        });
        let request = self.send(command, arguments)?;
        let response = self.client.response(request, limit.saturating_add(PATIENCE));
        let response = response.map_err(|error| self.lost(error))?;
        let ran = self.ran(response)?;
        Ok(match ran.outcome {
            Outcome::Returned => ran,
            Outcome::Rejected => Ran { outcome: Outcome::Raised, value: None, ..ran },
            _ => Ran { value: None, ..ran },
        })
    }

    /// Returns once the stop is no longer listed and the outcome is known, or soon after `limit`.
    pub fn answer(&mut self, answer: Answer, limit: Duration) -> Result<Ran> {
        let (command, mut arguments) = match answer {
            Answer::Result(code) => ("ados/answer", json!({"result": code})),
            Answer::Bytes(bytes) => ("ados/answer", json!({"bytes": BASE64.encode(bytes)})),
            Answer::Exec(code) => ("ados/answer", json!({"exec": code})),
            Answer::Raise(code) => ("ados/answer", json!({"raise": code})),
            Answer::Retry => ("ados/retry", json!({})),
            Answer::Continue => ("continue", json!({"threadId": self.thread})),
        };
        arguments["timeout"] = limit.as_secs_f64().into();
        let request = self.send(command, arguments)?;
        let mut response = self.client.response(request, limit);
        let mut was_taken = self.client.take_event("continued").is_some();
        if !was_taken && response.as_ref().is_err_and(is_timeout) {
            // The stop is about to interrupt the expression, and say so.
            response = self.client.response(request, PATIENCE);
            was_taken = self.client.take_event("continued").is_some();
        }
        match response {
            Ok(response) => self.ran(response),
            Err(error) if was_taken && is_timeout(&error) => Ok(Ran::bare(Outcome::Running)),
            Err(_) if was_taken => Ok(Ran::bare(Outcome::Exited)),
            Err(error) => Err(self.lost(error)),
        }
    }

    /// `None` at any other kind of stop.
    pub fn failed_call(&mut self) -> Result<Option<FailedCall>> {
        match self.ask("ados/failure", json!({})) {
            Ok(mut body) => parse(body["failure"].take()),
            // A native debugger doesn't know the request.
            Err(Error::Refused(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Does the first half of [`Answer::Retry`]. If it is rejected, the program is as it was.
    pub fn load_edits(&mut self, limit: Duration) -> Result<Ran> {
        let request = self.send("ados/load", json!({"timeout": limit.as_secs_f64()}))?;
        let response = self.client.response(request, limit.saturating_add(PATIENCE));
        let response = response.map_err(|error| self.lost(error))?;
        self.ran(response)
    }

    /// Leaves the stop as it is. Returns once the events of what was done here are stored.
    pub fn detach(mut self) {
        let _ = self.ask("disconnect", json!({}));
    }

    fn scope(&mut self, frame: &Frame, scope: Scope) -> Result<i64> {
        let scopes: Vec<dap::Scope> =
            parse(self.ask("scopes", json!({"frameId": frame.id}))?["scopes"].take())?;
        let hint = if scope == Scope::Locals { "locals" } else { "globals" };
        Ok(scopes
            .iter()
            .find(|scope| scope.presentation_hint.as_deref() == Some(hint))
            .ok_or_else(|| Error::Refused(format!("this frame has no {hint}")))?
            .variables_reference)
    }

    fn child(&mut self, parent: i64, name: &str) -> Result<Variable> {
        let mut seen = 0;
        while seen < MOST_SEARCHED {
            let page = self.children(parent, seen)?;
            seen += page.items.len();
            let is_last = page.items.is_empty() || seen >= page.total;
            match page.items.into_iter().find(|variable| variable.name == name) {
                Some(variable) => return Ok(variable),
                None if is_last => return Err(Error::NoVariable(name.into())),
                None => {}
            }
        }
        Err(Error::Refused(format!("`{name}` is not among the first {MOST_SEARCHED} entries")))
    }

    fn children(&mut self, parent: i64, skip: usize) -> Result<Page<Variable>> {
        let body = self.ask("variables", json!({"variablesReference": parent, "start": skip}))?;
        page(body, "variables", "total", skip)
    }

    fn ran(&self, response: Response) -> Result<Ran> {
        if !response.success && response.body["raised"] == true {
            let ran = parse(response.body)?;
            return Ok(Ran { outcome: Outcome::Rejected, message: response.message, ..ran });
        }
        parse(self.successful(response)?)
    }

    fn ask(&mut self, command: &str, arguments: Value) -> Result<Value> {
        let request = self.send(command, arguments)?;
        self.body_of(request)
    }

    fn send(&mut self, command: &str, arguments: Value) -> Result<u64> {
        self.client.send(command, arguments).map_err(|error| self.lost(error))
    }

    fn body_of(&mut self, request: u64) -> Result<Value> {
        let response = self.client.response(request, PATIENCE).map_err(|error| self.lost(error))?;
        self.successful(response)
    }

    fn event(&mut self, name: &str) -> Result<Value> {
        Ok(self.client.event(name, PATIENCE).map_err(|error| self.lost(error))?.body)
    }

    fn successful(&self, response: Response) -> Result<Value> {
        match response.body["blockedBy"].as_str() {
            _ if response.success => Ok(response.body),
            Some(by) => Err(Error::Blocked { stop: self.stop.id.clone(), by: by.into() }),
            None => Err(Error::Refused(response.message.unwrap_or("the stop refused".into()))),
        }
    }

    /// A stop that ends says why, though we may notice first that it has hung up.
    fn lost(&mut self, error: io::Error) -> Error {
        let id = self.stop.id.clone();
        let farewell = self.client.event("terminated", Duration::ZERO).map(|event| event.body);
        match farewell.unwrap_or_default()["reason"].as_str() {
            Some("answered") => Error::Answered(id),
            Some("timeout") => Error::Expired(id),
            _ if is_timeout(&error) => Error::Busy(id),
            _ if is_hang_up(&error) => Error::Gone(id),
            _ => Error::Io { action: format!("talk to stop {id}"), source: error },
        }
    }
}

impl Ran {
    pub fn bare(outcome: Outcome) -> Self {
        Self { outcome, ..Self::default() }
    }
}

/// A connection on which nothing has been said yet.
pub fn open_for_editor(stop: &Stop) -> Result<UnixStream> {
    let path = Path::new(stop.address.trim_start_matches("unix:"));
    crate::socket::connect_unix(path).doing(format!("reach stop {}", stop.id))
}

pub(crate) fn connect(stop: &Stop) -> Result<Connection> {
    let path = stop.address.strip_prefix("unix:").ok_or(io::ErrorKind::Unsupported.into());
    match path.and_then(|path| Connection::to_unix(Path::new(path))) {
        Err(error) if is_hang_up(&error) => Err(Error::Gone(stop.id.clone())),
        connected => connected.doing(format!("reach stop {}", stop.id)),
    }
}

fn is_timeout(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock)
}

fn is_hang_up(error: &io::Error) -> bool {
    use io::ErrorKind::*;
    matches!(
        error.kind(),
        NotFound | ConnectionRefused | ConnectionReset | BrokenPipe | UnexpectedEof
    )
}

fn page<T: DeserializeOwned>(
    mut body: Value,
    items: &str,
    total: &str,
    skipped: usize,
) -> Result<Page<T>> {
    let items: Vec<T> = parse(body[items].take())?;
    let total = body[total].as_u64().map_or(skipped + items.len(), |total| total as usize);
    Ok(Page { items, total })
}

fn parse<T: DeserializeOwned>(value: Value) -> Result<T> {
    serde_json::from_value(value).doing("understand the stop's reply")
}
