//! Git's ignore rules, and the tracked files that they don't apply to.
//!
//! Only rules in the project count. The user's global list is left out, so that a checkpoint is
//! the same whoever takes it.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::disk::{self, Found};
use crate::git::Git;
use crate::rel_path::RelPath;

/// Far more than any real list, and little enough to compile.
const MAX_RULES_BYTES: u64 = 1 << 20;

/// The rules in force in one folder.
#[derive(Clone, Default)]
pub(crate) struct Ignores(Option<Arc<Layer>>);

struct Layer {
    rules: Gitignore,
    /// How many bytes of a path from the root lead to the folder that the rules are for.
    skip: usize,
    outer: Ignores,
}

impl Ignores {
    /// The rules with which the repository at `folder` starts: none of an enclosing one's.
    pub(crate) fn of_repository(root: &Path, folder: &RelPath) -> Self {
        Self::default().with(&common_dir(&root.join(folder)).join("info/exclude"), folder)
    }

    /// These rules, overridden by those in `file`, which are for `folder`.
    pub(crate) fn with(self, file: &Path, folder: &RelPath) -> Self {
        let Ok(Found::File(content)) = disk::read(file, false, MAX_RULES_BYTES) else {
            return self;
        };
        let mut builder = GitignoreBuilder::new(".");
        for line in String::from_utf8_lossy(&content.bytes).trim_start_matches('\u{feff}').lines() {
            // To Git braces are plain characters, and a bad pattern matches nothing.
            let _ = builder.add_line(None, &line.replace('{', "\\{").replace('}', "\\}"));
        }
        let Ok(rules) = builder.build() else { return self };
        let skip = if folder.bytes().is_empty() { 0 } else { folder.bytes().len() + 1 };
        Self(Some(Arc::new(Layer { rules, skip, outer: self })))
    }

    pub(crate) fn ignores(&self, path: &RelPath, is_folder: bool) -> bool {
        let Some(layer) = &self.0 else { return false };
        match layer.rules.matched(OsStr::from_bytes(&path.bytes()[layer.skip..]), is_folder) {
            Match::None => layer.outer.ignores(path, is_folder),
            verdict => verdict.is_ignore(),
        }
    }
}

/// The files in the index of the project's own repository, which is only read. A project without
/// one, or with a broken one, has none.
pub(crate) fn tracked(root: &Path) -> Vec<RelPath> {
    let git_dir = root.join(".git");
    if !git_dir.exists() {
        return Vec::new();
    }
    let listing = Git::new(&git_dir, "ls-files").args(["-z"]).in_work_tree(root).output();
    let listing = listing.unwrap_or_default();
    listing
        .split(|byte| *byte == 0)
        .filter(|path| !path.is_empty())
        .map(RelPath::from_bytes)
        .collect()
}

/// The folder with a work tree's `info`, which submodules and linked work trees keep elsewhere.
fn common_dir(work_tree: &Path) -> PathBuf {
    let follow = |base: &Path, pointer: &Path, prefix: &str| {
        let text = fs::read_to_string(Some(pointer).filter(|pointer| pointer.is_file())?).ok()?;
        Some(base.join(text.strip_prefix(prefix)?.trim_end()))
    };
    let dot_git = work_tree.join(".git");
    let git_dir = follow(work_tree, &dot_git, "gitdir: ").unwrap_or(dot_git);
    follow(&git_dir, &git_dir.join("commondir"), "").unwrap_or(git_dir)
}
