//! The kinds of failure, and the phrases that give a kind away whichever tool prints them.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Category {
    Syntax,
    Compile,
    Link,
    Import,
    Dependency,
    Test,
    Lint,
    Runtime,
    Crash,
    File,
    Permission,
    Network,
    Timeout,
    Memory,
    Disk,
    Config,
    Auth,
    #[default]
    Unknown,
}

impl fmt::Display for Category {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl Category {
    /// The category that the words of `text` imply, if any.
    pub(crate) fn implied_by(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        let said = |phrases: &str| phrases.split('|').any(|phrase| text.contains(phrase));
        PHRASES.iter().find(|(_, phrases)| said(phrases)).map(|&(category, _)| category)
    }
}

/// The first row that matches wins, so the specific comes before the vague.
const PHRASES: &[(Category, &str)] = &[
    (Category::Disk, "no space left|disk quota exceeded|enospc|disk is full|disk full"),
    (Category::Memory, "out of memory|outofmemory|memoryerror|cannot allocate memory|bad_alloc"),
    (Category::Auth, "authentication failed|unauthorized|permission denied (publickey"),
    (
        Category::Permission,
        "permission denied|operation not permitted|eacces|read-only file system",
    ),
    (Category::Network, "could not resolve host|connection refused|network is unreachable"),
    (Category::Timeout, "timed out|timeout"),
    (Category::Crash, "segmentation fault|core dumped|sigsegv|sigabrt|stack overflow"),
    (Category::Syntax, "syntaxerror|syntax error|indentationerror|taberror"),
    (Category::Import, "importerror|modulenotfounderror|cannot find module|cannot find package"),
    (Category::Dependency, "command not found"),
    (Category::File, "no such file|filenotfound|enoent|is a directory|not a directory"),
];
