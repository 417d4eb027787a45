//! Folds a page's events into its problems, and into whether it is still loading.

use std::collections::HashMap;
use std::time::Instant;

use serde_json::Value;
use url::Url;

use super::gate::Gate;
use super::remote::{self, items, text};
use crate::fetch::status_text;
use crate::{Frame, Kind, Problem, one_line};

/// Occurrences. A page that fails in a loop says no more after these.
const MOST_PROBLEMS: usize = 5000;

pub(crate) struct Seen {
    /// Each with its exception's id, by which a rejection that is handled late is taken back.
    problems: Vec<(Option<String>, Problem)>,
    /// Why the page itself, as against something in it, did not arrive.
    pub page_failure: Option<String>,
    /// The URL of each script's source map, by the script's.
    pub source_maps: HashMap<String, String>,
    pub(super) loaded: Option<Instant>,
    pub(super) has_crashed: bool,
    main_frame: Value,
    main_session: String,
    pending: HashMap<String, Request>,
    last_request: Instant,
    script_urls: HashMap<String, String>,
}

struct Request {
    method: String,
    url: String,
    initiator: Vec<Frame>,
    is_page: bool,
}

impl Seen {
    pub(super) fn new(main_frame: Value, main_session: String) -> Self {
        Self {
            problems: Vec::new(),
            page_failure: None,
            source_maps: HashMap::new(),
            loaded: None,
            has_crashed: false,
            main_frame,
            main_session,
            pending: HashMap::new(),
            last_request: Instant::now(),
            script_urls: HashMap::new(),
        }
    }

    pub(crate) fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.problems.iter().map(|(_, problem)| problem)
    }

    pub(crate) fn unanswered(&self) -> impl Iterator<Item = &str> {
        self.pending.values().map(|request| &*request.url)
    }

    pub(super) fn idle_since(&self) -> Option<Instant> {
        self.pending.is_empty().then_some(self.last_request)
    }

    pub(super) fn note(&mut self, event: &Value, gate: &Gate) {
        let (about, session) = (&event["params"], text(&event["sessionId"]));
        let in_session = |id: &Value| format!("{session} {id}");
        match text(&event["method"]) {
            "Page.loadEventFired" => self.loaded = Some(Instant::now()),
            "Inspector.targetCrashed" => self.has_crashed |= session == self.main_session,
            "Runtime.exceptionThrown" => {
                let details = &about["exceptionDetails"];
                self.add(Some(in_session(&details["exceptionId"])), exception(details));
            }
            "Runtime.exceptionRevoked" => {
                let handled = Some(in_session(&about["exceptionId"]));
                self.problems.retain(|(id, _)| *id != handled);
            }
            "Runtime.consoleAPICalled" if matches!(text(&about["type"]), "error" | "assert") => {
                self.add(None, console_error(about));
            }
            "Log.entryAdded" => self.logged(&about["entry"], gate),
            "Debugger.scriptParsed" if !text(&about["url"]).is_empty() => {
                let (url, map) = (text(&about["url"]), text(&about["sourceMapURL"]));
                self.script_urls.insert(in_session(&about["scriptId"]), url.into());
                if !map.is_empty() {
                    self.source_maps.insert(url.into(), map.into());
                }
            }
            "Network.requestWillBeSent" => self.requested(about),
            "Network.responseReceived" => match about["response"]["status"].as_u64() {
                Some(status @ 400..1000) => {
                    self.ended(about, Some(&status_text(status as u16)), gate)
                }
                // A stream has no end to wait for.
                _ if matches!(text(&about["type"]), "EventSource" | "Media") => {
                    self.ended(about, None, gate);
                }
                _ => {}
            },
            "Network.loadingFinished" => self.ended(about, None, gate),
            "Network.loadingFailed" => {
                let reasons = [
                    &about["corsErrorStatus"]["corsError"],
                    &about["errorText"],
                    &about["blockedReason"],
                ];
                let why = reasons.into_iter().map(text).find(|why| !why.is_empty());
                self.ended(about, why.filter(|_| about["canceled"] != true), gate);
            }
            _ => {}
        }
    }

    /// The navigation was turned down, which a failed request may have said already.
    pub(super) fn never_loaded(&mut self, url: &Url, error: &str, gate: &Gate) {
        if self.page_failure.is_none() {
            let page = self.pending.values().find(|request| request.is_page);
            let url = page.map_or(url.as_str(), |page| &page.url).into();
            let request =
                Request { method: "GET".into(), url, initiator: Vec::new(), is_page: true };
            self.failed(request, error, gate);
        }
    }

    pub(super) fn frames_of_pause(&self, pause: &Value) -> Vec<Frame> {
        let frames = items(&pause["params"]["callFrames"]).filter_map(|frame| {
            let script = format!("{} {}", text(&pause["sessionId"]), frame["location"]["scriptId"]);
            remote::frame(
                &frame["functionName"],
                self.script_urls.get(&script)?,
                &frame["location"],
            )
        });
        frames.take(remote::MOST_FRAMES).collect()
    }

    fn requested(&mut self, about: &Value) {
        let url = text(&about["request"]["url"]);
        // The browser asks for this by itself, whether or not the site has one.
        if about["type"] == "Other" && url.ends_with("/favicon.ico") {
            return;
        }
        let request = Request {
            method: text(&about["request"]["method"]).into(),
            url: url.into(),
            initiator: remote::frames(&about["initiator"]),
            is_page: about["type"] == "Document" && about["frameId"] == self.main_frame,
        };
        self.pending.insert(text(&about["requestId"]).into(), request);
    }

    fn ended(&mut self, about: &Value, failure: Option<&str>, gate: &Gate) {
        let Some(request) = self.pending.remove(text(&about["requestId"])) else { return };
        self.last_request = Instant::now();
        if let Some(error) = failure {
            self.failed(request, error, gate);
        }
    }

    fn failed(&mut self, request: Request, error: &str, gate: &Gate) {
        let Request { method, url, initiator, is_page } = request;
        let message = format!("{method} {url}: {}", gate.explain(&url, error));
        if is_page {
            self.page_failure = Some(one_line(&message));
        }
        self.add(None, Problem::new(Kind::Request, &message, initiator));
    }

    /// The browser's own complaints. Those about HTTP repeat the events; a WebSocket's don't.
    fn logged(&mut self, entry: &Value, gate: &Gate) {
        let message = text(&entry["text"]);
        if entry["level"] != "error" || entry["source"] == "worker" {
            return;
        }
        if entry["source"] != "network" {
            self.add(None, Problem::new(Kind::Console, message, remote::frames(entry)));
        } else if let Some(rest) = message.strip_prefix("WebSocket connection to '")
            && let Some((url, error)) = rest.split_once("' failed: ")
        {
            let (method, initiator) = ("GET".into(), remote::frames(entry));
            self.failed(
                Request { method, url: url.into(), initiator, is_page: false },
                error,
                gate,
            );
        }
    }

    fn add(&mut self, id: Option<String>, problem: Problem) {
        if self.problems.len() < MOST_PROBLEMS {
            self.problems.push((id, problem));
        }
    }
}

fn exception(details: &Value) -> Problem {
    let (heading, thrown) = (text(&details["text"]), &details["exception"]);
    let kind = if heading.contains("(in promise)") { Kind::Rejection } else { Kind::Exception };
    let message = match thrown.is_object() {
        true => remote::describe(thrown),
        false => heading.trim_start_matches("Uncaught ").into(),
    };
    let stack = Some(remote::frames_of_error(thrown)).filter(|frames| !frames.is_empty());
    Problem::new(kind, &message, stack.unwrap_or_else(|| remote::frames(details)))
}

fn console_error(call: &Value) -> Problem {
    let heading = if call["type"] == "assert" { "Assertion failed: " } else { "" };
    let stack = items(&call["args"]).map(remote::frames_of_error).find(|it| !it.is_empty());
    let message = format!("{heading}{}", remote::format(&call["args"]));
    Problem::new(Kind::Console, &message, stack.unwrap_or_else(|| remote::frames(call)))
}
