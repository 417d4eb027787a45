//! A live run's processes, for those who would look inside them.

use std::fs;
use std::path::{Path, PathBuf};

use ados_store::{Process, Session};

use super::{Stat, is_alive, numbered, threads, tree};

pub struct Member {
    pub process: Process,
    pub has_children: bool,
}

impl Member {
    /// Parents first. The caller and its own children are left out.
    pub fn all_of(run: &Session) -> Vec<Self> {
        let keeper = run.status.owner.iter().filter(|keeper| is_alive(keeper));
        let except = [std::process::id() as i32];
        let all: Vec<_> =
            keeper.flat_map(|keeper| tree::descendants(keeper.pid, &except)).collect();
        let has_children = |pid| all.iter().any(|other| other.parent == pid);
        all.iter()
            .map(|stat| Self { process: stat.identity(), has_children: has_children(stat.pid) })
            .collect()
    }

    pub fn pid(&self) -> i32 {
        self.process.pid
    }

    pub fn program(&self) -> Option<PathBuf> {
        fs::read_link(format!("/proc/{}/exe", self.pid())).ok()
    }

    pub fn arguments(&self) -> Vec<String> {
        let line = fs::read(format!("/proc/{}/cmdline", self.pid())).unwrap_or_default();
        String::from_utf8_lossy(&line).split_terminator('\0').map(Into::into).collect()
    }

    pub fn has_open(&self, file: &Path) -> bool {
        let (folder, file) = (format!("/proc/{}/fd", self.pid()), fs::canonicalize(file).ok());
        let target = |number| fs::read_link(format!("{folder}/{number}")).ok();
        file.is_some() && numbered(&folder).into_iter().any(|number| target(number) == file)
    }

    /// No thread of it is running.
    pub fn is_asleep(&self) -> bool {
        threads(self.pid()).into_iter().filter_map(Stat::read).all(|thread| thread.state == 'S')
    }

    pub fn catches(&self, signal: i32) -> bool {
        let status = fs::read(format!("/proc/{}/status", self.pid())).unwrap_or_default();
        let status = String::from_utf8_lossy(&status);
        let mask = status.lines().find_map(|line| line.strip_prefix("SigCgt:"));
        mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok())
            .is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
    }

    /// To its first thread, and only if it has a handler: without one, it would die.
    pub fn signal_if_caught(&self, signal: i32) -> bool {
        is_alive(&self.process)
            && self.catches(signal)
            // SAFETY: the call takes only numbers.
            && unsafe { libc::syscall(libc::SYS_tgkill, self.pid(), self.pid(), signal) } == 0
    }
}
