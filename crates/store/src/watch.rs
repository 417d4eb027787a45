//! How a run is watched for failures.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// By default a run isn't watched, and nothing of ados is in its processes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Watch {
    /// Take snapshots of failures. Each of the others implies it.
    pub record: bool,
    /// Crashes and failing tests become stops.
    pub hold: bool,
    pub breakpoints: Vec<Breakpoint>,
    /// Functions that stop when they raise, as `MODULE:FUNCTION`.
    pub recover: Vec<String>,
    /// Marked functions stop although the run is recorded, since a repair will answer them.
    pub retry: bool,
    /// How long a stop waits before its program goes on.
    pub hold_time: Duration,
    /// Take snapshots of native crashes too, which means tracing the command. `hold` implies it.
    pub native: bool,
    /// The debug adapters that the config names.
    pub debuggers: BTreeMap<String, PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Breakpoint {
    /// Absolute, with no symbolic link in it.
    pub file: PathBuf,
    pub line: u32,
    pub condition: Option<String>,
}

impl Watch {
    pub fn is_on(&self) -> bool {
        self.record || self.hold || !self.breakpoints.is_empty() || !self.recover.is_empty()
    }
}

impl Default for Watch {
    fn default() -> Self {
        Self {
            record: false,
            hold: false,
            breakpoints: Vec::new(),
            recover: Vec::new(),
            retry: false,
            hold_time: Duration::from_hours(4),
            native: false,
            debuggers: BTreeMap::new(),
        }
    }
}
