//! Everything that a checkpoint says about a project: Git's tree, and a manifest of what Git
//! forgets.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::change::{REGULAR, SYMLINK, Version, is_symlink};
use crate::error::{Error, Result};
use crate::import::Import;
use crate::rel_path::RelPath;
use crate::scan::Scan;
use crate::shadow::Shadow;

/// A checkpoint, read back.
pub(crate) struct Snapshot {
    pub files: BTreeMap<RelPath, Version>,
    pub folders: BTreeMap<RelPath, u32>,
    /// Where it did not look, because of a rule.
    pub ignored: BTreeSet<RelPath>,
    /// Where there was something that it could not hold.
    pub unheld: BTreeSet<RelPath>,
}

/// Stored as JSON in every checkpoint, so its form may only grow. Lists are sorted, so that equal
/// manifests are stored once.
#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    /// The mode of every regular file not in `modes`.
    usual_mode: u32,
    modes: Vec<(RelPath, u32)>,
    folders: Vec<(RelPath, u32)>,
    ignored: BTreeSet<RelPath>,
    unheld: BTreeSet<RelPath>,
}

impl Manifest {
    pub(crate) fn of(scan: &Scan) -> Self {
        let regular = || scan.files.iter().filter(|(_, stamp)| !is_symlink(stamp.mode));
        let mut counts: BTreeMap<u32, usize> = BTreeMap::new();
        regular().for_each(|(_, stamp)| *counts.entry(stamp.mode).or_default() += 1);
        let usual_mode =
            counts.into_iter().max_by_key(|(_, count)| *count).map_or(REGULAR, |(mode, _)| mode);
        let unusual = regular().filter(|(_, stamp)| stamp.mode != usual_mode);
        let mut modes: Vec<_> = unusual.map(|(path, stamp)| (path.clone(), stamp.mode)).collect();
        modes.sort();
        let left_out = scan.left_out.iter().map(|left_out| &left_out.path);
        Self {
            usual_mode,
            modes,
            folders: scan.folders.iter().map(|(path, mode)| (path.clone(), *mode)).collect(),
            ignored: scan.ignored.iter().cloned().collect(),
            unheld: scan.foreign.iter().chain(left_out).cloned().collect(),
        }
    }

    pub(crate) fn write(&self, import: &mut Import) -> Result<()> {
        let json = serde_json::to_vec(self).expect("a manifest has only string keys");
        import.put("meta", &RelPath::from_bytes(b"manifest"), REGULAR, &json)
    }
}

impl Snapshot {
    pub(crate) fn load(shadow: &Shadow, commit: &str) -> Result<Self> {
        let stored = shadow.blobs().named(&format!("{commit}:meta/manifest"))?;
        let manifest: Manifest = serde_json::from_slice(&stored).map_err(|error| Error::Git {
            command: "cat-file",
            shadow: shadow.dir.clone(),
            message: format!("the manifest of {commit} is damaged: {error}"),
        })?;
        let modes: BTreeMap<_, _> = manifest.modes.into_iter().collect();

        // Each entry is `MODE blob ID`, a tab and the path.
        let listing = shadow.git("ls-tree").args(["-r", "-z", commit, "files"]).output()?;
        let files = listing.split(|byte| *byte == 0).filter_map(|entry| {
            let (fields, path) = entry.split_at(memchr::memchr(b'\t', entry)?);
            let path = RelPath::from_bytes(path.strip_prefix(b"\tfiles/")?);
            let (git_mode, blob) = str::from_utf8(fields).ok()?.split_once(" blob ")?;
            let mode = match git_mode {
                "120000" => SYMLINK,
                _ => modes.get(&path).copied().unwrap_or(manifest.usual_mode),
            };
            Some((path, Version { mode, blob: blob.to_owned() }))
        });
        Ok(Self {
            files: files.collect(),
            folders: manifest.folders.into_iter().collect(),
            ignored: manifest.ignored,
            unheld: manifest.unheld,
        })
    }

    pub(crate) fn paths(&self) -> Vec<RelPath> {
        self.files.keys().chain(self.folders.keys()).cloned().collect()
    }

    /// Whether the absence of `path` here means that the project did not have it.
    pub(crate) fn covers(&self, path: &RelPath) -> bool {
        !path.is_within(|path| self.ignored.contains(path) || self.unheld.contains(path))
    }
}
