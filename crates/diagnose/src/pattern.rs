//! Regular expressions that cost nothing until a log needs them.
//!
//! Classes such as `\w` are ASCII only: Unicode tables would take longer to compile than a small
//! log takes to read.

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

/// A `&'static Pattern` for a literal.
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: $crate::pattern::Pattern = $crate::pattern::Pattern::new($source);
        &PATTERN
    }};
}
pub(crate) use pattern;

pub(crate) struct Pattern {
    source: &'static str,
    compiled: OnceLock<Regex>,
}

impl Pattern {
    pub(crate) const fn new(source: &'static str) -> Self {
        Self { source, compiled: OnceLock::new() }
    }

    pub(crate) fn is_match(&self, text: &str) -> bool {
        self.regex().is_match(text.as_bytes())
    }

    pub(crate) fn captures<'t>(&self, text: &'t str) -> Option<Captures<'t>> {
        // Most lines don't match, and asking first saves allocating the groups.
        let groups = self.is_match(text).then(|| self.regex().captures(text.as_bytes()))??;
        Some(Captures { text, groups })
    }

    /// Where the first match ends.
    pub(crate) fn end(&self, text: &str) -> Option<usize> {
        Some(self.regex().find(text.as_bytes())?.end())
    }

    pub(crate) fn replace_all(&self, text: &str, with: &str) -> String {
        let replaced = self.regex().replace_all(text.as_bytes(), with.as_bytes());
        String::from_utf8_lossy(&replaced).into_owned()
    }

    fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| {
            RegexBuilder::new(self.source).unicode(false).build().expect("patterns are constants")
        })
    }
}

pub(crate) struct Captures<'t> {
    text: &'t str,
    groups: regex::bytes::Captures<'t>,
}

impl<'t> Captures<'t> {
    /// The named group, unless it is absent or empty.
    pub(crate) fn get(&self, name: &str) -> Option<&'t str> {
        self.text.get(self.groups.name(name)?.range()).filter(|text| !text.is_empty())
    }

    pub(crate) fn owned(&self, name: &str) -> Option<String> {
        self.get(name).map(str::to_owned)
    }

    pub(crate) fn number(&self, name: &str) -> Option<u32> {
        self.get(name)?.parse().ok()
    }
}
