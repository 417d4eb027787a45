//! The one path that every change takes: checkpoint, apply, run, judge, and keep or roll back.

use ados_diagnose::Error as LoggedError;
use ados_workspace::{Change, Error as WorkspaceError, WrittenLine};

use crate::blame::is_to_blame;
use crate::event::{Cause, Event, Judgement, Purpose};
use crate::history::{Attempt, Stage};
use crate::judge::judge;
use crate::{Result, Setup, Worker};

impl Worker<'_> {
    /// Takes the approved attempt one step further.
    pub(crate) fn advance_attempt(&mut self, setup: &Setup) -> Result<()> {
        let Some(attempt) = self.repair.history.open_attempt().cloned() else { return Ok(()) };
        let change = attempt.change.clone().unwrap_or_default();
        match (attempt.stage, &attempt.result) {
            (Stage::Proposed | Stage::Approved, _) => self.apply(&attempt, &change),
            // An earlier worker died while writing.
            (Stage::Applying, _) => {
                self.write(|workspace| workspace.reapply(&[change]))?;
                self.record(Event::Applied)
            }
            (Stage::Applied, None) => self.run(Purpose::Attempt, setup),
            (Stage::Applied, Some(result)) => {
                let written = self.workspace.written_lines(&change)?;
                let is_written = |error: &LoggedError| {
                    let Some((file, line)) = error.file.as_ref().zip(error.line) else {
                        return false;
                    };
                    let file =
                        self.repair.session.cwd.join(file).canonicalize().unwrap_or_default();
                    let is_there = |written: &&WrittenLine| {
                        written.number == line && self.workspace.root().join(&written.path) == file
                    };
                    written.iter().find(is_there).is_some_and(|written| is_to_blame(written, error))
                };
                self.record(Event::Judged(judge(
                    &self.repair.history.states,
                    result,
                    &attempt.target,
                    is_written,
                )))
            }
        }
    }

    pub(crate) fn roll_back(&mut self) -> Result<()> {
        let changes = self.repair.history.changes(|attempt| attempt.in_place && !attempt.is_kept());
        match self.write(|workspace| workspace.revert(&changes)) {
            Ok(()) => self.record(Event::RolledBack),
            Err(WorkspaceError::Overlap(_)) => self.conclude(Some(Cause::CannotRollBack)),
            Err(error) => Err(error.into()),
        }
    }

    fn apply(&mut self, attempt: &Attempt, change: &Change) -> Result<()> {
        let checkpoint = match self.workspace.checkpoint(&format!(
            "before attempt {} of repair {}",
            attempt.number, self.repair.session.id
        )) {
            Ok(checkpoint) => Some(checkpoint.id),
            Err(WorkspaceError::TooLarge { .. }) => None,
            Err(error) => return Err(error.into()),
        };
        self.record(Event::Applying { checkpoint })?;
        match self.write(|workspace| workspace.apply(change)) {
            Ok(()) => self.record(Event::Applied),
            Err(WorkspaceError::ChangedSincePreview { .. }) => self.record(Event::Outdated),
            Err(error) => {
                // It writes all files or none, unless putting them back failed too.
                self.write(|workspace| workspace.revert(std::slice::from_ref(change)))?;
                self.record(Event::RolledBack)?;
                self.record(Event::Judged(Judgement::rejected(error.to_string())))?;
                match error.is_bad_proposal() {
                    true => Ok(()),
                    false => self.conclude(Some(Cause::CannotWrite {
                        message: error.to_string(),
                        hint: error.hint(),
                    })),
                }
            }
        }
    }
}
