//! Reading what is at a path in the project, without following symlinks.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{Mode, OFlags};

use crate::change::{Content, SYMLINK};
use crate::error::{IoContext, Result};
use crate::rel_path::RelPath;

/// Edits and merges work in memory.
pub(crate) const MAX_EDIT_BYTES: u64 = 256 << 20;

pub(crate) enum Found {
    Nothing,
    File(Content),
    Folder,
    TooLarge,
    /// A pipe, socket or device.
    Special,
}

/// What is at `path`. Nothing is, when a folder above it has become a file or a symlink.
pub(crate) fn find(root: &Path, path: &RelPath) -> Result<Found> {
    let file = root.join(path);
    let found = metadata(root, path).and_then(|metadata| match metadata {
        None => Ok(Found::Nothing),
        Some(metadata) if metadata.is_dir() => Ok(Found::Folder),
        Some(metadata) if metadata.is_file() || metadata.is_symlink() => {
            read(&file, metadata.is_symlink(), MAX_EDIT_BYTES)
        }
        Some(_) => Ok(Found::Special),
    });
    found.doing("read", &file)
}

/// Like `lstat`, but it follows no symlink on the way either.
pub(crate) fn metadata(root: &Path, path: &RelPath) -> io::Result<Option<Metadata>> {
    let lstat = |path: &RelPath| match fs::symlink_metadata(root.join(path)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    };
    for folder in path.folders() {
        if !lstat(&folder)?.is_some_and(|metadata| metadata.is_dir()) {
            return Ok(None);
        }
    }
    lstat(path)
}

/// Reads a path that was just seen to be a symlink or a regular file.
pub(crate) fn read(path: &Path, is_symlink: bool, limit: u64) -> io::Result<Found> {
    if is_symlink {
        let bytes = fs::read_link(path)?.into_os_string().into_vec();
        return Ok(Found::File(Content { mode: SYMLINK, bytes }));
    }
    // The path may have become a symlink or a pipe since.
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Ok(Found::Special);
    }
    if metadata.len() > limit {
        return Ok(Found::TooLarge);
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    if file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Ok(Found::TooLarge);
    }
    Ok(Found::File(Content { mode: metadata.mode(), bytes }))
}
