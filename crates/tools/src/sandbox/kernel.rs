//! Landlock, by which a thread gives up the right to write anywhere but in some folders.

use std::io;
use std::path::PathBuf;
use std::thread;

/// What this kernel leaves open, if anything, in words for the user.
pub fn shortfall() -> Option<String> {
    // A restriction can't be lifted, so it is tried on a thread that ends at once.
    let version = thread::spawn(|| enforce(&[])).join().ok().and_then(Result::ok);
    describe(version.unwrap_or(0))
}

fn describe(version: u8) -> Option<String> {
    Some(match version {
        0 => "this kernel does not enforce Landlock, so a model's commands can write wherever you can",
        1 | 2 => "this kernel's Landlock can't stop a model's commands from emptying files outside the project",
        _ => return None,
    }.into())
}

pub(super) fn restrict(writable: &[PathBuf]) -> io::Result<()> {
    enforce(writable).map(drop)
}

/// Returns the version of Landlock that is now in force, or 0.
#[cfg(target_os = "linux")]
fn enforce(writable: &[PathBuf]) -> io::Result<u8> {
    use landlock::{
        ABI, AccessFs, LandlockStatus, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError,
        Scope, path_beneath_rules,
    };

    const DEVICES: &[&str] =
        &["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts"];

    let writes = AccessFs::from_write(ABI::V3);
    let restrict = || -> Result<_, RulesetError> {
        Ruleset::default()
            .handle_access(writes)?
            .scope(Scope::Signal)?
            .create()?
            .add_rules(path_beneath_rules(
                writable,
                writes & !AccessFs::MakeBlock & !AccessFs::MakeChar,
            ))?
            .add_rules(path_beneath_rules(DEVICES, AccessFs::WriteFile | AccessFs::Truncate))?
            .restrict_self()
    };
    Ok(match restrict().map_err(io::Error::other)?.landlock {
        LandlockStatus::Available { effective_abi, .. } => effective_abi as u8,
        _ => 0,
    })
}

#[cfg(not(target_os = "linux"))]
fn enforce(_: &[PathBuf]) -> io::Result<u8> {
    Ok(0)
}
