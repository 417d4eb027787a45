//! A listener, seen by a debug command on another machine.

use std::io;
use std::net::{TcpStream, ToSocketAddrs};

use ados_store::Stop;

use super::link::{Link, Message, out_of_turn};
use super::token;
use crate::error::Doing;
use crate::socket::{Connection, PATIENCE};
use crate::{Error, Result, Stopped};

pub struct Remote {
    /// `HOST:PORT`.
    pub place: String,
    token: String,
}

impl Remote {
    /// `None` unless `text` starts with `tcp://`. `usual_token` serves an address that has none.
    pub fn parse(text: &str, usual_token: Option<&str>) -> Option<Result<Self>> {
        let rest = text.strip_prefix("tcp://")?.trim_end_matches('/');
        let (token, place) =
            rest.split_once('@').map_or((usual_token, rest), |(a, b)| (Some(a), b));
        let has_port = place.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        Some(match token.filter(|token| !token.is_empty()) {
            _ if !has_port => Err(Error::BadAddress),
            Some(token) => Ok(Self { place: place.into(), token: token.into() }),
            None => Err(Error::NoToken),
        })
    }

    /// Oldest first.
    pub fn stops(&self) -> Result<Vec<Stop>> {
        match self.ask(&Message::ListStops)?.1 {
            Message::Stops { stops } => Ok(stops),
            _ => Err(out_of_turn()).doing("list the stops"),
        }
    }

    pub fn attach(&self, stop: &Stop) -> Result<Stopped> {
        let (link, _) = self.ask(&Message::Debug { stop: stop.id.clone() })?;
        Stopped::over(link.connection, stop)
    }

    fn ask(&self, request: &Message) -> Result<(Link, Message)> {
        let action = || format!("reach the listener at {}", self.place);
        let mut link = Link::new(self.connect().doing(action())?);
        token::present(&self.token, &mut link)?;
        match link.send(request).and_then(|()| link.message()).doing(action())? {
            Message::Refused { message } => Err(Error::Refused(message)),
            reply => Ok((link, reply)),
        }
    }

    fn connect(&self) -> io::Result<Connection> {
        let mut stream = Err(io::ErrorKind::NotFound.into());
        for address in self.place.to_socket_addrs()? {
            stream = stream.or_else(|_| TcpStream::connect_timeout(&address, PATIENCE));
        }
        Connection::from_tcp(stream?)
    }
}
