//! What each family of tools prints when it fails. A new tool is a row here, or a file of rows.

mod build;
mod c;
mod java;
mod node;
mod pytest;
mod python;
mod rust;
mod shell;

use crate::rule::Rule;

/// Earlier rules win, so the families with the most general wording come last.
pub(crate) fn all() -> impl Iterator<Item = &'static Rule> {
    [
        pytest::RULES,
        python::RULES,
        rust::RULES,
        java::RULES,
        node::RULES,
        c::RULES,
        build::RULES,
        shell::RULES,
    ]
    .into_iter()
    .flatten()
}
