//! Takes secrets out of text: the values of secret-looking variables, and strings with the shape of
//! a key, a token or a password. No I/O.

mod shapes;
mod variables;

use std::borrow::Cow;
use std::ffi::OsString;
use std::fmt;
use std::ops::Range;

/// What stands in for a secret.
pub const MASK: &str = "[redacted]";

/// Cheap to make: patterns are compiled once a process, by the first call of `redact`.
#[derive(Clone, Default)]
pub struct Redactor {
    /// Longest first, with no repeats and no line ends.
    values: Vec<String>,
}

impl Redactor {
    pub fn from_env(vars: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        let mut values = Vec::new();
        for (name, value) in vars {
            let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
            values.extend(variables::secrets(&name, &value).map(str::to_owned));
        }
        values.sort_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
        values.dedup();
        Self { values }
    }

    /// Replaces each secret with [`MASK`]. Line ends stay, so line numbers still hold.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut secrets = shapes::find(text);
        for value in &self.values {
            secrets.extend(text.match_indices(value).map(|(at, _)| at..at + value.len()));
        }
        if secrets.is_empty() { Cow::Borrowed(text) } else { Cow::Owned(mask(text, secrets)) }
    }

    /// The secrets that came from variables, longest first. None holds a line end.
    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.values.iter().map(String::as_str)
    }
}

impl fmt::Debug for Redactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Redactor({} values)", self.values.len())
    }
}

/// Secrets that overlap share one mask, so that no piece of either is left.
fn mask(text: &str, mut secrets: Vec<Range<usize>>) -> String {
    secrets.sort_by_key(|secret| secret.start);
    let mut masked = String::with_capacity(text.len());
    let mut done = 0;
    for secret in secrets {
        if secret.start >= done {
            masked.push_str(&text[done..secret.start]);
            masked.push_str(MASK);
        }
        done = done.max(secret.end);
    }
    masked + &text[done..]
}
