//! The names of packages, and whether a project declares one.

use std::fs;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Registry {
    PyPi,
    Npm,
    Crates,
    Go,
    Gems,
    System,
}

impl Registry {
    /// The name in `requests[socks]>=2` or `@types/node@20`. `None` for a URL or an alias.
    pub(super) fn name_in(self, requirement: &str) -> Option<&str> {
        let end = requirement.char_indices().skip(1).find(|(_, c)| "@[<>=!~; ".contains(*c));
        let (name, version) = requirement.split_at(end.map_or(requirement.len(), |(at, _)| at));
        (!requirement.contains(':') && !version.contains('/')).then_some(name)
    }

    pub fn is_same(self, one: &str, other: &str) -> bool {
        let plain = |name: &str| name.to_lowercase().replace(['_', '.'], "-");
        one == other || (matches!(self, Self::PyPi | Self::Crates) && plain(one) == plain(other))
    }

    fn is_manifest(self, name: &str) -> bool {
        match self {
            Self::PyPi => {
                let known =
                    ["pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "environment.yml"];
                known.contains(&name)
                    || (name.contains("requirements")
                        && (name.ends_with(".txt") || name.ends_with(".in")))
            }
            Self::Npm => name == "package.json",
            Self::Crates => name == "Cargo.toml",
            Self::Go => name == "go.mod",
            Self::Gems => name == "Gemfile",
            Self::System => false,
        }
    }
}

/// Whether a manifest in `folder` has an entry for the package: at the start of a line or a string.
pub(super) fn is_declared(registry: Registry, name: &str, folder: &Path) -> bool {
    let folders = [folder.to_owned(), folder.join("requirements")];
    let manifests = folders.iter().flat_map(fs::read_dir).flatten().flatten().filter(|entry| {
        let path = entry.path();
        path.is_file()
            && path
                .strip_prefix(folder)
                .is_ok_and(|name| registry.is_manifest(&name.to_string_lossy()))
    });
    manifests.filter_map(|entry| fs::read_to_string(entry.path()).ok()).any(|text| {
        let lines = text.lines().filter_map(|line| line.split('#').next());
        lines.flat_map(|line| line.split(['"', '\''])).any(|entry| {
            let entry = entry.trim_start_matches(['\u{feff}', '-', ' ', '\t']);
            let entry = entry.strip_prefix("require ").unwrap_or(entry);
            registry.name_in(entry.trim_end()).is_some_and(|found| registry.is_same(found, name))
        })
    })
}
