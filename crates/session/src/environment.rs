//! The environment of a session's command.

use std::collections::BTreeMap;
use std::env;

/// Variables that decide which program or library a name means.
const PICK_THE_TOOLS: &[&str] = &[
    "PATH",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "PYENV_VERSION",
    "PYTHONHOME",
    "PYTHONPATH",
    "CARGO_HOME",
    "CARGO_TARGET_DIR",
    "RUSTUP_HOME",
    "RUSTUP_TOOLCHAIN",
    "CC",
    "CXX",
    "LD_LIBRARY_PATH",
    "PKG_CONFIG_PATH",
    "GOPATH",
    "GOROOT",
    "JAVA_HOME",
    "CLASSPATH",
    "NODE_PATH",
    "DOCKER_HOST",
    "DOCKER_CONTEXT",
    "DOCKER_CONFIG",
    "DOCKER_BUILDKIT",
    "BUILDX_BUILDER",
    "COMPOSE_FILE",
];

/// With nobody at the keyboard, a pager or an editor would wait for ever.
pub(crate) const UNATTENDED: &[(&str, &str)] = &[
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GH_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("PSQL_PAGER", "cat"),
    ("SYSTEMD_PAGER", "cat"),
    ("BAT_PAGER", ""),
    ("AWS_PAGER", ""),
    // Git takes its prepared message, as for a merge, or stops at an empty one.
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    // BuildKit's display for terminals keeps only a failed step's last ten lines.
    ("BUILDKIT_PROGRESS", "plain"),
];

/// The part of this process's environment that is stored, to run a command again the same way.
pub fn tool_env() -> BTreeMap<String, String> {
    PICK_THE_TOOLS
        .iter()
        .filter_map(|&name| Some((name.to_owned(), env::var(name).ok()?)))
        .collect()
}

/// Gives `command` the stored choice of tools, also where that was to leave a variable unset.
pub(crate) fn restore_tools(
    command: &mut std::process::Command,
    stored: &BTreeMap<String, String>,
) {
    for name in tool_env().keys() {
        command.env_remove(name);
    }
    command.envs(stored);
}
