//! Appending to a log, within its cap and the room on the disk. Never fails: the command matters more.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::secrets::Marker;
use super::{Segment, segments};

/// The log is cut into this many files, so that the oldest can go without copying.
const SEGMENTS_IN_CAP: u64 = 16;
/// These stay for good: a quarter of the cap.
const SEGMENTS_AT_START: usize = 4;

/// Left free for the command and the store, or a tenth of a disk too small for that.
const SPARE_ROOM: u64 = 64 << 20;
const CHECK_ROOM_EVERY: u64 = 64 << 10;

/// While the disk has no room, this much of the newest output waits in memory.
const UNSAVED: usize = 32 << 10;

pub(crate) struct LogWriter {
    folder: PathBuf,
    segment_size: u64,
    segments: Vec<Segment>,
    /// The last segment, while it can be appended to.
    file: Option<File>,
    end: u64,
    /// The output just before `end`.
    unsaved: Vec<u8>,
    room_known_until: u64,
    marker: Marker,
}

impl LogWriter {
    /// Goes on after what an earlier start left.
    pub(crate) fn open(
        folder: &Path,
        cap: u64,
        secrets: impl Iterator<Item = impl AsRef<[u8]>>,
    ) -> io::Result<Self> {
        let segments = segments(folder)?;
        Ok(Self {
            folder: folder.into(),
            segment_size: (cap / SEGMENTS_IN_CAP).max(1),
            end: segments.last().map_or(0, |last| last.end()),
            segments,
            file: None,
            unsaved: Vec::new(),
            room_known_until: 0,
            marker: Marker::new(secrets),
        })
    }

    pub(crate) fn end(&self) -> u64 {
        self.end
    }

    pub(crate) fn append(&mut self, output: &[u8]) {
        self.marker.scan(output, self.end);
        self.end += output.len() as u64;
        self.unsaved.extend_from_slice(output);
        if !self.has_room() || self.save().is_err() {
            self.room_known_until = 0;
            self.unsaved.drain(..self.unsaved.len().saturating_sub(UNSAVED));
            self.marker.forget_before(self.end - self.unsaved.len() as u64);
        }
    }

    /// Spends the spare room on the end of the output, where the errors are.
    pub(crate) fn finish(&mut self) {
        let _ = self.save();
    }

    fn has_room(&mut self) -> bool {
        if self.end >= self.room_known_until {
            let Ok(disk) = rustix::fs::statvfs(&self.folder) else { return true };
            if disk.f_bavail * disk.f_frsize < SPARE_ROOM.min(disk.f_blocks * disk.f_frsize / 10) {
                return false;
            }
            self.room_known_until = self.end + CHECK_ROOM_EVERY;
        }
        true
    }

    fn save(&mut self) -> io::Result<()> {
        while !self.unsaved.is_empty() {
            let start = self.end - self.unsaved.len() as u64;
            let (mut file, mut segment) = self.segment_for(start)?;
            let count = self.unsaved.len().min((self.segment_size - segment.length) as usize);
            // Marks first: a secret must never be on the disk unmarked.
            let written = self
                .marker
                .save(start + count as u64, || segment.secrets_path(&self.folder))
                .and_then(|()| file.write(&self.unsaved[..count]));
            segment.length += *written.as_ref().unwrap_or(&0) as u64;
            self.segments.push(segment);
            self.file = Some(file);
            self.unsaved.drain(..written?);
        }
        Ok(())
    }

    /// Takes out the segment that goes on at `start`, or begins one.
    fn segment_for(&mut self, start: u64) -> io::Result<(File, Segment)> {
        let last =
            self.segments.pop_if(|last| last.end() == start && last.length < self.segment_size);
        if let (Some(segment), Some(file)) = (last, self.file.take()) {
            return Ok((file, segment));
        }
        // An empty one only said how far the output had got, as the new one will.
        let mut dropped = Vec::from_iter(self.segments.pop_if(|last| last.length == 0));
        while self.segments.len() >= SEGMENTS_IN_CAP as usize {
            dropped.push(self.segments.remove(SEGMENTS_AT_START));
        }
        for segment in dropped {
            let _ = fs::remove_file(segment.path(&self.folder));
            let _ = fs::remove_file(segment.secrets_path(&self.folder));
        }
        let segment = last.unwrap_or(Segment { start, length: 0 });
        let file = OpenOptions::new().append(true).create(true).open(segment.path(&self.folder))?;
        Ok((file, segment))
    }
}
