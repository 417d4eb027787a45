//! A project's files: finding them, checkpoints of them, and edits that can be undone.

mod edit;
mod generated;
mod locator;
mod project;

pub use edit::Edit;
pub use locator::Locator;
pub use project::Project;
