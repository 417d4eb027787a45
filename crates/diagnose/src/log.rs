//! The kept part of a log, as clean lines.

use crate::sieve::Stretch;
use crate::{clean, prefix};

/// Longer lines are cut, since no message needs more and patterns would spend their time there.
const LINE_BYTES: usize = 2000;

pub(crate) struct Log {
    pub(crate) lines: Vec<Line>,
}

pub(crate) struct Line {
    /// Its place in the whole log, from 1.
    pub(crate) number: u64,
    pub(crate) text: String,
    pub(crate) red: bool,
}

impl Log {
    pub(crate) fn new(stretches: Vec<Stretch>) -> Self {
        let mut lines = Vec::new();
        for stretch in stretches {
            let text = String::from_utf8_lossy(&stretch.bytes);
            for (raw, number) in text.lines().zip(stretch.lines_before + 1..) {
                clean::rows(raw, |row| {
                    let mut text = row.text;
                    text.drain(..prefix::length(&text));
                    text.truncate(text.floor_char_boundary(LINE_BYTES));
                    lines.push(Line { number, text, red: row.red });
                });
            }
        }
        Self { lines }
    }
}

impl Line {
    pub(crate) fn indent(&self) -> usize {
        self.text.len() - self.text.trim_start().len()
    }

    /// The text without its indent.
    pub(crate) fn body(&self) -> &str {
        self.text.trim_start()
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.text.is_empty()
    }
}
