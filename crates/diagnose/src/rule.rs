//! A rule says how one tool words one kind of error.

use crate::Category;
use crate::finding::{Finding, Role};

/// Matches a line without its indent. The named groups `message`, `code`, `file`, `line`, `column`
/// and `test` fill the error's fields; without a `message`, it is the whole line.
#[derive(Clone, Copy)]
pub(crate) struct Rule {
    /// Text that every matching line has. Only then is the pattern compiled and tried.
    pub(crate) cue: &'static str,
    pub(crate) pattern: &'static str,
    pub(crate) tool: &'static str,
    pub(crate) kind: Kind,
    pub(crate) category: Category,
    /// Reads the rest of the error, and may turn the match down.
    pub(crate) read: Option<Read>,
}

pub(crate) type Read = fn(&mut Finding<'_>) -> Option<()>;

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Finding(Role),
    /// A test summary. Its counts are the groups `passed`, `failed`, `errors`, `skipped` and
    /// `total`, or else the numbers beside such words in the group `counts`.
    Summary,
}

impl Rule {
    const fn new(kind: Kind, tool: &'static str, cue: &'static str, pattern: &'static str) -> Self {
        Self { cue, pattern, tool, kind, category: Category::Unknown, read: None }
    }

    pub(crate) const fn cause(
        tool: &'static str,
        cue: &'static str,
        pattern: &'static str,
    ) -> Self {
        Self::new(Kind::Finding(Role::Cause), tool, cue, pattern)
    }

    pub(crate) const fn mention(
        tool: &'static str,
        cue: &'static str,
        pattern: &'static str,
    ) -> Self {
        Self::new(Kind::Finding(Role::Mention), tool, cue, pattern).is(Category::Test)
    }

    pub(crate) const fn suspect(
        tool: &'static str,
        cue: &'static str,
        pattern: &'static str,
    ) -> Self {
        Self::new(Kind::Finding(Role::Suspect), tool, cue, pattern)
    }

    pub(crate) const fn wrapper(
        tool: &'static str,
        cue: &'static str,
        pattern: &'static str,
    ) -> Self {
        Self::new(Kind::Finding(Role::Wrapper), tool, cue, pattern)
    }

    pub(crate) const fn summary(cue: &'static str, pattern: &'static str) -> Self {
        Self::new(Kind::Summary, "", cue, pattern)
    }

    /// Sets the category. `Unknown` and `Runtime` give way to what the message implies.
    pub(crate) const fn is(self, category: Category) -> Self {
        Self { category, ..self }
    }

    pub(crate) const fn read(self, read: Read) -> Self {
        Self { read: Some(read), ..self }
    }
}
