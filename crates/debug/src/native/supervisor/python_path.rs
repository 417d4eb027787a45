//! Gives the probe to each Python as it starts, whatever has become of `PYTHONPATH` on the way.

use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::{env, fs, io};

use super::thread::Thread;
use super::{Probe, exec};
use crate::native::process;

const PATH: &[u8] = b"PYTHONPATH=";
/// Holds the entry that was replaced, if there was one, which `sitecustomize.py` puts back.
const REPLACED: &[u8] = b"ADOS_REPLACED=";
const WATCH: &[u8] = b"ADOS_WATCH=";

/// For a program that has just been loaded. The first to come here is the command itself.
pub(super) fn arrange(thread: Thread, probe: &mut Probe) -> io::Result<()> {
    let takes_back = std::mem::take(&mut probe.only_for_pythons);
    let program = fs::read_link(process::executable(thread.0))?;
    let is_python = program.file_name().is_some_and(|name| name.as_bytes().starts_with(b"python"));
    if !takes_back && !is_python {
        return Ok(());
    }
    let environment = fs::read(format!("/proc/{}/environ", thread.0))?;
    let entries: Vec<_> = environment.split(|&byte| byte == 0).collect();
    let value = |name: &[u8]| entries.iter().find_map(|entry| entry.strip_prefix(name));
    let theirs = match takes_back {
        // The supervisor has the environment that the user gave.
        true => env::var_os("PYTHONPATH").map(OsStringExt::into_vec),
        false => value(PATH).map(Vec::from),
    };
    let their_entry = theirs.as_deref().map(|path| [PATH, path].concat());
    let (theirs, ours) = (theirs.unwrap_or_default(), probe.folder.as_os_str().as_bytes());
    let has_probe = theirs.split(|&byte| byte == b':').next() == Some(ours);

    let added = if is_python && !has_probe && value(WATCH).is_some() {
        // An empty part would stand for the current folder.
        let separator: &[u8] = if theirs.is_empty() { b"" } else { b":" };
        let replaced = [REPLACED, their_entry.as_deref().unwrap_or_default()].concat();
        vec![[PATH, ours, separator, &theirs].concat(), replaced]
    } else if takes_back {
        Vec::from_iter(their_entry)
    } else {
        return Ok(());
    };
    let stays = |index: usize| {
        entries.get(index).is_none_or(|it| !it.starts_with(PATH) && !it.starts_with(REPLACED))
    };
    exec::change_environment(thread, stays, &added)
}
