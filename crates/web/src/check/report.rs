//! What a check found. Its text is read again by the `browser` rows of `ados-diagnose`.

use std::fmt;

use serde::Serialize;
use url::Url;

use crate::one_line;

#[derive(Debug)]
pub struct Report {
    pub url: Url,
    /// In the order in which they first happened.
    pub problems: Vec<Problem>,
    /// Occurrences of problems that there was no room for.
    pub omitted: usize,
    /// A PNG, if one was asked for and the page could be drawn.
    pub screenshot: Option<Vec<u8>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Problem {
    pub kind: Kind,
    pub message: String,
    /// Innermost first. For a request, what made it.
    pub stack: Vec<Frame>,
    pub count: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Exception,
    Rejection,
    Console,
    Request,
    /// It hung, crashed or never finished loading.
    Page,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Frame {
    pub function: Option<String>,
    /// Of the script, or of its source where there is a source map.
    pub url: String,
    /// The project's file, where one is known.
    pub file: Option<String>,
    pub line: u32,
    pub column: u32,
}

impl Problem {
    pub(crate) fn new(kind: Kind, message: &str, stack: Vec<Frame>) -> Self {
        Self { kind, message: one_line(message), stack, count: 1 }
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        (self.kind, &self.message, self.stack.first())
            == (other.kind, &other.message, other.stack.first())
    }
}

impl fmt::Display for Report {
    /// The page's own origin is left out, so that the text is the same on any port.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let origin = format!("{}/", self.url.origin().ascii_serialization());
        let short = |text: &str| match self.url.has_host() {
            true => one_line(&text.replace(&origin, "/")),
            false => one_line(text),
        };
        for Problem { kind, message, stack, count } in &self.problems {
            let label = match kind {
                Kind::Exception => "uncaught exception",
                Kind::Rejection => "unhandled rejection",
                Kind::Console => "console error",
                Kind::Request => "failed request",
                Kind::Page => "stuck page",
            };
            let message = if message.is_empty() { "(no message)" } else { message };
            writeln!(f, "{label}: {}", short(message))?;
            for Frame { function, url, file, line, column } in stack {
                let script = url.split(['?', '#']).next().unwrap_or(url);
                let place = format!("{}:{line}:{column}", short(file.as_deref().unwrap_or(script)));
                match function {
                    Some(function) => writeln!(f, "    at {} ({place})", one_line(function))?,
                    None => writeln!(f, "    at {place}")?,
                }
            }
            if *count > 1 {
                writeln!(f, "    ({count} times)")?;
            }
        }
        let url = &self.url;
        match (self.problems.len(), self.omitted) {
            (0, _) => write!(f, "web check passed: {url}"),
            (1, _) => write!(f, "web check failed: 1 problem at {url}"),
            (count, 0) => write!(f, "web check failed: {count} problems at {url}"),
            (count, more) => {
                write!(f, "web check failed: {count} problems at {url}, and {more} not shown")
            }
        }
    }
}
