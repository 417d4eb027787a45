//! One GET, within limits on size, time and redirects.

use std::io::{self, Read};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use flate2::read::{MultiGzDecoder, ZlibDecoder};
use ureq::config::{Config, ConfigBuilder};
use ureq::http::{Response, StatusCode, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};
use ureq::{Agent, Body};
use url::Url;

use crate::guard::place;
use crate::{Error, Result, Web};

/// After decompression.
pub(crate) const MOST_BYTES: usize = 8 << 20;
pub(crate) const MOST_REDIRECTS: usize = 10;

pub(crate) struct Fetched {
    /// Where the redirects ended.
    pub url: Url,
    pub content_type: String,
    pub body: Vec<u8>,
}

impl Web<'_> {
    pub(crate) fn fetch(&self, url: &Url) -> Result<Fetched> {
        let mut url = url.clone();
        for _ in 0..=MOST_REDIRECTS {
            url.set_fragment(None);
            let checked = Checked(self.guard.admit(&url, self.deadline)?);
            // A proxy would look the name up again.
            let config = client(self.deadline).proxy(None).build();
            let response = Agent::with_parts(config, DefaultConnector::new(), checked)
                .get(url.as_str())
                .header("accept", "text/html, text/*;q=0.9, */*;q=0.8")
                .header("accept-encoding", "gzip")
                .call()
                .map_err(|error| broken(&url, error))?;
            let (status, location) = (response.status(), header(&response, "location"));
            if status.is_redirection() && !location.is_empty() {
                url = url.join(&location).map_err(|why| Error::BadUrl { text: location, why })?;
            } else if status.is_success() {
                let content_type = header(&response, "content-type");
                return Ok(Fetched { body: body(&url, response)?, content_type, url });
            } else {
                return Err(Error::Status {
                    url: url.into(),
                    status: status_text(status.as_u16()),
                });
            }
        }
        Err(Error::Redirects)
    }
}

/// It follows no redirect by itself.
pub(crate) fn client(deadline: Instant) -> ConfigBuilder<AgentScope> {
    // As in `ados-model`: aws-lc takes far longer to build.
    #[allow(deprecated)]
    let crypto = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(crypto);
    Agent::config_builder()
        .tls_config(tls.build())
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_global(Some(deadline.saturating_duration_since(Instant::now())))
        .user_agent(concat!("ados/", env!("CARGO_PKG_VERSION")))
}

pub(crate) fn body(url: &Url, response: Response<Body>) -> Result<Vec<u8>> {
    if response.body().content_length().is_some_and(|length| length > MOST_BYTES as u64) {
        return Err(Error::TooLarge);
    }
    let coding = header(&response, "content-encoding").to_ascii_lowercase();
    let sent = response.into_body().into_reader();
    let plain: Box<dyn Read> = match coding.as_str() {
        "" | "identity" => Box::new(sent),
        "gzip" | "x-gzip" => Box::new(MultiGzDecoder::new(sent)),
        "deflate" => Box::new(ZlibDecoder::new(sent)),
        other => return Err(Error::NotText(format!("compressed with {other}"))),
    };
    let mut body = Vec::new();
    let read = plain.take(MOST_BYTES as u64 + 1).read_to_end(&mut body);
    read.map_err(|error| broken(url, error.into()))?;
    if body.len() > MOST_BYTES { Err(Error::TooLarge) } else { Ok(body) }
}

pub(crate) fn broken(url: &Url, error: ureq::Error) -> Error {
    let why = match error {
        ureq::Error::Timeout(_) => return Error::OutOfTime,
        ureq::Error::Io(error) if error.kind() == io::ErrorKind::TimedOut => {
            return Error::OutOfTime;
        }
        ureq::Error::Io(error) => error.to_string(),
        other => other.to_string(),
    };
    Error::Unreachable { place: place(url), why }
}

/// Such as `404 Not Found`.
pub(crate) fn status_text(status: u16) -> String {
    let reason = StatusCode::from_u16(status).ok().and_then(|code| code.canonical_reason());
    format!("{status} {}", reason.unwrap_or_default()).trim_end().into()
}

fn header(response: &Response<Body>, name: &str) -> String {
    let value = response.headers().get(name).map(|value| value.as_bytes());
    String::from_utf8_lossy(value.unwrap_or_default()).into()
}

/// Answers with the addresses that the guard passed, so that a name can't change its mind.
#[derive(Debug)]
struct Checked(Vec<SocketAddr>);

impl Resolver for Checked {
    fn resolve(
        &self,
        _: &Uri,
        _: &Config,
        _: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        const ROOM: usize = 16;
        let mut addresses = self.empty();
        self.0.iter().take(ROOM).for_each(|&address| addresses.push(address));
        Ok(addresses)
    }
}
