use std::io;

use crate::fetch::{MOST_BYTES, MOST_REDIRECTS};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{text}` is not a URL: {why}")]
    BadUrl { text: String, why: url::ParseError },
    #[error("refused: only http and https are fetched, not {0}")]
    Scheme(String),
    #[error("refused: {place} is a {kind} address, which web.allow doesn't list")]
    Refused { place: String, kind: &'static str },
    #[error("cannot reach {place}: {why}")]
    Unreachable { place: String, why: String },
    #[error("{url} answered {status}")]
    Status { url: String, status: String },
    #[error("the page redirects more than {MOST_REDIRECTS} times")]
    Redirects,
    #[error("the page is larger than {} MiB", MOST_BYTES >> 20)]
    TooLarge,
    #[error("the page's elements are nested too deeply")]
    TooDeep,
    #[error("the page is {0}, which is not text")]
    NotText(String),
    #[error("the page was not ready within the time limit")]
    OutOfTime,
    #[error("the page did not load: {0}")]
    NotLoaded(String),
    #[error("nothing is left of the query once secrets and local paths are taken out")]
    EmptyQuery,
    #[error("{service} {problem}")]
    Search { service: &'static str, problem: String, hint: String },
    #[error("Chromium is not installed")]
    NoChromium,
    #[error("Chromium can't make its sandbox here")]
    NoSandbox,
    #[error("Chromium failed: {0}")]
    Chromium(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Error {
    pub fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::BadUrl { .. } | Self::Scheme(_) => "give one such as https://example.org/page",
            Self::Refused { .. } => "if it is yours, add it to `web.allow` in your config",
            Self::Unreachable { .. } => "check the URL, and that the server is running",
            Self::Status { .. } | Self::Redirects | Self::NotLoaded(_) => {
                "check the URL; a page that needs a login can't be read"
            }
            Self::TooLarge | Self::TooDeep | Self::NotText(_) => "download it with curl instead",
            Self::OutOfTime => "raise --timeout",
            Self::EmptyQuery => "search for the error's own words",
            Self::Search { hint, .. } => hint,
            Self::NoChromium => {
                "install it (`apt-get install chromium`), or name it as `web.chromium` in your config"
            }
            Self::NoSandbox => "install `chromium-sandbox`, or allow user namespaces",
            Self::Chromium(_) => "check that it starts, or name another as `web.chromium`",
            Self::Io(_) => return None,
        };
        Some(hint.into())
    }
}
