//! The folders outside the project that ordinary tools have to write.

use std::path::PathBuf;
use std::{env, fs};

/// A variable that moves a tool's folder, the folder's usual place in the home folder, and the
/// parts of it that are caches. The rest, such as `~/.cargo/bin`, holds programs and settings.
const CACHES: &[(&str, &str, &[&str])] = &[
    ("XDG_CACHE_HOME", ".cache", &[""]),
    ("npm_config_cache", ".npm", &[""]),
    (
        "CARGO_HOME",
        ".cargo",
        &["registry", "git", ".package-cache", ".package-cache-mutate", ".global-cache"],
    ),
    ("GOPATH", "go", &["pkg"]),
    ("GRADLE_USER_HOME", ".gradle", &["caches", "daemon", "native", "wrapper", ".tmp"]),
    ("MAVEN_USER_HOME", ".m2", &["repository", "wrapper"]),
    ("CCACHE_DIR", ".ccache", &[""]),
    ("PNPM_HOME", ".local/share/pnpm", &["store"]),
];

/// These name a folder that the user has set aside for a tool's output.
const NAMED: &[&str] = &[
    "CARGO_TARGET_DIR",
    "GOCACHE",
    "GOMODCACHE",
    "PIP_CACHE_DIR",
    "UV_CACHE_DIR",
    "VIRTUAL_ENV",
    "YARN_CACHE_FOLDER",
];

pub(super) fn temporary() -> Vec<PathBuf> {
    vec![env::temp_dir(), "/tmp".into(), "/dev/shm".into()]
}

pub(super) fn of_tools() -> Vec<PathBuf> {
    let caches = CACHES.iter().filter_map(|(variable, usual, parts)| {
        let folder = place(variable, usual)?;
        Some(parts.iter().map(move |part| folder.join(part)))
    });
    caches.flatten().chain(NAMED.iter().filter_map(|variable| named(variable))).collect()
}

/// Landlock can only grant what exists, and a tool's first run would make these.
pub(super) fn make_caches() {
    for folder in CACHES[..2].iter().filter_map(|(variable, usual, _)| place(variable, usual)) {
        // The tool will say so, if it needs the folder.
        let _ = fs::create_dir(folder);
    }
}

fn place(variable: &str, usual: &str) -> Option<PathBuf> {
    named(variable).or_else(|| Some(env::home_dir()?.join(usual)))
}

fn named(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}
