//! Keeps a proposal's paths inside the project, and out of Git's and ados's folders.

use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use crate::error::{BadEdit, Error, IoContext, Result};
use crate::generated::is_dot_git;
use crate::rel_path::RelPath;
use crate::workspace::Workspace;

/// The longest name that common file systems take, in bytes.
const MAX_NAME: usize = 255;

impl Workspace {
    /// Where `given` really leads. With `follow` off, a symlink at its end stands for itself.
    pub(crate) fn confine(&self, given: &Path, follow: bool) -> Result<RelPath> {
        let bytes = given.as_os_str().as_encoded_bytes();
        let is_too_long = given.iter().any(|name| name.len() > MAX_NAME);
        if bytes.is_empty() || bytes.contains(&0) || bytes.ends_with(b"/") || is_too_long {
            return Err(BadEdit::BadName.at(given));
        }
        let real = resolve(&self.root.join(given), follow).map_err(|problem| match problem {
            Error::BadEdit { problem, .. } => problem.at(given),
            other => other,
        })?;
        let inside =
            real.strip_prefix(&self.root).map_err(|_| BadEdit::OutsideProject.at(given))?;
        let named = given.strip_prefix(&self.root).unwrap_or(given);
        if self.is_protected(inside) || named.iter().any(is_dot_git) {
            return Err(BadEdit::Protected.at(given));
        }
        Ok(inside.into())
    }

    /// Whether a path from the root is one that ados must never write.
    pub(crate) fn is_protected(&self, path: &Path) -> bool {
        let absolute = self.root.join(path);
        path.components().any(|part| !matches!(part, Component::Normal(name) if !is_dot_git(name)))
            || self.state_folder.as_ref().is_some_and(|state| absolute.starts_with(state))
            || absolute.ancestors().take_while(|above| *above != self.root).any(is_git_dir)
    }
}

/// Whether `folder` is a repository under another name, as `--separate-git-dir` makes.
pub(crate) fn is_git_dir(folder: &Path) -> bool {
    folder.join("HEAD").is_file() && folder.join("objects").is_dir() && folder.join("refs").is_dir()
}

/// Resolves the part of `path` that exists, and appends the rest.
fn resolve(path: &Path, follow: bool) -> Result<PathBuf> {
    // No name means that the path ends in `..` or is `/`.
    let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
        return path.canonicalize().map_err(|_| BadEdit::Missing.at(path));
    };
    match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_symlink() && follow => {
            path.canonicalize().map_err(|_| BadEdit::Missing.at(path))
        }
        Err(error) if error.kind() == ErrorKind::InvalidFilename => Err(BadEdit::BadName.at(path)),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Err(error).doing("read", path),
        _ => Ok(resolve(parent, true)?.join(name)),
    }
}
