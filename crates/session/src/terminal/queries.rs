//! Questions that programs put to their terminal.
//!
//! The keeper answers them all and shows them to no client, so each gets one answer whether none or
//! several are attached.

use ados_store::Size;

use super::escapes::control_sequence;

#[derive(Debug, PartialEq)]
pub(crate) enum Query {
    Cursor {
        private: bool,
    },
    Size,
    /// The answer doesn't depend on the screen. It is empty where silence means "not supported".
    Fixed(String),
}

impl Query {
    pub(crate) fn parse(sequence: &[u8]) -> Option<Self> {
        let fixed = |answer: &str| Some(Self::Fixed(answer.into()));
        if let Some(command) = control_sequence(sequence) {
            return match command {
                (b"6", b'n') => Some(Self::Cursor { private: false }),
                (b"?6", b'n') => Some(Self::Cursor { private: true }),
                (b"5", b'n') => fixed("\x1b[0n"),
                (b"" | b"0", b'c') => fixed("\x1b[?62;22c"),
                (b">" | b">0", b'c') => fixed("\x1b[>1;10;0c"),
                (b">" | b">0", b'q') => fixed("\x1bP>|ados\x1b\\"),
                (b"18", b't') => Some(Self::Size),
                ([mode @ .., b'$'], b'p') => {
                    fixed(&format!("\x1b[{};0$y", String::from_utf8_lossy(mode)))
                }
                // Pixel sizes, the window's title, keyboard protocols and other reports.
                (b"11" | b"13" | b"14" | b"15" | b"16" | b"19" | b"20" | b"21", b't')
                | ([b'?', ..], b'u' | b'm' | b'n' | b'S')
                | ([b'=', ..], b'c') => fixed(""),
                _ => None,
            };
        }
        let (body, end) = ["\x07", "\x1b\\"]
            .iter()
            .find_map(|end| Some((sequence.strip_suffix(end.as_bytes())?, end)))?;
        match body.get(1..)? {
            b"]10;?" => fixed(&format!("\x1b]10;rgb:ffff/ffff/ffff{end}")),
            b"]11;?" => fixed(&format!("\x1b]11;rgb:0000/0000/0000{end}")),
            [b'P', kind @ (b'$' | b'+'), b'q', ..] => {
                fixed(&format!("\x1bP0{}r\x1b\\", *kind as char))
            }
            // The palette and the clipboard.
            [b']', .., b';', b'?'] => fixed(""),
            _ => None,
        }
    }

    /// `cursor` is the row and column, counted from 1.
    pub(crate) fn answer(self, (row, column): (u16, u16), size: Size) -> String {
        match self {
            Self::Cursor { private } => {
                format!("\x1b[{}{row};{column}R", if private { "?" } else { "" })
            }
            Self::Size => format!("\x1b[8;{};{}t", size.rows, size.columns),
            Self::Fixed(answer) => answer,
        }
    }
}
