//! A session's output on disk.
//!
//! The log is a row of files named `log.OFFSET`, where the offset (20 decimal digits) counts the
//! bytes of output before that file's first. Whatever no file holds is a gap. A cursor is such an
//! offset. `log.OFFSET.secrets` marks where secrets are, as pairs of little-endian 64-bit offsets.

mod clean;
mod find;
mod reader;
mod secrets;
mod text;
mod writer;

use std::path::{Path, PathBuf};
use std::{fs, io};

pub(crate) use find::Finder;
pub use reader::{Chunk, LogReader};
pub use text::{TextReader, last_lines};
pub(crate) use writer::LogWriter;

#[derive(Clone, Copy, Debug)]
struct Segment {
    start: u64,
    length: u64,
}

impl Segment {
    fn end(self) -> u64 {
        self.start + self.length
    }

    fn path(self, folder: &Path) -> PathBuf {
        folder.join(format!("log.{:020}", self.start))
    }

    fn secrets_path(self, folder: &Path) -> PathBuf {
        self.path(folder).with_added_extension("secrets")
    }
}

/// How much output there has been, and how much of it is on disk.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extent {
    pub end: u64,
    pub kept: u64,
}

pub fn extent(folder: &Path) -> io::Result<Extent> {
    let segments = segments(folder)?;
    let end = segments.last().map_or(0, |last| last.end());
    Ok(Extent { end, kept: segments.iter().map(|segment| segment.length).sum() })
}

/// Oldest first.
fn segments(folder: &Path) -> io::Result<Vec<Segment>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        other => other?,
    };
    let start_of = |entry: io::Result<fs::DirEntry>| {
        entry.ok()?.file_name().to_str()?.strip_prefix("log.")?.parse().ok()
    };
    let mut starts: Vec<u64> = entries.filter_map(start_of).collect();
    starts.sort_unstable();
    // Measured after the listing, so that a file with a successor shows its final length.
    let measure = |start| {
        let length = fs::metadata(Segment { start, length: 0 }.path(folder)).ok()?.len();
        Some(Segment { start, length })
    };
    Ok(starts.into_iter().filter_map(measure).collect())
}
