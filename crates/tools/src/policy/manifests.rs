//! The packages that a manifest has a package manager fetch.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use toml_edit::{Document, Item};

use super::Registry;

/// The manifests in these belong to packages that are installed already.
const INSTALLED: &[&str] = &["node_modules", "site-packages", "vendor"];

/// In TOML, these name a place other than the usual registry.
const OTHER_SOURCES: &[&str] = &["git", "url", "file", "registry", "source", "index"];

macro_rules! captures {
    ($pattern:expr, $text:expr) => {{
        static REGEX: LazyLock<Regex> =
            LazyLock::new(|| Regex::new($pattern).expect("a valid pattern"));
        REGEX.captures_iter($text).filter_map(|groups| Some(groups.get(1)?.as_str()))
    }};
}

/// `path` counts from the project's root.
pub fn is_manifest(path: &Path) -> bool {
    registry_of(path).is_some()
}

pub(super) fn registry_of(path: &Path) -> Option<Registry> {
    if path.iter().any(|name| INSTALLED.iter().any(|folder| name == *folder)) {
        return None;
    }
    let name = path.file_name()?.to_str()?;
    let is_list = (name.ends_with(".txt") || name.ends_with(".in"))
        && (name.contains("requirements") || path.parent()?.ends_with("requirements"));
    Some(match name {
        "pyproject.toml" | "setup.py" | "setup.cfg" | "Pipfile" | "environment.yml" => {
            Registry::PyPi
        }
        "package.json" => Registry::Npm,
        "Cargo.toml" => Registry::Crates,
        "go.mod" => Registry::Go,
        "Gemfile" => Registry::Gems,
        "pom.xml" | "build.gradle" | "build.gradle.kts" => Registry::Maven,
        _ if is_list => Registry::PyPi,
        _ => return None,
    })
}

/// Each as an installer would take it, such as `requests>=2`, so one from another source has a `:`.
/// The project's own packages are left out. `None` if the text can't be parsed.
pub(super) fn requirements(path: &Path, text: &str) -> Option<Vec<String>> {
    let text = text.trim_start_matches('\u{feff}');
    let found: Vec<&str> = match path.file_name()?.to_str()? {
        "package.json" => return in_package_json(text),
        name @ ("Cargo.toml" | "pyproject.toml" | "Pipfile") => {
            let mut found = Vec::new();
            in_toml(Document::parse(text).ok()?.as_item(), name == "Pipfile", &mut found);
            return Some(found);
        }
        "setup.py" => {
            captures!(r#"(?i)require\w*\s*=\s*(\[(?:"[^"]*"|'[^']*'|[^\]])*|\{[^}]*)"#, text)
                .flat_map(|list| captures!(r#"("[^"\n]*":?|'[^'\n]*':?)"#, list))
                .filter(|string| !string.ends_with(':'))
                .map(|string| &string[1..string.len() - 1])
                .collect()
        }
        "setup.cfg" => {
            let extras = captures!(r"(?s)\[options\.extras_require\](.*?)(?:\n\[|\z)", text);
            captures!(r"(?m)^(?:install|setup|tests)_requires? *=(.*(?:\n[ \t]+.*)*)", text)
                .chain(
                    extras
                        .flat_map(|part| captures!(r"(?m)^\w[\w.-]* *=(.*(?:\n[ \t]+.*)*)", part)),
                )
                .flat_map(str::lines)
                .collect()
        }
        "environment.yml" => captures!(r"(?m)^ *- +(.*[^:\s])\s*$", text).collect(),
        // The indirect ones are what Go itself writes down.
        "go.mod" => captures!(r"(?m)(\S+\.\S+) v\d\S*[ \t]*(?:\r?$|// *[^i ])", text).collect(),
        "Gemfile" => captures!(r#"(?m)^\s*gem[ (]+["']([^"']+)"#, text).collect(),
        "pom.xml" => captures!(r"<artifactId>([^<]+)", text).collect(),
        "build.gradle" | "build.gradle.kts" => {
            captures!(r#"["'][\w-]+\.[\w.-]+:([\w.-]+)[:"']"#, text).collect()
        }
        _ => text.lines().collect(),
    };
    Some(found.into_iter().filter_map(|line| in_list(path, line)).collect())
}

/// One line, as pip reads it.
fn in_list(path: &Path, line: &str) -> Option<String> {
    let line = [" #", "\t#", "--hash", "\\"]
        .iter()
        .fold(line, |line, end| line.split(end).next().unwrap_or(line))
        .trim();
    let line = line.strip_prefix("-e ").unwrap_or(line).trim();
    let fetches = match line.strip_prefix("-r ") {
        Some(list) => !is_manifest(&path.with_file_name(list.trim())),
        None if line.starts_with('-') => line.contains("://"),
        None => !line.is_empty() && !line.starts_with(['#', '.']),
    };
    fetches.then(|| line.into())
}

fn in_package_json(text: &str) -> Option<Vec<String>> {
    let manifest: Value = serde_json::from_str(text).ok()?;
    let tables = manifest.as_object()?.iter().filter(|(key, _)| key.ends_with("ependencies"));
    let entries = tables.filter_map(|(_, table)| table.as_object()).flatten();
    let fetched = entries.filter_map(|(name, version)| {
        let version = version.as_str()?;
        let is_own = ["file:", "link:", "workspace:", "."].iter().any(|it| version.starts_with(it));
        (!is_own).then(|| format!("{name}@{}", version.trim_start_matches("catalog:")))
    });
    Some(fetched.collect())
}

/// Finds the tables and lists of dependencies, however deep each tool keeps them.
fn in_toml(item: &Item, is_pipfile: bool, found: &mut Vec<String>) {
    for (key, item) in item.as_table_like().into_iter().flat_map(|table| table.iter()) {
        let lists_them = match key {
            _ if is_pipfile => key.ends_with("packages"),
            "dependency-groups" | "requires" | "crates-io" | "sources" => true,
            _ => key.ends_with("dependencies"),
        };
        if !lists_them {
            in_toml(item, is_pipfile, found);
            continue;
        }
        found.extend(strings(item));
        for (name, entry) in item.as_table_like().into_iter().flat_map(|table| table.iter()) {
            let is_own = entry.get("path").or(entry.get("workspace")).is_some() || name == "python";
            let name = entry.get("package").and_then(Item::as_str).unwrap_or(name);
            match OTHER_SOURCES.iter().find_map(|key| Some((key, entry.get(key)?.as_str()?))) {
                _ if entry.is_array() => found.extend(strings(entry)),
                Some((key, place)) => found.push(format!("{name} ({key}: {place})")),
                None => found.extend((!is_own).then(|| name.to_owned())),
            }
        }
    }
}

fn strings(item: &Item) -> impl Iterator<Item = String> {
    item.as_array().into_iter().flatten().filter_map(|value| Some(value.as_str()?.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_manifest_gives_what_it_fetches_and_nothing_else() {
        for (path, text, wanted) in [
            (
                "requirements/dev.txt",
                "\u{feff}a>=1 # why\r\n# b\n-r base.txt\n-e .\nc==1 \\\n --hash=sha256:0\n-i http://x\n",
                "a>=1|c==1|-i http://x",
            ),
            ("requirements.txt", "-r more.txt\n--pre", "-r more.txt"),
            (
                "pyproject.toml",
                "[project]\ndescription = 'x'\ndependencies = ['a']\noptional-dependencies.dev = ['b']\n\
                 [tool.poetry.dependencies]\npython = '3'\nc = '1'\n[tool.setuptools]\npackages = ['y']",
                "a|b|c",
            ),
            ("Pipfile", "[packages]\na = '*'\n[requires]\npython_version = '3'", "a"),
            (
                "Cargo.toml",
                "[dependencies]\na = '1'\nx = { package = 'b' }\ny.path = '../y'\nc.git = 'g'\n\
                 [target.'cfg(unix)'.dev-dependencies.d]\nversion = '1'",
                "a|b|c (git: g)|d",
            ),
            (
                "package.json",
                r#"{"scripts": {"x": "y"}, "devDependencies": {"a": "^1", "z": "file:../z"}}"#,
                "a@^1",
            ),
            (
                "setup.py",
                "setup(name='x', install_requires=['a[b]'], extras_require={'dev': ['c']})",
                "a[b]|c",
            ),
            (
                "setup.cfg",
                "[options]\ninstall_requires =\n  a\n[options.extras_require]\ndev =\n  b\n[x]\ny = z",
                "a|b",
            ),
            ("environment.yml", "name: x\ndependencies:\n  - a=1\n  - pip:\n    - b\n", "a=1|b"),
            (
                "go.mod",
                "module x.y/z\nrequire (\n\ta.b/c v1.0.0\n\td.e/f v1.0.0 // indirect\n)",
                "a.b/c",
            ),
            ("Gemfile", "source 'x'\ngem 'a', '1'", "a"),
            ("pom.xml", "<dependency><artifactId>a</artifactId></dependency>", "a"),
            ("build.gradle", "implementation 'org.x:a:1.0'", "a"),
        ] {
            assert_eq!(requirements(Path::new(path), text).unwrap().join("|"), wanted, "{path}");
        }
    }
}
