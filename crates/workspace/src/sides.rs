//! The bytes on both sides of a change.

use std::path::PathBuf;

use crate::change::{PERMISSION_BITS, Version};
use crate::{Change, Result, Workspace};

/// One file of a change. `None` is its absence, and a symlink's bytes are its target.
#[derive(Clone, Debug)]
pub struct Sides {
    /// Relative to the project root.
    pub path: PathBuf,
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
    /// The permission bits that it first had. `None` if either side is a symlink.
    pub mode: Option<u32>,
}

impl Workspace {
    pub fn sides(&self, change: &Change) -> Result<Vec<Sides>> {
        let _hold = self.shadow.hold()?;
        let mut blobs = self.shadow.blobs();
        let mut all = Vec::new();
        for step in &change.files {
            let mut read = |side: &Option<Version>| {
                side.as_ref().map(|version| blobs.get(&version.blob)).transpose()
            };
            let mut versions = step.before.iter().chain(&step.after);
            let is_link = versions.clone().any(Version::is_symlink);
            all.push(Sides {
                path: step.path.to_path_buf(),
                before: read(&step.before)?,
                after: read(&step.after)?,
                mode: versions
                    .next()
                    .filter(|_| !is_link)
                    .map(|first| first.mode & PERMISSION_BITS),
            });
        }
        Ok(all)
    }

    /// Keeps both sides of a change that was put together from others, for this workspace's owner.
    pub fn pin(&self, change: &Change) -> Result<()> {
        let _hold = self.shadow.hold()?;
        self.pinned(change.clone()).map(drop)
    }
}
