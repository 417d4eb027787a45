//! Carrying out a [`Change`]: the only code that writes in a project.
//!
//! Every new file is first written in full under a temporary name, so a full disk stops the work
//! before it starts. Then each path is switched by one rename, and the old file is kept under a
//! temporary name so that a failure can be rolled back without space. After `kill -9` each file is
//! wholly old or wholly new, and the journal tells the next transaction what to clear away.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{self as unix, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT, XattrFlags};
use serde::{Deserialize, Serialize};

use crate::bytecode;
use crate::change::{Change, Content, PERMISSION_BITS, Step, Version, is_symlink};
use crate::disk::{self, Found, MAX_EDIT_BYTES};
use crate::error::{BadEdit, Error, IoContext, Result};
use crate::gc::remove_files;
use crate::git::Blobs;
use crate::lock::Lock;
use crate::rel_path::RelPath;
use crate::shadow;
use crate::workspace::Workspace;

const JOURNAL: &str = "journal";
const OWNER_WRITE: u32 = 0o200;

impl Workspace {
    /// Writes all of `change` or none of it. It fails with [`Error::ChangedSincePreview`] unless
    /// every file is as it was when the change was planned.
    pub fn apply(&self, change: &Change) -> Result<()> {
        let _hold = self.shadow.hold()?;
        self.carry_out(change, &mut self.shadow.blobs())
    }

    /// Gives files that someone else changed a new time and no cached bytecode. They
    /// keep their order in time, and binary files stay as old as they are: one may have been built
    /// from an earlier version of another.
    pub fn refresh<'p>(&self, paths: impl IntoIterator<Item = &'p Path>) -> Result<()> {
        let mut texts = Vec::new();
        for path in paths {
            let file = self.root.join(path);
            bytecode::forget(&file);
            if let Found::File(content) = disk::find(&self.root, &RelPath::from(path))?
                && !content.bytes.contains(&0)
            {
                texts.push((
                    fs::symlink_metadata(&file).and_then(|file| file.modified()).ok(),
                    file,
                ));
            }
        }
        texts.sort();
        texts.iter().try_for_each(|(_, file)| touch(file).doing("set the time of", file))
    }

    /// The caller holds the shadow, which has both sides of `change`.
    pub(crate) fn carry_out(&self, change: &Change, blobs: &mut Blobs) -> Result<()> {
        let files = change.files.iter().map(|step| &step.path);
        let mut paths = files.chain(change.folders.iter().map(|step| &step.path));
        if let Some(path) = paths.find(|path| self.is_protected(path)) {
            return Err(BadEdit::Protected.at(path));
        }
        let _writing = Lock::exclusive(&self.shadow.dir.join("write.lock"))?;
        self.clear_temporaries();
        change.files.iter().try_for_each(|step| self.check(step))?;

        let mut transaction = Transaction::begin(self, change)?;
        let outcome = transaction.stage(blobs).and_then(|()| transaction.switch());
        if outcome.is_err() {
            // If even this fails, the temporary files stay: one of them may be the old file.
            transaction.roll_back().inspect_err(|_| drop(fs::remove_file(self.journal())))?;
        }
        self.clear_temporaries();
        outcome
    }

    fn check(&self, step: &Step<Version>) -> Result<()> {
        let is_unchanged = match disk::find(&self.root, &step.path)? {
            Found::File(content) => step.before == Some(content.version()),
            // Whether the folder gets out of the way shows when the file is put there.
            Found::Nothing | Found::Folder => step.before.is_none(),
            Found::TooLarge | Found::Special => false,
        };
        if is_unchanged { Ok(()) } else { Err(changed(&step.path)) }
    }

    fn journal(&self) -> PathBuf {
        self.shadow.dir.join(JOURNAL)
    }

    fn clear_temporaries(&self) {
        let Ok(stored) = fs::read(self.journal()) else { return };
        if let Ok(Journal { token, folders }) = serde_json::from_slice(&stored) {
            let prefix = format!(".ados-{token}-");
            for folder in folders {
                remove_files(&self.root.join(folder), |name| name.starts_with(&prefix));
            }
        }
        let _ = fs::remove_file(self.journal());
    }
}

/// Whether `name` is a transaction's temporary file, such as `.ados-0123456789ab-0.new`.
pub(crate) fn is_temporary(name: &OsStr) -> bool {
    let name = name.as_bytes();
    name.starts_with(b".ados-")
        && name.get(6..18).is_some_and(|token| token.iter().all(u8::is_ascii_hexdigit))
        && (name.ends_with(b".new") || name.ends_with(b".old"))
}

#[derive(Serialize, Deserialize)]
struct Journal {
    token: String,
    folders: BTreeSet<RelPath>,
}

struct Transaction<'a> {
    root: &'a Path,
    files: Vec<Slot<'a>>,
    folders: &'a [Step<u32>],
    done: Vec<Done>,
}

/// A file's step, its absolute path, and the temporary names for its two versions.
struct Slot<'a> {
    step: &'a Step<Version>,
    file: PathBuf,
    new: PathBuf,
    old: PathBuf,
}

enum Done {
    Displaced { file: PathBuf, old: PathBuf },
    Created(PathBuf),
    MadeFolder(PathBuf),
    RemovedFolder(PathBuf, Permissions),
    SetMode(PathBuf, Permissions),
}

impl<'a> Transaction<'a> {
    fn begin(workspace: &'a Workspace, change: &'a Change) -> Result<Self> {
        let root = workspace.root.as_path();
        let is_writable = |mode: &u32| mode & OWNER_WRITE != 0;
        let stays_writable = |step: &Step<u32>| {
            step.after.is_some() && step.before.iter().chain(&step.after).all(is_writable)
        };
        let unfit: BTreeSet<_> = change
            .folders
            .iter()
            .filter(|step| !stays_writable(step))
            .map(|step| &step.path)
            .collect();
        let mut journal = Journal { token: shadow::new_id(), folders: BTreeSet::new() };
        let mut files = Vec::new();
        for (index, step) in change.files.iter().enumerate() {
            // The nearest folder that can be written throughout.
            let lasts = |folder: &RelPath| !unfit.contains(folder) && is_folder(&root.join(folder));
            let folder = step.path.folders().take_while(lasts).last().unwrap_or_default();
            let name =
                |side| root.join(&folder).join(format!(".ados-{}-{index}.{side}", journal.token));
            files.push(Slot {
                step,
                file: root.join(&step.path),
                new: name("new"),
                old: name("old"),
            });
            journal.folders.insert(folder);
        }
        workspace.shadow.write(JOURNAL, &serde_json::to_vec(&journal).unwrap_or_default())?;
        Ok(Self { root, files, folders: &change.folders, done: Vec::new() })
    }

    fn stage(&self, blobs: &mut Blobs) -> Result<()> {
        for Slot { step, file, new, .. } in &self.files {
            let Some(after) = &step.after else { continue };
            let content = Content { mode: after.mode, bytes: blobs.get(&after.blob)? };
            write_new(new, &content, file).doing("write", file)?;
        }
        Ok(())
    }

    fn switch(&mut self) -> Result<()> {
        let Self { root, files, folders, done } = self;
        // A read-only folder that is to change or go may have files to change first.
        for step in folders.iter() {
            if let Some(mode) = step.before.filter(|mode| mode & OWNER_WRITE == 0)
                && disk::metadata(root, &step.path)
                    .is_ok_and(|found| found.is_some_and(|found| found.is_dir()))
            {
                set_folder_mode(root.join(&step.path), mode | OWNER_WRITE, done)?;
            }
        }
        for slot in files.iter().filter(|slot| slot.step.after.is_none()) {
            fs::rename(&slot.file, &slot.old).doing("delete", &slot.file)?;
            slot.confirm_displaced(done)?;
        }
        for step in folders.iter().rev().filter(|step| step.after.is_none()) {
            let folder = root.join(&step.path);
            // One that still holds something stays.
            if let Ok(Some(metadata)) = disk::metadata(root, &step.path)
                && fs::remove_dir(&folder).is_ok()
            {
                done.push(Done::RemovedFolder(folder, metadata.permissions()));
            }
        }
        let mut modes = Vec::new();
        for step in folders.iter() {
            let Some(mode) = step.after else { continue };
            let is_new = make_folders(root, step.path.folders().chain([step.path.clone()]), done)?;
            if is_new || step.before.is_some() {
                modes.push((root.join(&step.path), mode));
            }
        }
        for slot in files.iter().filter(|slot| slot.step.after.is_some()) {
            make_folders(root, slot.step.path.folders(), done)?;
            slot.put(done)?;
        }
        // Last and from the inside out, since a mode may forbid writing.
        modes.into_iter().rev().try_for_each(|(folder, mode)| set_folder_mode(folder, mode, done))
    }

    /// Goes on past a failure, and reports the first.
    fn roll_back(self) -> Result<()> {
        let outcomes = self.done.into_iter().rev().map(|done| match done {
            Done::Displaced { file, old } => fs::rename(old, &file).doing("put back", &file),
            Done::Created(file) => fs::remove_file(&file).doing("take back", &file),
            Done::MadeFolder(folder) => fs::remove_dir(&folder).doing("take back", &folder),
            Done::RemovedFolder(folder, mode) => fs::create_dir(&folder)
                .and_then(|()| fs::set_permissions(&folder, mode))
                .doing("put back", &folder),
            Done::SetMode(folder, mode) => {
                fs::set_permissions(&folder, mode).doing("put back", &folder)
            }
        });
        outcomes.collect::<Vec<_>>().into_iter().collect()
    }
}

impl Slot<'_> {
    fn put(&self, done: &mut Vec<Done>) -> Result<()> {
        let Self { step, file, new, old } = self;
        touch(new).doing("write", file)?;
        let Some(before) = &step.before else {
            return match link(new, file) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => Err(changed(&step.path)),
                linked => {
                    linked.doing("write", file)?;
                    done.push(Done::Created(file.clone()));
                    bytecode::forget(file);
                    Ok(())
                }
            };
        };
        // Some file systems have no hard links.
        if fs::hard_link(file, old).is_err() {
            let found =
                disk::read(file, before.is_symlink(), MAX_EDIT_BYTES).doing("read", file)?;
            let Found::File(content) = found else { return Err(changed(&step.path)) };
            write_new(old, &content, file).doing("write", file)?;
        }
        fs::rename(new, file).doing("write", file)?;
        self.confirm_displaced(done)
    }

    /// Checks that what was moved aside is what the shadow holds. Someone may have saved the file
    /// while the others were being written.
    fn confirm_displaced(&self, done: &mut Vec<Done>) -> Result<()> {
        done.push(Done::Displaced { file: self.file.clone(), old: self.old.clone() });
        bytecode::forget(&self.file);
        let before = self.step.before.as_ref();
        match disk::read(&self.old, before.is_some_and(Version::is_symlink), MAX_EDIT_BYTES) {
            Ok(Found::File(content)) if Some(&content.version()) == before => Ok(()),
            _ => Err(changed(&self.step.path)),
        }
    }
}

/// Makes those of `folders` that are missing, and says whether the last was.
fn make_folders(
    root: &Path,
    folders: impl Iterator<Item = RelPath>,
    done: &mut Vec<Done>,
) -> Result<bool> {
    let mut is_new = false;
    for path in folders {
        let folder = root.join(&path);
        is_new = !is_folder(&folder);
        if is_new {
            match fs::create_dir(&folder) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    return Err(changed(&path));
                }
                made => made.doing("make", &folder)?,
            }
            done.push(Done::MadeFolder(folder));
        }
    }
    Ok(is_new)
}

fn set_folder_mode(folder: PathBuf, mode: u32, done: &mut Vec<Done>) -> Result<()> {
    let old = fs::metadata(&folder).doing("read", &folder)?.permissions();
    if old.mode() & PERMISSION_BITS != mode {
        fs::set_permissions(&folder, Permissions::from_mode(mode)).doing("write", &folder)?;
        done.push(Done::SetMode(folder, old));
    }
    Ok(())
}

/// Gives `from` the name `to`, unless that is taken.
fn link(from: &Path, to: &Path) -> io::Result<()> {
    fs::hard_link(from, to).or_else(|_| match fs::symlink_metadata(to) {
        Ok(_) => Err(ErrorKind::AlreadyExists.into()),
        Err(_) => fs::rename(from, to),
    })
}

/// Writes a file that is to take the place of `model`, if there is one.
fn write_new(path: &Path, content: &Content, model: &Path) -> io::Result<()> {
    if is_symlink(content.mode) {
        return unix::symlink(OsStr::from_bytes(&content.bytes), path);
    }
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
    file.write_all(&content.bytes)?;
    if let Some(metadata) = fs::symlink_metadata(model).ok().filter(Metadata::is_file) {
        inherit(&file, model, &metadata);
    }
    // A file system without modes may refuse, and then has nothing to get wrong.
    match file.set_permissions(Permissions::from_mode(content.mode & PERMISSION_BITS)) {
        Err(error)
            if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::PermissionDenied) => {}
        other => other?,
    }
    // Network file systems report a full disk only now.
    file.sync_all()
}

/// Copies the owner, group and extended attributes (ACLs among them), as far as we may.
fn inherit(file: &File, model: &Path, metadata: &Metadata) {
    let _ = unix::fchown(file, Some(metadata.uid()), Some(metadata.gid()))
        .or_else(|_| unix::fchown(file, None, Some(metadata.gid())));
    // Linux allows no more for the list of names, or for one value.
    let (mut names, mut value) = (vec![0_u8; 64 << 10], vec![0_u8; 64 << 10]);
    let length = rustix::fs::llistxattr(model, &mut names[..]).unwrap_or(0);
    for name in names[..length].split(|byte| *byte == 0).filter(|name| !name.is_empty()) {
        if let Ok(length) = rustix::fs::lgetxattr(model, name, &mut value[..]) {
            let _ = rustix::fs::fsetxattr(file, name, &value[..length], XattrFlags::empty());
        }
    }
}

/// The kernel stamps files from a clock that ticks every few milliseconds, so a file written just
/// after a build could look as old as its output. The precise clock is never behind that one.
fn touch(path: &Path) -> io::Result<()> {
    let now = jiff::Timestamp::now();
    let times = Timestamps {
        last_access: Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
        last_modification: Timespec {
            tv_sec: now.as_second(),
            tv_nsec: now.subsec_nanosecond().into(),
        },
    };
    match rustix::fs::utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW) {
        // Only a file's owner may choose its time; for others the time of the last write stands.
        Err(rustix::io::Errno::PERM) => Ok(()),
        other => Ok(other?),
    }
}

fn is_folder(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_dir())
}

fn changed(path: &Path) -> Error {
    Error::ChangedSincePreview { path: path.to_owned() }
}
