//! The steps of a repair, as they are stored. Stored repairs must open in every later release, so
//! these types only grow, and a new field has a default.

use std::time::Duration;

use ados_debug::Snapshot;
use ados_diagnose::Diagnosis;
use ados_store::Watch;
use ados_workspace::Change;
use serde::{Deserialize, Serialize};

use crate::holding::Held;
use crate::outcome::{Conclusion, Judgement};
use crate::propose::{ProposedCommand, Source, Trial, Turn, Usage};
use crate::verdict::Seal;

/// Those without an attempt's number are about the latest attempt.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", content = "data", rename_all = "snake_case")]
pub enum Event {
    /// A worker has taken the repair up, for the first time or again.
    Working {
        options: Options,
        environment: String,
    },
    /// The next worker will run in the background, in this child session.
    Detached {
        terminal: String,
        options: Options,
    },
    /// The worker leaves, to wait for approval.
    Paused {
        checkpoint: Option<String>,
    },
    /// Files or variables may have changed since the last run. Any open attempt has been taken out.
    Unsettled,
    RunStarted {
        run: String,
        purpose: Purpose,
    },
    RunEnded {
        purpose: Purpose,
        result: RunResult,
        /// The time in the passes and transient failures that came just before it.
        #[serde(default)]
        earlier: Duration,
    },
    /// For a transient failure to go.
    Waiting {
        cause: String,
        wait: Duration,
    },
    /// What a model spent on the orders of the run that is ending.
    OrdersAnswered {
        model_calls: u32,
        usage: Option<Usage>,
    },
    /// This run outlives the worker, and its failures in marked functions are mended in flight.
    JobTaken {
        run: String,
    },
    /// The calls at these stops are made again. The job's log and snapshots have got so far.
    Retrying {
        stops: Vec<String>,
        cursor: u64,
        snapshots: usize,
    },
    JobEnded,
    ModelAsked {
        model: String,
    },
    Answered {
        source: Source,
        usage: Option<Usage>,
        time: Duration,
        remark: Option<String>,
        exhausted: bool,
        #[serde(default)]
        turn: Option<Turn>,
    },
    /// `change` is missing when the edits were refused.
    Proposed {
        source: Source,
        summary: String,
        target: String,
        change: Option<Change>,
        #[serde(default)]
        commands: Vec<ProposedCommand>,
        #[serde(default)]
        caution: Option<String>,
        #[serde(default)]
        trial: Option<Trial>,
    },
    Approved,
    /// `checkpoint` is missing in a project too large for one. The touched files are saved all the same.
    Applying {
        checkpoint: Option<String>,
    },
    Applied,
    CommandsStarting {
        checkpoint: String,
    },
    CommandStarted {
        run: String,
        index: usize,
    },
    TrialEnded {
        output: String,
    },
    /// All have run, or one has failed.
    CommandsEnded {
        written: Change,
    },
    TryingAlone {
        run: String,
        test: String,
    },
    TriedAlone {
        time: Duration,
        failed: bool,
    },
    /// A file changed after the preview, so the known failure may be out of date.
    Outdated,
    Judged(Judgement),
    RolledBack,
    Concluded(Conclusion),
    /// The user wants the progress of a partial repair.
    Kept,
    /// The repair took its own edits back.
    Reverted,
    /// It couldn't, because of later edits.
    RevertRefused {
        why: String,
    },
    /// The user took them back.
    Undone,
    /// The files as a repair or a run leaves them. `verify` adopts what differs from these.
    Left {
        checkpoint: String,
    },
    /// The test framework's files, before anything could have changed them.
    Sealed(Seal),
    /// This repair judges the edits made since `session`.
    Verifying {
        session: String,
        checkpoint: String,
    },
    /// An attempt that someone else has applied.
    Adopted {
        summary: String,
        change: Change,
    },
    VerifiedBy {
        repair: String,
    },
    /// `swap` is about to put the original checks in place of the edited ones.
    ChecksSetAside {
        swap: Change,
    },
    ChecksPutBack {
        time: Duration,
        remark: Option<String>,
    },
}

/// What the user asked of the repair. They hold for later workers too.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    pub hint: Option<String>,
    pub no_model: bool,
    pub model: Option<String>,
    pub keep_progress: bool,
    pub max_runs: Option<u32>,
    pub run_time: Option<Duration>,
    /// How many runs in a row must pass.
    pub passes: Option<u32>,
    /// Mend the command in flight, watching it so.
    pub hold: Option<Watch>,
    /// The errors of a log from elsewhere, which the first run must reproduce.
    pub logged: Vec<ados_diagnose::Error>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    First,
    /// An earlier session's failure, taken as the first run.
    Stored,
    /// To see that the failure is no fluke.
    Confirm,
    /// After someone else may have changed the files or variables.
    Refresh,
    Attempt,
    /// After a transient failure. Like `Again`, it ends under the purpose that it began with.
    Retry,
    /// For one more pass in a row.
    Again,
    /// Of the new code, with the checks as they were before the attempt.
    OriginalChecks,
    /// Held where it fails, for a model to look into.
    Inspect,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunResult {
    pub run: String,
    pub passed: bool,
    pub timed_out: bool,
    pub wanted_input: bool,
    pub time: Duration,
    /// Of a run that passed, only the test counts.
    pub diagnosis: Diagnosis,
    #[serde(default)]
    pub snapshots: Vec<Snapshot>,
    /// The run is still alive, at this failure.
    #[serde(default)]
    pub held: Option<Held>,
    /// The run had been held, and went on from there to its end.
    #[serde(default)]
    pub continued: bool,
}

impl RunResult {
    /// The error, if it may go by itself.
    pub(crate) fn transient(&self) -> Option<&ados_diagnose::Error> {
        self.diagnosis.transient().filter(|_| !self.timed_out)
    }
}
