//! Folders that tools fill: build output, caches, environments and version control.
//!
//! A name such as `build` or `env` may as well hold source, so those are known by what is in or
//! beside them.

use std::ffi::OsStr;
use std::path::Path;

const BY_NAME: &[&str] = &[
    ".dart_tool",
    ".eggs",
    ".gradle",
    ".hg",
    ".hypothesis",
    ".jj",
    ".mypy_cache",
    ".next",
    ".nox",
    ".nuxt",
    ".parcel-cache",
    ".pixi",
    ".pytest_cache",
    ".ruff_cache",
    ".stack-work",
    ".svn",
    ".terraform",
    ".tox",
    ".turbo",
    ".venv",
    ".zig-cache",
    "CMakeFiles",
    "__pycache__",
    "node_modules",
    "site-packages",
];

/// A folder's name, and the file beside it that makes it build output.
const BY_NEIGHBOUR: &[(&str, &str)] = &[
    ("target", "Cargo.toml"),
    ("target", "pom.xml"),
    ("target", "build.sbt"),
    ("build", "build.gradle"),
    ("build", "build.gradle.kts"),
    ("_build", "mix.exs"),
    ("_build", "dune-project"),
    (".build", "Package.swift"),
];

/// Entries that tools put at the top of a folder of their own.
const MARKERS: &[&str] =
    &["CACHEDIR.TAG", "CMakeCache.txt", "conda-meta", "meson-private", "pyvenv.cfg"];

/// Files that show a marker to be in a source folder, as after `cmake .` or `python -m venv .`.
const SOURCE_MARKERS: &[&str] =
    &[".git", "CMakeLists.txt", "pyproject.toml", "requirements.txt", "setup.py"];

/// Whether the name of `folder` gives it away, so that it need not be opened.
pub(crate) fn is_named_so(folder: &Path) -> bool {
    let Some(name) = folder.file_name().and_then(OsStr::to_str) else { return false };
    BY_NAME.contains(&name)
        || BY_NEIGHBOUR
            .iter()
            .any(|(output, neighbour)| *output == name && folder.with_file_name(neighbour).exists())
}

/// Whether the names in a folder give it away.
pub(crate) fn is_marked_so<'a>(names: impl Iterator<Item = &'a OsStr> + Clone) -> bool {
    let has = |list: &[&str]| names.clone().any(|name| list.iter().any(|entry| name == *entry));
    has(MARKERS) && !has(SOURCE_MARKERS)
}

/// Whether `name` is `.git`, in any case: some file systems ignore it.
pub(crate) fn is_dot_git(name: &OsStr) -> bool {
    name.eq_ignore_ascii_case(".git")
}
