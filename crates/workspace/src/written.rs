//! Where in the new files a change wrote.

use std::ops::Range;
use std::path::PathBuf;

use crate::{Change, Result, Workspace, lines};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WrittenLine {
    /// Relative to the project root.
    pub path: PathBuf,
    /// From 1.
    pub number: u32,
    pub text: Vec<u8>,
    /// The bytes of `text` that are new: all of them, unless it replaces one old line.
    pub new: Range<usize>,
}

impl Workspace {
    /// Lines that were only deleted leave no trace here.
    pub fn written_lines(&self, change: &Change) -> Result<Vec<WrittenLine>> {
        let _hold = self.shadow.hold()?;
        let mut blobs = self.shadow.blobs();
        let mut written = Vec::new();
        for step in &change.files {
            let Some(after) = step.after.as_ref().filter(|after| !after.is_symlink()) else {
                continue;
            };
            let old =
                step.before.as_ref().map_or(Ok(Vec::new()), |before| blobs.get(&before.blob))?;
            let new = blobs.get(&after.blob)?;
            let (old, new) = (lines::split(&old), lines::split(&new));
            for hunk in lines::hunks(&old, &new) {
                let is_line_for_line = hunk.old.len() == hunk.new.len();
                written.extend(hunk.new.enumerate().map(|(offset, index)| WrittenLine {
                    path: step.path.to_path_buf(),
                    number: index as u32 + 1,
                    text: new[index].into(),
                    new: difference(
                        if is_line_for_line { old[hunk.old.start + offset] } else { b"" },
                        new[index],
                    ),
                }));
            }
        }
        Ok(written)
    }
}

/// What is left of `new` without the start and the end that it shares with `old`.
fn difference(old: &[u8], new: &[u8]) -> Range<usize> {
    let start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let end = old[start..]
        .iter()
        .rev()
        .zip(new[start..].iter().rev())
        .take_while(|(a, b)| a == b)
        .count();
    start..new.len() - end
}
