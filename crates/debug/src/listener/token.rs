//! Over TCP each end shows that it has the token, which itself never travels.
//!
//! A proof is the HMAC-SHA256, keyed by the token, of "ROLE LISTENER'S-NONCE CLIENT'S-NONCE". The
//! client goes first, so a stranger learns nothing from connecting.

use ring::hmac;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::link::{Link, Message, VERSION, out_of_turn};
use crate::error::Doing;
use crate::{Error, Result, random_hex};

const ACTION: &str = "prove the token";
/// A value that is cut short shows only part of a token. Fewer characters match by chance.
const SHORTEST_CONCEALED: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Access {
    Full,
    Look,
}

pub(super) struct Tokens {
    pub full: String,
    pub look: String,
}

impl Tokens {
    pub(super) fn new() -> Self {
        Self { full: random_hex(), look: random_hex() }
    }

    /// The listener's part.
    pub(super) fn challenge(&self, link: &mut Link) -> Result<Access> {
        let listener = random_hex();
        link.send(&Message::Hello { version: VERSION, nonce: Some(listener.clone()) })
            .doing(ACTION)?;
        let Message::Prove { nonce, proof } = link.message().doing(ACTION)? else {
            return Err(out_of_turn()).doing(ACTION);
        };
        let nonces = Nonces { listener, client: nonce };
        let known = [(&self.full, Access::Full), (&self.look, Access::Look)];
        match known.into_iter().find(|(token, _)| nonces.verify(token, "client", &proof)) {
            Some((token, access)) => {
                let proof = nonces.prove(token, "listener");
                link.send(&Message::Proved { proof, access }).doing(ACTION).map(|()| access)
            }
            None => link.send(&Message::Denied).doing(ACTION).and(Err(Error::WrongToken)),
        }
    }
}

/// Stars out `token`, or any telling part of it, in each string of a message.
pub(super) fn conceal(token: &str, message: &mut Value) {
    match message {
        Value::String(text) => {
            let parts =
                (SHORTEST_CONCEALED..=token.len()).map(|end| &token[end - SHORTEST_CONCEALED..end]);
            let found: Vec<_> =
                parts.flat_map(|part| text.match_indices(part)).map(|(at, _)| at).collect();
            for at in found {
                text.replace_range(at..at + SHORTEST_CONCEALED, &"*".repeat(SHORTEST_CONCEALED));
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| conceal(token, item)),
        Value::Object(fields) => fields.values_mut().for_each(|field| conceal(token, field)),
        _ => {}
    }
}

/// The client's part.
pub(super) fn present(token: &str, link: &mut Link) -> Result<()> {
    let Message::Hello { version: VERSION, nonce: Some(listener) } =
        link.message().doing(ACTION)?
    else {
        return Err(out_of_turn()).doing(ACTION);
    };
    let nonces = Nonces { listener, client: random_hex() };
    let proof = nonces.prove(token, "client");
    link.send(&Message::Prove { nonce: nonces.client.clone(), proof }).doing(ACTION)?;
    match link.message().doing(ACTION)? {
        Message::Proved { proof, .. } if nonces.verify(token, "listener", &proof) => Ok(()),
        Message::Denied => Err(Error::WrongToken),
        _ => Err(Error::Impostor),
    }
}

struct Nonces {
    listener: String,
    client: String,
}

impl Nonces {
    fn prove(&self, token: &str, role: &str) -> String {
        hex::encode(hmac::sign(&key(token), self.text(role).as_bytes()))
    }

    fn verify(&self, token: &str, role: &str, proof: &str) -> bool {
        let tag = hex::decode(proof).unwrap_or_default();
        hmac::verify(&key(token), self.text(role).as_bytes(), &tag).is_ok()
    }

    fn text(&self, role: &str) -> String {
        format!("{role} {} {}", self.listener, self.client)
    }
}

fn key(token: &str) -> hmac::Key {
    hmac::Key::new(hmac::HMAC_SHA256, token.as_bytes())
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixStream;
    use std::thread;

    use super::*;
    use crate::socket::Connection;

    fn pair() -> [Link; 2] {
        <[UnixStream; 2]>::from(UnixStream::pair().unwrap())
            .map(|end| Link::new(Connection::from_unix(end).unwrap()))
    }

    #[test]
    fn the_token_decides_the_access() {
        let tokens = Tokens::new();
        let try_token = |token: &str| {
            let [mut listener, mut client] = pair();
            thread::scope(|scope| {
                let access = scope.spawn(|| tokens.challenge(&mut listener).ok());
                (present(token, &mut client).is_ok(), access.join().unwrap())
            })
        };
        assert_eq!(try_token(&tokens.full), (true, Some(Access::Full)));
        assert_eq!(try_token(&tokens.look), (true, Some(Access::Look)));
        assert_eq!(try_token("a guess"), (false, None));
    }

    #[test]
    fn a_listener_that_echoes_the_clients_proof_is_an_impostor() {
        let [mut listener, mut client] = pair();
        thread::spawn(move || {
            listener.send(&Message::Hello { version: VERSION, nonce: Some("n".into()) })?;
            let Message::Prove { proof, .. } = listener.message()? else { panic!() };
            listener.send(&Message::Proved { proof, access: Access::Full })
        });
        assert!(matches!(present("token", &mut client), Err(Error::Impostor)));
    }
}
