//! A loopback HTTP server that plays a model from a script, and records what it was sent.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

pub struct ModelServer {
    address: SocketAddr,
    requests: Arc<Mutex<Vec<Request>>>,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    pub authorization: Option<String>,
    pub body: Value,
}

#[derive(Clone)]
pub enum Response {
    Http {
        status: u16,
        headers: String,
        body: String,
    },
    /// Closes the connection without a word.
    HangUp,
    /// Says nothing until the client goes away.
    Silence,
}

impl ModelServer {
    /// Answers the requests in order. The last response is repeated for any further ones.
    pub fn start(script: impl IntoIterator<Item = Response>) -> Self {
        let script: Vec<Response> = script.into_iter().collect();
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free loopback port");
        let address = listener.local_addr().expect("a bound socket has an address");
        let requests = Arc::new(Mutex::new(Vec::new()));
        let seen = Arc::clone(&requests);
        thread::spawn(move || {
            for (turn, stream) in listener.incoming().flatten().enumerate() {
                // A client that leaves early is the test's business.
                let _ = serve(&stream, &script[turn.min(script.len() - 1)], &seen);
            }
        });
        Self { address, requests }
    }

    pub fn base_url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().expect("the server does not panic").clone()
    }
}

impl Request {
    /// The text of all messages.
    pub fn prompt(&self) -> String {
        let messages = self.body["messages"].as_array().into_iter().flatten();
        messages.filter_map(|message| message["content"].as_str()).collect::<Vec<_>>().join("\n")
    }
}

impl Response {
    /// A finished reply that used 100 tokens in and 20 out.
    pub fn says(text: &str) -> Self {
        Self::completion(text, "stop")
    }

    pub fn completion(text: &str, finish_reason: &str) -> Self {
        let message = json!({ "role": "assistant", "content": text });
        let body = json!({
            "choices": [{ "index": 0, "message": message, "finish_reason": finish_reason }],
            "usage": { "prompt_tokens": 100, "completion_tokens": 20 },
        });
        Self::raw(200, &body.to_string())
    }

    pub fn error(status: u16, code: &str, message: &str) -> Self {
        Self::raw(status, &json!({ "error": { "code": code, "message": message } }).to_string())
    }

    pub fn raw(status: u16, body: &str) -> Self {
        Self::Http { status, headers: String::new(), body: body.to_owned() }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        if let Self::Http { headers, .. } = &mut self {
            *headers += &format!("{name}: {value}\r\n");
        }
        self
    }
}

fn serve(
    mut stream: &TcpStream,
    response: &Response,
    seen: &Mutex<Vec<Request>>,
) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> =
        (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| {
        let mut fields = head.iter().filter_map(|line| line.split_once(": "));
        fields.find(|field| field.0.eq_ignore_ascii_case(name)).map(|field| field.1.to_owned())
    };
    let mut body = vec![0; header("content-length").and_then(|n| n.parse().ok()).unwrap_or(0)];
    reader.read_exact(&mut body)?;
    seen.lock().expect("no test panics while it holds the lock").push(Request {
        path: head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default().to_owned(),
        authorization: header("authorization"),
        body: serde_json::from_slice(&body).unwrap_or_default(),
    });
    match response {
        Response::Http { status, headers, body } => {
            let head = format!("HTTP/1.1 {status} Scripted\r\nconnection: close\r\n{headers}");
            stream
                .write_all(format!("{head}content-length: {}\r\n\r\n{body}", body.len()).as_bytes())
        }
        Response::HangUp => Ok(()),
        Response::Silence => io::copy(&mut reader, &mut io::sink()).map(drop),
    }
}
