//! How each file looked at the last checkpoint, so that the next one reads only those that changed.
//!
//! The file is a line `1 CHECKPOINT TREE COUNT`, then for each path its bytes, a NUL and its stamp.
//! It is replaced whole, and one that is missing or damaged costs only time.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;

use crate::change::SYMLINK;
use crate::error::{IoContext, Result};
use crate::rel_path::RelPath;
use crate::shadow::Shadow;

const NAME: &str = "stat-cache";
const STAMP_BYTES: usize = 36;

/// A file written twice within one tick of its file system's clock keeps its stamp, so a stamp
/// this young proves nothing. The coarsest tick is FAT's two seconds.
const SETTLING_NANOS: i64 = 2_000_000_000;

/// What `lstat` says of a file. No program can write the file and keep its `changed` time.
#[derive(Clone, Copy)]
pub(crate) struct Stamp {
    pub mode: u32,
    pub size: u64,
    inode: u64,
    modified: i64,
    changed: i64,
}

impl Stamp {
    pub(crate) fn of(metadata: &Metadata) -> Self {
        let nanos =
            |seconds: i64, nanos: i64| seconds.wrapping_mul(1_000_000_000).wrapping_add(nanos);
        Self {
            mode: if metadata.is_symlink() { SYMLINK } else { metadata.mode() },
            size: metadata.len(),
            inode: metadata.ino(),
            modified: nanos(metadata.mtime(), metadata.mtime_nsec()),
            changed: nanos(metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    pub(crate) fn bytes(&self) -> [u8; STAMP_BYTES] {
        let mut bytes = [0; STAMP_BYTES];
        bytes[..8].copy_from_slice(&self.size.to_le_bytes());
        bytes[8..16].copy_from_slice(&self.inode.to_le_bytes());
        bytes[16..24].copy_from_slice(&self.modified.to_le_bytes());
        bytes[24..32].copy_from_slice(&self.changed.to_le_bytes());
        bytes[32..].copy_from_slice(&self.mode.to_le_bytes());
        bytes
    }
}

pub(crate) struct StatCache(Vec<u8>);

/// A stored tree, and the stamp of each file in it.
pub(crate) struct Base<'a> {
    pub tree: &'a str,
    pub stamps: HashMap<&'a [u8], &'a [u8]>,
}

impl StatCache {
    pub(crate) fn load(shadow: &Shadow) -> Self {
        Self(fs::read(shadow.dir.join(NAME)).unwrap_or_default())
    }

    pub(crate) fn remove(shadow: &Shadow) -> Result<()> {
        let path = shadow.dir.join(NAME);
        if path.exists() { fs::remove_file(&path).in_state(&path) } else { Ok(()) }
    }

    /// `scanned` is when the scan that gave `files` began.
    pub(crate) fn store(
        shadow: &Shadow,
        checkpoint_id: &str,
        tree: &str,
        files: &[(RelPath, Stamp)],
        scanned: jiff::Timestamp,
    ) -> Result<()> {
        let settled = scanned.as_nanosecond() - i128::from(SETTLING_NANOS);
        let mut bytes = format!("1 {checkpoint_id} {tree} {}\n", files.len()).into_bytes();
        bytes.reserve(files.iter().map(|(path, _)| path.bytes().len() + 1 + STAMP_BYTES).sum());
        for (path, stamp) in files {
            let is_settled = i128::from(stamp.changed) < settled;
            bytes.extend_from_slice(path.bytes());
            bytes.push(0);
            bytes.extend_from_slice(&if is_settled { stamp.bytes() } else { [0; STAMP_BYTES] });
        }
        shadow.write(NAME, &bytes)
    }

    pub(crate) fn checkpoint_id(&self) -> Option<&str> {
        self.header().map(|([id, ..], _)| id)
    }

    pub(crate) fn base(&self) -> Option<Base<'_>> {
        let ([_, tree, count], mut rest) = self.header()?;
        let count: usize = count.parse().ok()?;
        let mut stamps = HashMap::with_capacity(count.min(rest.len()));
        while !rest.is_empty() {
            let (path, after) = rest.split_at(memchr::memchr(0, rest)?);
            let (stamp, after) = after[1..].split_at_checked(STAMP_BYTES)?;
            stamps.insert(path, stamp);
            rest = after;
        }
        (stamps.len() == count).then_some(Base { tree, stamps })
    }

    fn header(&self) -> Option<([&str; 3], &[u8])> {
        let (line, rest) = self.0.split_at(memchr::memchr(b'\n', &self.0)?);
        let fields: Vec<_> = str::from_utf8(line).ok()?.strip_prefix("1 ")?.split(' ').collect();
        Some((fields.try_into().ok()?, &rest[1..]))
    }
}
