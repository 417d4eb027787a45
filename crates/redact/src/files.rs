//! The settings in a file of secrets: `.env`, `.netrc`, `.npmrc`, or flat YAML, TOML, INI or JSON.

use std::sync::LazyLock;

use regex::Regex;

static SETTING: LazyLock<Regex> = LazyLock::new(|| {
    let name = r#"(?:([\w.-]+)["']?[ \t]*[=:]|\b(password)[ \t])[ \t]*"#;
    let value = r#"(?:"([^"]*)"|'([^']*)'|([^\s{\[].*?)(?:[ \t]+#.*)?$)"#;
    Regex::new(&format!("(?mR){name}{value}")).expect("the pattern is valid")
});

/// Each name with its value.
pub(crate) fn settings(text: &str) -> impl Iterator<Item = (&str, &str)> {
    SETTING.captures_iter(text).filter_map(|groups| {
        let mut parts = groups.iter().skip(1).flatten().map(|part| part.as_str());
        Some((parts.next()?, parts.next()?))
    })
}
