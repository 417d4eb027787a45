//! Finding the first line that matches, and where in the log it ends.

use std::io;
use std::path::Path;

use regex::Regex;

use super::clean::Cleaner;
use super::{Chunk, LogReader};

pub(crate) struct Finder {
    pattern: Regex,
    reader: LogReader,
    cleaner: Cleaner,
    /// Just past the match, or else at the start of the line that is still open.
    cursor: u64,
}

impl Finder {
    pub(crate) fn new(folder: &Path, since: u64, pattern: Regex) -> Self {
        Self {
            pattern,
            reader: LogReader::new(folder, since),
            cleaner: Cleaner::new(),
            cursor: since,
        }
    }

    /// Looks at what has come since the last call, a line that hasn't ended included.
    pub(crate) fn find(&mut self) -> io::Result<Option<String>> {
        let first_match =
            |text: String| text.lines().find(|line| self.pattern.is_match(line)).map(String::from);
        self.reader.limit_to_now()?;
        let mut at = self.reader.cursor();
        while let Some(chunk) = self.reader.next_chunk()? {
            let Chunk::Bytes(bytes) = chunk else {
                (at, self.cleaner) = (self.reader.cursor(), Cleaner::new());
                continue;
            };
            for line in bytes.split_inclusive(|&byte| byte == b'\n') {
                at += line.len() as u64;
                self.cleaner.feed(line);
                self.cleaner.settle_lines();
                let found = first_match(self.cleaner.take_settled());
                if found.is_some() || line.ends_with(b"\n") {
                    self.cursor = at;
                }
                if found.is_some() {
                    return Ok(found);
                }
            }
        }
        Ok(first_match(self.cleaner.unsettled())
            .inspect(|_| self.cursor = at - self.cleaner.held() as u64))
    }

    /// Where a later search goes on, to miss no line and find none twice.
    pub(crate) fn cursor(&self) -> u64 {
        self.cursor
    }
}
