//! A SOCKS5 proxy that makes a page's connections for it, each to an address that the guard passed.
//!
//! Chromium hands it names unresolved, so redirects, frames, workers and WebSockets all meet the
//! same check as a plain fetch.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use url::Url;

use crate::guard::place;
use crate::{Error, Guard, Result};

const CONNECT_TIME: Duration = Duration::from_secs(10);
const NO_AUTHENTICATION: [u8; 2] = [5, 0];
const CONNECT_BY_NAME: [u8; 4] = [5, 1, 0, 3];
const CONNECTED: [u8; 10] = [5, 0, 0, 1, 0, 0, 0, 0, 0, 0];
const FAILED: [u8; 10] = [5, 1, 0, 1, 0, 0, 0, 0, 0, 0];

pub(super) struct Gate {
    address: SocketAddr,
    shared: Arc<Shared>,
}

struct Shared {
    guard: Guard,
    /// Why each `host:port` was not reached. SOCKS can't tell Chromium that.
    failures: Mutex<HashMap<String, String>>,
    listener: TcpListener,
}

impl Gate {
    pub(super) fn open(guard: Guard) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let address = listener.local_addr()?;
        let shared = Arc::new(Shared { guard, failures: Mutex::default(), listener });
        let serving = shared.clone();
        thread::spawn(move || {
            for client in serving.listener.incoming().map_while(Result::ok) {
                let serving = serving.clone();
                let _ = thread::Builder::new().spawn(move || serving.serve(&client));
            }
        });
        Ok(Self { address, shared })
    }

    pub(super) fn url(&self) -> String {
        format!("socks5://{}", self.address)
    }

    /// Why a request failed, given Chromium's name for the error.
    pub(super) fn explain(&self, url: &str, error: &str) -> String {
        let known = Url::parse(url).ok().filter(|_| error.contains("SOCKS"));
        let why =
            known.and_then(|url| self.shared.failures.lock().ok()?.get(&place(&url)).cloned());
        why.unwrap_or_else(|| error.into())
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        // This ends the wait for the next client.
        let _ = rustix::net::shutdown(&self.shared.listener, rustix::net::Shutdown::Both);
    }
}

impl Shared {
    fn serve(&self, mut client: &TcpStream) -> io::Result<()> {
        client.set_read_timeout(Some(CONNECT_TIME))?;
        let url = greet(client)?;
        let server = match self.connect(&url) {
            Ok(server) => server,
            Err(error) => {
                let why = match error {
                    Error::Unreachable { why, .. } => why,
                    other => other.to_string(),
                };
                if let Ok(mut failures) = self.failures.lock() {
                    failures.insert(place(&url), why);
                }
                return client.write_all(&FAILED);
            }
        };
        client.write_all(&CONNECTED)?;
        client.set_read_timeout(None)?;
        thread::scope(|scope| {
            scope.spawn(|| relay(client, &server));
            relay(&server, client);
        });
        Ok(())
    }

    fn connect(&self, url: &Url) -> Result<TcpStream> {
        let mut first_failure = None;
        for address in self.guard.admit(url, Instant::now() + CONNECT_TIME)? {
            match TcpStream::connect_timeout(&address, CONNECT_TIME) {
                Ok(server) => return Ok(server),
                Err(error) => first_failure.get_or_insert(error.kind()),
            };
        }
        Err(io::Error::from(first_failure.unwrap_or(io::ErrorKind::HostUnreachable)).into())
    }
}

/// Reads where the client wants to go. Chromium sends even an address as a name.
fn greet(mut client: &TcpStream) -> io::Result<Url> {
    let take = move |count: u8| {
        let (mut client, mut bytes) = (client, vec![0; count.into()]);
        client.read_exact(&mut bytes).map(|()| bytes)
    };
    take(take(2)?[1])?;
    client.write_all(&NO_AUTHENTICATION)?;
    if take(4)? != CONNECT_BY_NAME {
        return Err(io::ErrorKind::Unsupported.into());
    }
    let (name, port) = (take(take(1)?[0])?, take(2)?);
    let (name, port) = (String::from_utf8_lossy(&name), u16::from_be_bytes([port[0], port[1]]));
    let host = if name.contains(':') { format!("[{name}]") } else { name.into() };
    Url::parse(&format!("http://{host}:{port}")).map_err(io::Error::other)
}

fn relay(mut from: &TcpStream, mut to: &TcpStream) {
    let _ = to.set_nodelay(true);
    let _ = io::copy(&mut from, &mut to);
    let _ = to.shutdown(Shutdown::Both);
}
