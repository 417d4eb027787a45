//! The [`Change`] between a checkpoint and another, or the project now.
//!
//! A path that one side left out is no part of it: nothing is known of it there.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::change::{Change, Step};
use crate::checkpoint::Checkpoint;
use crate::error::Result;
use crate::rel_path::RelPath;
use crate::snapshot::Snapshot;
use crate::workspace::Workspace;

impl Workspace {
    /// What turned `from` into `to`. Under [`Self::owned_by`] it is pinned like a planned change.
    pub fn changes_between(&self, from: &Checkpoint, to: &Checkpoint) -> Result<Change> {
        let _hold = self.shadow.hold()?;
        let from = Snapshot::load(&self.shadow, &from.reference())?;
        self.pinned(between(&from, &Snapshot::load(&self.shadow, &to.reference())?))
    }

    /// What has been done to the project since `checkpoint`. It adds no checkpoint. Under
    /// [`Self::owned_by`] it is pinned like a planned change, and so can be reverted at any time.
    pub fn changes_since(&self, checkpoint: &Checkpoint) -> Result<Change> {
        let _hold = self.shadow.hold()?;
        let from = Snapshot::load(&self.shadow, &checkpoint.reference())?;
        let (import, _) = self.import_tree(&from.paths())?;
        let mut now = Snapshot::load(&self.shadow, &import.finish(None)?.commit)?;
        // Every path of `from` was looked for, ignored or not.
        now.ignored.clear();
        self.pinned(between(&from, &now))
    }

    /// A digest of the names, modes and contents of the files that `counts` picks in a checkpoint.
    pub fn digest(
        &self,
        checkpoint: &Checkpoint,
        counts: impl Fn(&Path) -> bool,
    ) -> Result<String> {
        let _hold = self.shadow.hold()?;
        let mut digest = sha1_smol::Sha1::new();
        let snapshot = Snapshot::load(&self.shadow, &checkpoint.reference())?;
        for (path, version) in snapshot.files.iter().filter(|(path, _)| counts(path)) {
            digest.update(path.bytes());
            digest.update(format!("\0{}{}", version.mode, version.blob).as_bytes());
        }
        Ok(digest.digest().to_string())
    }

    pub(crate) fn pinned(&self, change: Change) -> Result<Change> {
        if self.owner.is_some() && !change.files.is_empty() {
            self.save(&change.files, &self.shadow.blobs())?;
        }
        Ok(change)
    }
}

fn between(from: &Snapshot, to: &Snapshot) -> Change {
    let mut change = differences(from, to);
    change.files.retain(|step| is_covered(step, from, to));
    change.folders.retain(|step| is_covered(step, from, to));
    change
}

fn is_covered<T>(step: &Step<T>, from: &Snapshot, to: &Snapshot) -> bool {
    (step.before.is_some() || from.covers(&step.path))
        && (step.after.is_some() || to.covers(&step.path))
}

/// Every path that the two hold differently, or that only one holds.
pub(crate) fn differences(from: &Snapshot, to: &Snapshot) -> Change {
    Change { files: steps(&from.files, &to.files), folders: steps(&from.folders, &to.folders) }
}

fn steps<T: Clone + PartialEq>(
    from: &BTreeMap<RelPath, T>,
    to: &BTreeMap<RelPath, T>,
) -> Vec<Step<T>> {
    let paths: BTreeSet<_> = from.keys().chain(to.keys()).collect();
    let differing = paths.into_iter().filter(|path| from.get(*path) != to.get(*path));
    differing
        .map(|path| Step {
            path: path.clone(),
            before: from.get(path).cloned(),
            after: to.get(path).cloned(),
        })
        .collect()
}
