//! What a program looked like as it failed or hung. It is stored, so these types only grow.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Snapshot {
    /// The exception, signal or panic, in a line.
    pub message: String,
    /// The failing test, as its runner names it.
    pub test: Option<String>,
    pub pid: Option<u32>,
    /// The one that failed comes first.
    pub threads: Vec<Thread>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Thread {
    pub name: String,
    /// Innermost first.
    pub frames: Vec<Frame>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Frame {
    pub function: String,
    /// Absolute.
    pub file: Option<String>,
    pub line: Option<u32>,
    /// Of a standard library, a dependency or a test runner.
    pub library: bool,
    /// The lines around `line`.
    pub source: Vec<SourceLine>,
    pub locals: Vec<Local>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SourceLine {
    pub line: u32,
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Local {
    pub name: String,
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    /// As the language prints it, cut to a bounded length.
    pub value: String,
}
