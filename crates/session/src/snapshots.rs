//! Where a run's snapshots are kept: one JSON file each, in a folder of its session.
//!
//! Any process may drop one there as `NAME.new`, which takes no socket. Only the keeper knows the
//! command's secrets, so it takes them out and renames the file `NAME.json`. Names sort by age.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io, process};

use serde_json::Value;

/// Those that come later are dropped, but for the very last.
const MOST_KEPT: usize = 64;
const LARGEST: u64 = 1 << 20;

/// Readable once the keeper has seen it: when a stop opens or closes, or the run ends.
pub fn add(session_folder: &Path, snapshot: &Value) -> io::Result<()> {
    let folder = folder(session_folder);
    fs::create_dir_all(&folder)?;
    let now = stamp(SystemTime::now());
    write_whole(&folder.join(format!("{now}-{}.new", process::id())), snapshot)
}

/// Oldest first.
pub fn read(session_folder: &Path) -> Vec<Value> {
    files(session_folder, "json").iter().filter_map(|path| parse(path)).collect()
}

/// Whether this process has left one since `since`, whether or not the keeper has seen it.
pub fn has_one_from(session_folder: &Path, pid: i32, since: SystemTime) -> bool {
    let (earliest, end) = (stamp(since), format!("-{pid}"));
    let paths = ["new", "json"].into_iter().flat_map(|kind| files(session_folder, kind));
    let mut names = paths.filter_map(|path| Some(path.file_stem()?.to_str()?.to_owned()));
    names.any(|name| name >= earliest && name.ends_with(&end))
}

/// While this file exists, the run's failures and breakpoints are no longer held.
pub fn release_mark(session_folder: &Path) -> PathBuf {
    session_folder.join("released")
}

/// Removes what the watch on an earlier start has left.
pub(crate) fn forget(session_folder: &Path) {
    let _ = fs::remove_file(release_mark(session_folder));
    for name in ["snapshots", "tasks", "testing"] {
        let _ = fs::remove_dir_all(session_folder.join(name));
    }
}

fn stamp(time: SystemTime) -> String {
    format!("{:020}", time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos())
}

fn folder(session_folder: &Path) -> PathBuf {
    session_folder.join("snapshots")
}

pub(crate) fn collect(session_folder: &Path, redact: impl Fn(&mut Value)) {
    let dropped = files(session_folder, "new");
    let room = MOST_KEPT.saturating_sub(files(session_folder, "json").len());
    for (number, path) in dropped.iter().enumerate() {
        let is_kept = number < room || number + 1 == dropped.len();
        if is_kept && let Some(mut snapshot) = parse(path) {
            redact(&mut snapshot);
            let _ = write_whole(&path.with_extension("json"), &snapshot);
        }
        let _ = fs::remove_file(path);
    }
}

fn write_whole(path: &Path, snapshot: &Value) -> io::Result<()> {
    let unfinished = path.with_extension("part");
    fs::write(&unfinished, snapshot.to_string())?;
    fs::rename(unfinished, path)
}

fn parse(path: &Path) -> Option<Value> {
    fs::metadata(path).ok().filter(|about| about.len() <= LARGEST)?;
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

fn files(session_folder: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder(session_folder)).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|found| found == extension))
        .collect();
    paths.sort();
    paths
}
