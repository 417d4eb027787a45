//! Cuts terminal output into text and whole escape sequences, however it was split into reads.

const ESC: u8 = 0x1b;
const BEL: u8 = 0x07;

/// An unfinished sequence is held back up to this length; past it, it is taken for text.
const LONGEST_SEQUENCE: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Piece<'a> {
    /// Never ends inside a UTF-8 character.
    Text(&'a [u8]),
    Escape(&'a [u8]),
}

#[derive(Default)]
pub(crate) struct Splitter {
    held: Vec<u8>,
}

impl Splitter {
    pub(crate) fn feed(&mut self, chunk: &[u8], each: impl FnMut(Piece<'_>)) {
        if self.held.is_empty() {
            let used = split(chunk, each);
            self.held.extend(&chunk[used..]);
        } else {
            self.held.extend(chunk);
            let used = split(&self.held, each);
            self.held.drain(..used);
        }
    }

    /// The start of a sequence or character whose end hasn't come.
    pub(crate) fn held(&self) -> &[u8] {
        &self.held
    }
}

/// Returns how many bytes were passed on.
pub(crate) fn split(bytes: &[u8], mut each: impl FnMut(Piece<'_>)) -> usize {
    let mut rest = bytes;
    while let Some(start) = memchr::memchr(ESC, rest) {
        if start > 0 {
            each(Piece::Text(&rest[..start]));
            rest = &rest[start..];
        }
        let length = match sequence_length(&rest[..rest.len().min(LONGEST_SEQUENCE)]) {
            Some(length) => length,
            None if rest.len() >= LONGEST_SEQUENCE => 2,
            None => return bytes.len() - rest.len(),
        };
        each(Piece::Escape(&rest[..length]));
        rest = &rest[length..];
    }
    let held = unfinished_character(rest);
    if rest.len() > held {
        each(Piece::Text(&rest[..rest.len() - held]));
    }
    bytes.len() - held
}

/// The length of the sequence that `bytes` starts with. A byte that can't be in it ends it early.
fn sequence_length(bytes: &[u8]) -> Option<usize> {
    let up_to_final = |from: usize, last_inner: u8| {
        let end =
            from + bytes[from..].iter().position(|byte| !(0x20..=last_inner).contains(byte))?;
        Some(end + usize::from((0x20..0x7f).contains(&bytes[end])))
    };
    match bytes.get(1)? {
        b'[' => up_to_final(2, 0x3f),
        b']' | b'P' | b'_' | b'^' | b'X' => {
            // A line feed ends it too, so that one stray byte pair can't hide the lines after it.
            let end = 2 + memchr::memchr3(BEL, ESC, b'\n', &bytes[2..])?;
            Some(match bytes[end] {
                BEL => end + 1,
                ESC if *bytes.get(end + 1)? == b'\\' => end + 2,
                _ => end,
            })
        }
        _ => up_to_final(1, 0x2f),
    }
}

/// How many bytes at the end are the start of a UTF-8 character.
fn unfinished_character(bytes: &[u8]) -> usize {
    let is_unfinished =
        |tail| str::from_utf8(tail).is_err_and(|e| e.valid_up_to() == 0 && e.error_len().is_none());
    (1..=bytes.len().min(3))
        .find(|&length| is_unfinished(&bytes[bytes.len() - length..]))
        .unwrap_or(0)
}

/// A control sequence's parameters and its final byte: `?25` and `h` for `ESC [ ? 25 h`.
pub(crate) fn control_sequence(sequence: &[u8]) -> Option<(&[u8], u8)> {
    let (&last, parameters) = sequence.strip_prefix(b"\x1b[")?.split_last()?;
    Some((parameters, last))
}

pub(crate) fn numbers(parameters: &[u8]) -> impl Iterator<Item = Option<u16>> {
    parameters.split(|&byte| byte == b';').map(|digits| str::from_utf8(digits).ok()?.parse().ok())
}
