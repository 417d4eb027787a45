//! Where secrets are in a log. Only the keeper has the command's environment, so it marks their
//! places for later readers, and the values are stored nowhere else.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use memchr::memmem::Finder;

pub(super) struct Marker {
    secrets: Vec<Finder<'static>>,
    /// Enough of the earlier output to find a secret that two reads cut in half.
    window: Vec<u8>,
    unsaved: Vec<Range<u64>>,
}

impl Marker {
    pub(super) fn new(secrets: impl Iterator<Item = impl AsRef<[u8]>>) -> Self {
        let secrets = secrets.map(|secret| Finder::new(secret.as_ref()).into_owned()).collect();
        Self { secrets, window: Vec::new(), unsaved: Vec::new() }
    }

    /// `offset` is where in the log `output` begins.
    pub(super) fn scan(&mut self, output: &[u8], offset: u64) {
        let Some(longest) = self.secrets.iter().map(|secret| secret.needle().len()).max() else {
            return;
        };
        let window_start = offset - self.window.len() as u64;
        self.window.extend_from_slice(output);
        for secret in &self.secrets {
            let starts = secret.find_iter(&self.window).map(|at| window_start + at as u64);
            let places = starts.map(|start| start..start + secret.needle().len() as u64);
            self.unsaved.extend(places.filter(|place| place.end > offset));
        }
        self.window.drain(..self.window.len().saturating_sub(longest));
    }

    pub(super) fn forget_before(&mut self, offset: u64) {
        self.unsaved.retain(|place| place.end > offset);
    }

    /// Appends the marks that begin before `offset`. One that ends later is kept for the next file too.
    pub(super) fn save(&mut self, offset: u64, path: impl FnOnce() -> PathBuf) -> io::Result<()> {
        let due = self.unsaved.iter().filter(|place| place.start < offset);
        let bytes: Vec<u8> =
            due.flat_map(|place| [place.start, place.end]).flat_map(u64::to_le_bytes).collect();
        if !bytes.is_empty() {
            OpenOptions::new().append(true).create(true).open(path())?.write_all(&bytes)?;
            self.forget_before(offset);
        }
        Ok(())
    }
}

pub(super) fn read_marks(path: &Path) -> io::Result<Vec<Range<u64>>> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        other => other?,
    };
    let offsets: Vec<u64> = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
    Ok(offsets.as_chunks().0.iter().map(|&[start, end]| start..end).collect())
}
