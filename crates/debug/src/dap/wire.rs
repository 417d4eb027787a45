//! A message on the wire: headers, an empty line, and as much JSON as `Content-Length` says.

use std::io::{self, BufRead, Read, Write};

use serde::de::DeserializeOwned;
use serde_json::Value;

const LONGEST_HEADERS: u64 = 1024;
/// Room for the largest file that can be an answer, in base64.
const LARGEST_MESSAGE: u64 = 96 << 20;

pub(crate) fn read<M: DeserializeOwned>(from: &mut impl BufRead) -> io::Result<M> {
    let mut length = None;
    let mut headers = from.take(LONGEST_HEADERS).lines();
    loop {
        let line = headers.next().ok_or(io::ErrorKind::UnexpectedEof)??;
        match line.split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("content-length") => {
                length = value.trim().parse().ok().filter(|&length| length <= LARGEST_MESSAGE);
            }
            _ if line.is_empty() => break,
            _ => {}
        }
    }
    let length = length.ok_or_else(|| io::Error::other("a message has no usable length"))?;
    let mut body = Vec::new();
    if from.take(length).read_to_end(&mut body)? < length as usize {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(serde_json::from_slice(&body)?)
}

/// In one write, so that TCP sends it at once.
pub(crate) fn write(to: &mut impl Write, message: &Value) -> io::Result<()> {
    let body = message.to_string();
    to.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn messages_are_read_back_one_after_another() {
        let mut bytes = b"Content-Type: x\r\ncontent-length:  2\r\n\r\n{}".to_vec();
        write(&mut bytes, &json!({"text": "é\r\n\r\n"})).unwrap();
        let mut rest = &bytes[..];
        assert_eq!(read::<Value>(&mut rest).unwrap(), json!({}));
        assert_eq!(read::<Value>(&mut rest).unwrap(), json!({"text": "é\r\n\r\n"}));
    }

    #[test]
    fn a_message_cut_anywhere_is_an_end_of_file() {
        let whole = b"Content-Length: 4\r\n\r\n1234";
        for kept in 0..whole.len() {
            let error = read::<Value>(&mut &whole[..kept]).unwrap_err();
            assert_eq!(error.kind(), io::ErrorKind::UnexpectedEof, "{kept} bytes");
        }
    }

    #[test]
    fn a_length_past_the_limit_is_refused_unread() {
        let headers = &b"Content-Length: 99999999999\r\n\r\n"[..];
        let mut endless = io::BufReader::new(headers.chain(io::repeat(b' ')));
        assert!(read::<Value>(&mut endless).unwrap_err().to_string().contains("length"));
    }
}
