//! A change in a form that fits another checkout, or the same file after its lines have moved.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::change::{Change, Content, PERMISSION_BITS, Version};
use crate::disk::{self, Found};
use crate::{Edit, Result, Workspace, lines};

/// Lines kept on each side of a hunk.
const CONTEXT: usize = 3;
/// How many of them must match, above and below: the surest first.
const FITS: [(usize, usize); 8] = [(3, 3), (2, 2), (1, 1), (2, 0), (0, 2), (1, 0), (0, 1), (0, 0)];

/// What happens to one file. Memory stores and exports it, so its form may only grow.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PortableEdit {
    /// From the project root.
    pub path: PathBuf,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub creates: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub deletes: bool,
    /// The run bit, where that changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub executable: Option<bool>,
    pub hunks: Vec<PortableHunk>,
}

/// Each line has its line end.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PortableHunk {
    /// Where `old` began, from 1.
    pub line: usize,
    pub above: Vec<String>,
    pub old: Vec<String>,
    pub new: Vec<String>,
    pub below: Vec<String>,
}

impl Workspace {
    /// Each file's text passes `censor`, which must keep the line ends. Also says whether the edits
    /// are whole: not if a changed line was censored or isn't UTF-8, or a symlink changed.
    pub fn portable(
        &self,
        change: &Change,
        censor: impl Fn(&str) -> String,
    ) -> Result<(Vec<PortableEdit>, bool)> {
        let _hold = self.shadow.hold()?;
        let mut blobs = self.shadow.blobs();
        let (mut edits, mut is_whole) = (Vec::new(), true);
        for step in &change.files {
            let mut read = |side: &Option<Version>| {
                side.as_ref().map_or(Ok(Vec::new()), |version| blobs.get(&version.blob))
            };
            let (old, new) = (read(&step.before)?, read(&step.after)?);
            let is_link = step.before.iter().chain(&step.after).any(Version::is_symlink);
            if is_link || step.path.to_str().is_none() || old.contains(&0) || new.contains(&0) {
                is_whole = false;
                continue;
            }
            let shown = |bytes| -> Vec<String> {
                censor(&String::from_utf8_lossy(bytes))
                    .split_inclusive('\n')
                    .map(Into::into)
                    .collect()
            };
            let (old_shown, new_shown) = (shown(&old), shown(&new));
            let (old, new) = (lines::split(&old), lines::split(&new));
            let part = |shown: &[String], range: Range<usize>| -> Vec<String> {
                shown.iter().take(range.end).skip(range.start).cloned().collect()
            };
            let mut hunks = Vec::new();
            for lines::Hunk { old: from, new: to } in lines::hunks(&old, &new) {
                let hunk = PortableHunk {
                    line: from.start + 1,
                    above: part(&old_shown, from.start.saturating_sub(CONTEXT)..from.start),
                    below: part(&old_shown, from.end..from.end + CONTEXT),
                    old: part(&old_shown, from.clone()),
                    new: part(&new_shown, to.clone()),
                };
                is_whole &= hunk.old.concat().as_bytes() == old[from].concat()
                    && hunk.new.concat().as_bytes() == new[to].concat();
                hunks.push(hunk);
            }
            let runs =
                |side: &Option<Version>| side.as_ref().is_some_and(|it| it.mode & 0o100 != 0);
            let (ran, runs) = (runs(&step.before), runs(&step.after));
            edits.push(PortableEdit {
                path: step.path.to_path_buf(),
                creates: step.before.is_none(),
                deletes: step.after.is_none(),
                executable: (step.after.is_some() && ran != runs).then_some(runs),
                hunks,
            });
        }
        Ok((edits, is_whole))
    }

    /// The edits for this project as it is now. `None` unless every hunk has one clear place.
    pub fn fit(&self, portable: &[PortableEdit]) -> Option<Vec<Edit>> {
        let mut edits = Vec::new();
        for edit in portable {
            let path = edit.path.clone();
            let found = disk::find(&self.root, &self.confine(&path, true).ok()?).ok()?;
            let text = |side: fn(&PortableHunk) -> &Vec<String>| {
                edit.hunks.iter().flat_map(side).flat_map(|line| line.bytes()).collect::<Vec<_>>()
            };
            let mode = match found {
                Found::Nothing if edit.creates => {
                    edits
                        .push(Edit::Create { path: path.clone(), content: text(|hunk| &hunk.new) });
                    0o644
                }
                Found::File(file) if edit.deletes && file.bytes == text(|hunk| &hunk.old) => {
                    edits.push(Edit::Delete { path });
                    continue;
                }
                Found::File(file) if !edit.creates && !edit.deletes => {
                    for hunk in &edit.hunks {
                        edits.push(hunk.fit(&path, &file)?);
                    }
                    file.mode & PERMISSION_BITS
                }
                _ => return None,
            };
            edits.extend(edit.executable.map(|runs| {
                let mode = if runs { mode | (mode & 0o444) >> 2 } else { mode & !0o111 };
                Edit::SetMode { path, mode }
            }));
        }
        Some(edits)
    }
}

impl PortableHunk {
    fn fit(&self, path: &Path, file: &Content) -> Option<Edit> {
        let bom = if file.bytes.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
        let present = lines::split(&file.bytes[bom..]);
        let start = self.place(&present)?;
        let offset = |line: usize| bom + present[..line].iter().map(|it| it.len()).sum::<usize>();
        let span = offset(start)..offset(start + self.old.len());

        let new = self.new.concat();
        let mut new = new.trim_start_matches('\u{feff}').to_owned();
        // Another checkout may have other line ends. Where they are the fault, they are the same.
        let was_crlf = [&self.old, &self.above, &self.below].into_iter().flatten().next();
        let is_crlf = present.get(start).or(present.last()).is_some_and(|it| it.ends_with(b"\r\n"));
        match (was_crlf.is_some_and(|line| line.ends_with("\r\n")), is_crlf) {
            (false, true) => new = new.replace("\r\n", "\n").replace('\n', "\r\n"),
            (true, false) => new = new.replace("\r\n", "\n"),
            _ => {}
        }
        let expected = file.bytes[span.clone()].to_vec();
        Some(Edit::ReplaceSpan { path: path.into(), span, expected, new: new.into() })
    }

    /// The index of the line at which `old` now begins.
    fn place(&self, present: &[&[u8]]) -> Option<usize> {
        let is_same = |(wanted, line): (&String, &&[u8])| {
            wanted.trim_start_matches('\u{feff}').trim_ascii_end().as_bytes()
                == line.trim_ascii_end()
        };
        for (above, below) in FITS {
            let above = &self.above[self.above.len().saturating_sub(above)..];
            let wanted = above.iter().chain(&self.old).chain(self.below.iter().take(below));
            // Blank lines and lone brackets are everywhere.
            if !wanted.clone().any(|line| line.contains(char::is_alphanumeric)) {
                continue;
            }
            let windows = present.windows(wanted.clone().count()).enumerate();
            let starts: Vec<usize> = windows
                .filter(|(_, window)| wanted.clone().zip(*window).all(is_same))
                .map(|(index, _)| index + above.len())
                .collect();
            match starts[..] {
                [] => {}
                [only] => return Some(only),
                _ => return starts.into_iter().find(|start| start + 1 == self.line),
            }
        }
        (present.is_empty() && self.old.is_empty() && self.line == 1).then_some(0)
    }
}

/// As a diff, to read and not to apply.
impl fmt::Display for PortableEdit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.path.display();
        writeln!(f, "--- a/{path}\n+++ b/{path}")?;
        if let Some(runs) = self.executable {
            writeln!(f, "# it is made {}executable", if runs { "" } else { "not " })?;
        }
        for hunk in &self.hunks {
            writeln!(f, "@@ line {} @@", hunk.line)?;
            let sides =
                [(' ', &hunk.above), ('-', &hunk.old), ('+', &hunk.new), (' ', &hunk.below)];
            for (sign, lines) in sides {
                lines.iter().try_for_each(|line| writeln!(f, "{sign}{}", line.trim_ascii_end()))?;
            }
        }
        Ok(())
    }
}
