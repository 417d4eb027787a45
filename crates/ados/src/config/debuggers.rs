//! The `debuggers` section: a program for each kind of debug adapter.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use ados_debug::native::debugger_names;

/// A bare name is left to be found on `PATH`. Any other path becomes absolute.
pub(super) fn settle(named: &mut BTreeMap<String, PathBuf>, config: &Path) -> Result<(), String> {
    for (kind, program) in named {
        if !debugger_names().any(|name| name == kind) {
            let known = debugger_names().collect::<Vec<_>>().join(", ");
            return Err(format!("`debuggers` has `{kind}`, which is not one of {known}"));
        }
        if let Some((home, rest)) = env::home_dir().zip(program.strip_prefix("~").ok()) {
            *program = home.join(rest);
        } else if program.components().count() > 1 {
            *program = config.with_file_name(&program);
        }
    }
    Ok(())
}
