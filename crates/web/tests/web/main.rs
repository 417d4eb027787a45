//! Every server here is the test's own, on loopback.

mod chromium;
mod guard;
mod read;
mod search;

use std::time::{Duration, Instant};

use ados_testkit::model_server::Response;
use ados_web::{Guard, Url, Web};

/// Only reached when a test is failing.
const PATIENCE: Duration = Duration::from_secs(90);

/// With only the host and port of `url` allowed.
fn visiting<T>(url: &str, time: Duration, act: impl FnOnce(Web<'_>, &Url) -> T) -> T {
    let urls = [Url::parse(url).unwrap()];
    let guard = &Guard::allowing(&[], &urls);
    act(Web { guard, chromium: None, deadline: Instant::now() + time }, &urls[0])
}

fn html(body: impl Into<Vec<u8>>) -> Response {
    Response::page("text/html", body)
}
