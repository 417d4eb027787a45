//! What a proposal asks to be done to files.

use std::ops::Range;
use std::path::{Path, PathBuf};

/// One step of a proposal. Paths are relative to the project root, or absolute inside it.
///
/// A proposal's spans are replaced first, all at once. Its other edits follow in order, and each
/// sees the result of those before it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Edit {
    /// Makes a file, and the folders above it. To rewrite a file, delete it first.
    Create { path: PathBuf, content: Vec<u8> },
    /// Removes a file, or a symlink itself.
    Delete { path: PathBuf },
    /// Makes a folder, and those above it.
    MakeFolder { path: PathBuf },
    /// Sets the permission bits, such as `0o755`.
    SetMode { path: PathBuf, mode: u32 },
    /// Replaces bytes, which must equal `expected`. `span` counts in the file as it was before
    /// any edit of the proposal.
    ReplaceSpan { path: PathBuf, span: Range<usize>, expected: Vec<u8>, new: Vec<u8> },
    /// Replaces the one occurrence of `old`: found exactly, or else ignoring line ends, then
    /// trailing space, then indentation. `new` takes the file's line ends and indentation.
    ReplaceText { path: PathBuf, old: String, new: String },
}

impl Edit {
    /// The path as the proposal gave it.
    pub fn path(&self) -> &Path {
        match self {
            Self::Create { path, .. }
            | Self::Delete { path }
            | Self::MakeFolder { path }
            | Self::SetMode { path, .. }
            | Self::ReplaceSpan { path, .. }
            | Self::ReplaceText { path, .. } => path,
        }
    }
}
