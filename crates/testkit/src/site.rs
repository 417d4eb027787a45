//! A web server on loopback, whose pages are a function of the path.

use std::io::{self, BufReader};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;

use crate::model_server::{Request, Response};

/// It serves until the test's process ends.
pub struct Site {
    pub port: u16,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Site {
    /// `page` is given the path without its query.
    pub fn start(page: impl Fn(&str) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let port = listener.local_addr().expect("it is bound").port();
        let site = Self { port, requests: Arc::default() };
        let (requests, page) = (site.requests.clone(), Arc::new(page));
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (requests, page) = (requests.clone(), page.clone());
                thread::spawn(move || -> io::Result<()> {
                    let mut reader = BufReader::new(&stream);
                    let (method, request) = Request::read(&mut reader)?;
                    let path = request.path.split('?').next().unwrap_or_default().to_owned();
                    requests.lock().expect("nothing panics under the lock").push(request);
                    page(&path).send(&method, reader)
                });
            }
        });
        site
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    /// One for each connection, even if it asked for nothing.
    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().expect("nothing panics under the lock").clone()
    }
}

impl Response {
    pub fn page(content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        let headers = format!("content-type: {content_type}\r\n");
        Self::Http { status: 200, headers, body: body.into() }
    }

    pub fn redirect(to: &str) -> Self {
        Self::raw(302, "").header("location", to)
    }
}
