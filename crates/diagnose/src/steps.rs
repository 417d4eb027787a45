//! How the log ended.

use crate::log::Log;

pub(crate) struct Outcome {
    pub(crate) failed: Option<bool>,
    pub(crate) step: Option<String>,
    pub(crate) command: Option<String>,
}

pub(crate) fn outcome(_log: &Log, failed: Option<bool>) -> Outcome {
    Outcome { failed, step: None, command: None }
}
