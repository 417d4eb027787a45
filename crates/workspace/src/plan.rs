//! From a proposal's edits to a [`Change`], all in memory.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;

use crate::change::{Change, Content, REGULAR, Step, Version, is_symlink};
use crate::disk::{self, Found, MAX_EDIT_BYTES};
use crate::edit::Edit;
use crate::error::{BadEdit, Error, IoContext, Result};
use crate::rel_path::RelPath;
use crate::replace;
use crate::workspace::Workspace;

impl Workspace {
    /// Works out what `edits` would do, and saves the old and new bytes of every file that they
    /// touch, ignored and large ones too. It writes nothing in the project.
    pub fn plan(&self, edits: &[Edit]) -> Result<Change> {
        let allowed = self.shadow.allowed_permissions()?;
        let mut draft =
            Draft { workspace: self, allowed, files: BTreeMap::new(), folders: Vec::new() };
        draft.replace_spans(edits)?;
        for edit in edits {
            draft.edit(edit)?;
        }
        draft.files.retain(|_, file| file.before != file.after);
        let folders = draft.new_folders()?;
        if draft.files.is_empty() && folders.is_empty() {
            return Err(Error::NoEffect);
        }

        let mut blobs = self.shadow.blobs();
        let mut keep = |Content { mode, bytes }| Version { mode, blob: blobs.add(bytes) };
        let steps = draft.files.into_iter().map(|(path, file)| Step {
            path,
            before: file.before.map(&mut keep),
            after: file.after.map(&mut keep),
        });
        let files: Vec<_> = steps.collect();
        let _hold = self.shadow.hold()?;
        self.save(&files, &blobs)?;
        Ok(Change { files, folders })
    }
}

struct Draft<'a> {
    workspace: &'a Workspace,
    /// The permission bits that a new file or folder may have.
    allowed: u32,
    files: BTreeMap<RelPath, DraftFile>,
    /// Those that are asked for by name.
    folders: Vec<RelPath>,
}

struct DraftFile {
    before: Option<Content>,
    after: Option<Content>,
}

type Span<'a> = (&'a Range<usize>, &'a [u8]);

impl Draft<'_> {
    fn replace_spans(&mut self, edits: &[Edit]) -> Result<()> {
        let mut by_file: BTreeMap<RelPath, Vec<Span>> = BTreeMap::new();
        for edit in edits {
            let Edit::ReplaceSpan { path: given, span, expected, new } = edit else { continue };
            let path = self.workspace.confine(given, true)?;
            if self.regular(&path, given)?.bytes.get(span.clone()) != Some(expected) {
                return Err(BadEdit::SpanMismatch(span.clone()).at(given));
            }
            let spans = by_file.entry(path).or_default();
            // Compilers repeat a suggestion for each target that builds the file.
            if !spans.contains(&(span, new)) {
                spans.push((span, new));
            }
        }
        for (path, spans) in by_file {
            let file = self.regular(&path, &path)?;
            file.bytes = splice(&file.bytes, spans).map_err(|problem| problem.at(&path))?;
        }
        Ok(())
    }

    fn edit(&mut self, edit: &Edit) -> Result<()> {
        let given = edit.path();
        let follow = !matches!(edit, Edit::Create { .. } | Edit::Delete { .. });
        let path = self.workspace.confine(given, follow)?;
        match edit {
            Edit::ReplaceSpan { .. } => {}
            Edit::MakeFolder { .. } => {
                self.folders.push(path);
                return Ok(());
            }
            Edit::Create { content, .. } => {
                let fresh = REGULAR | (0o666 & self.allowed);
                let file = self.file(&path, given)?;
                if file.after.is_some() {
                    return Err(BadEdit::Exists.at(given));
                }
                let kept =
                    file.before.as_ref().map(|old| old.mode).filter(|mode| !is_symlink(*mode));
                file.after = Some(Content { mode: kept.unwrap_or(fresh), bytes: content.clone() });
            }
            Edit::Delete { .. } => {
                self.file(&path, given)?.after.take().ok_or_else(|| BadEdit::Missing.at(given))?;
            }
            // A file that its owner can't read could not be checked before an undo.
            Edit::SetMode { mode, .. } => match mode & !REGULAR {
                mode @ 0o400..=0o777 => self.regular(&path, given)?.mode = REGULAR | mode,
                _ => return Err(BadEdit::BadMode(*mode).at(given)),
            },
            Edit::ReplaceText { old, new, .. } => {
                let file = self.regular(&path, given)?;
                file.bytes = replace::text(&file.bytes, old, new).map_err(|bad| bad.at(given))?;
            }
        }
        match &self.file(&path, given)?.after {
            Some(file) if file.bytes.len() as u64 > MAX_EDIT_BYTES => {
                Err(BadEdit::TooLarge.at(given))
            }
            _ => Ok(()),
        }
    }

    fn file(&mut self, path: &RelPath, given: &Path) -> Result<&mut DraftFile> {
        let unread = match self.files.entry(path.clone()) {
            Entry::Occupied(file) => return Ok(file.into_mut()),
            Entry::Vacant(unread) => unread,
        };
        let before = match disk::find(&self.workspace.root, path)? {
            Found::Nothing => None,
            Found::File(content) => Some(content),
            Found::TooLarge => return Err(BadEdit::TooLarge.at(given)),
            Found::Folder | Found::Special => return Err(BadEdit::NotAFile.at(given)),
        };
        Ok(unread.insert(DraftFile { after: before.clone(), before }))
    }

    fn regular(&mut self, path: &RelPath, given: &Path) -> Result<&mut Content> {
        self.file(path, given)?.after.as_mut().ok_or_else(|| BadEdit::Missing.at(given))
    }

    fn new_folders(&self) -> Result<Vec<Step<u32>>> {
        let root = &self.workspace.root;
        let mut new = BTreeSet::new();
        let files = self.files.iter().filter(|(_, file)| file.after.is_some());
        let folders = self.folders.iter().map(|path| (path, Some(path.clone())));
        for (path, itself) in files.map(|(path, _)| (path, None)).chain(folders) {
            for folder in path.folders().chain(itself) {
                let is_free = match self.files.get(&folder) {
                    Some(file) => file.after.is_none(),
                    None => {
                        match disk::metadata(root, &folder).doing("read", &root.join(&folder))? {
                            Some(metadata) if metadata.is_dir() => continue,
                            found => found.is_none(),
                        }
                    }
                };
                if !is_free {
                    return Err(BadEdit::ParentIsFile.at(path));
                }
                new.insert(folder);
            }
        }
        Ok(new
            .into_iter()
            .map(|path| Step { path, before: None, after: Some(self.allowed) })
            .collect())
    }
}

/// Insertions at one place go in the order given.
fn splice(bytes: &[u8], mut spans: Vec<Span>) -> Result<Vec<u8>, BadEdit> {
    spans.sort_by_key(|(span, _)| (span.start, span.end));
    let mut result = Vec::with_capacity(bytes.len());
    let mut previous = 0..0;
    for (span, new) in spans {
        if span.start < previous.end {
            return Err(BadEdit::SpansOverlap(previous, span.clone()));
        }
        result.extend_from_slice(&bytes[previous.end..span.start]);
        result.extend_from_slice(new);
        previous = span.clone();
    }
    result.extend_from_slice(&bytes[previous.end..]);
    Ok(result)
}
