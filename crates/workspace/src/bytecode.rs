//! Python's cached bytecode. It is checked only against the source's size and its time in whole
//! seconds, so after a quick edit of the same length the old code would run.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::gc::remove_files;

/// Removes what Python and pytest compiled from the file at the absolute path `source`.
pub(crate) fn forget(source: &Path) {
    let (Some(folder), Some(stem)) = (source.parent(), source.file_stem()) else { return };
    if source.extension().is_none_or(|extension| extension != "py") {
        return;
    }
    // `cart.cpython-312.pyc`, `cart.cpython-312.opt-1.pyc`, `cart.cpython-312-pytest-8.3.4.pyc`.
    let prefix = format!("{}.", stem.to_string_lossy());
    let is_compiled = |name: &str| name.starts_with(&prefix) && name.ends_with(".pyc");

    let cache = folder.join("__pycache__");
    remove_files(&cache, is_compiled);
    if !source.exists() {
        // Left empty, it would keep the folder from being removed, and importable.
        let _ = fs::remove_dir(cache);
    }
    if let Some(mirror) = env::var_os("PYTHONPYCACHEPREFIX").filter(|mirror| !mirror.is_empty()) {
        let folder = folder.strip_prefix("/").unwrap_or(folder);
        remove_files(&PathBuf::from(mirror).join(folder), is_compiled);
    }
}
