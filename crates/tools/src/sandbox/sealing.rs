//! Landlock can't leave a path out of a folder that it opens. So the protected paths inside the
//! project are mounted read-only, where only the command sees it, and Landlock then forbids unmounting.

use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::{env, io};

/// Seals what this machine lets it. The process must have one thread.
pub(super) fn seal(paths: &[PathBuf]) -> io::Result<()> {
    let plan = Plan::new(paths);
    if plan.paths.is_empty() || !plan.works() {
        return Ok(());
    }
    let cwd = env::current_dir()?;
    plan.carry_out()?;
    // It may be beneath one of the mounts.
    env::set_current_dir(cwd)
}

pub(super) fn is_possible() -> bool {
    Plan::new(&[env::temp_dir()]).works()
}

struct Plan {
    paths: Vec<CString>,
    /// The files that keep the user's ids in a user namespace, with their text. Root gets no such
    /// namespace, which would cost it its rights to other users' files.
    identity: Vec<(&'static CStr, String)>,
}

impl Plan {
    fn new(paths: &[PathBuf]) -> Self {
        let (user, group) = (rustix::process::geteuid(), rustix::process::getegid());
        let identity = [
            (c"/proc/self/setgroups", "deny".into()),
            (c"/proc/self/uid_map", format!("{0} {0} 1", user.as_raw())),
            (c"/proc/self/gid_map", format!("{0} {0} 1", group.as_raw())),
        ];
        let paths = paths.iter().filter(|path| path.exists());
        Self {
            paths: paths.filter_map(|it| CString::new(it.as_os_str().as_bytes()).ok()).collect(),
            identity: if user.is_root() { Vec::new() } else { identity.into() },
        }
    }

    /// Tried in a child, since there is no way back from a namespace that turns out to be useless.
    fn works(&self) -> bool {
        // SAFETY: the child only makes system calls, and allocates nothing.
        unsafe {
            let mut status = 1;
            match libc::fork() {
                0 => libc::_exit(self.carry_out().is_err().into()),
                child => child > 0 && libc::waitpid(child, &mut status, 0) == child && status == 0,
            }
        }
    }

    #[cfg(target_os = "linux")]
    fn carry_out(&self) -> io::Result<()> {
        use std::ptr::null;

        use rustix::fs::{Mode, OFlags};

        let check = |failed: bool| if failed { Err(io::Error::last_os_error()) } else { Ok(()) };
        let mount = |path: &CStr, kind| {
            let path = path.as_ptr();
            // SAFETY: the path outlives the call, and the other pointers may be null.
            check(unsafe { libc::mount(path, path, null(), kind | libc::MS_REC, null()) } != 0)
        };
        let user = if self.identity.is_empty() { 0 } else { libc::CLONE_NEWUSER };
        // SAFETY: these namespaces change nothing in the process's memory or descriptors.
        check(unsafe { libc::unshare(libc::CLONE_NEWNS | user) } != 0)?;
        for (file, text) in &self.identity {
            let file = rustix::fs::open(*file, OFlags::WRONLY, Mode::empty())?;
            rustix::io::write(file, text.as_bytes())?;
        }
        // Or the mounts would spread to the rest of the machine.
        mount(c"/", libc::MS_SLAVE)?;
        let read_only = libc::mount_attr {
            attr_set: libc::MOUNT_ATTR_RDONLY,
            attr_clr: 0,
            propagation: 0,
            userns_fd: 0,
        };
        for path in &self.paths {
            mount(path, libc::MS_BIND)?;
            // SAFETY: both pointers outlive the call, and the size is that of the second's target.
            let result = unsafe {
                libc::syscall(
                    libc::SYS_mount_setattr,
                    libc::AT_FDCWD,
                    path.as_ptr(),
                    libc::AT_RECURSIVE,
                    &raw const read_only,
                    size_of_val(&read_only),
                )
            };
            check(result != 0)?;
        }
        Ok(())
    }

    #[cfg(not(target_os = "linux"))]
    fn carry_out(&self) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
