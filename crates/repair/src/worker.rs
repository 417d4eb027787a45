//! The process that owns a repair and its project's lock, and takes the steps.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use ados_redact::Redactor;
use ados_session::{Ownership, Sessions, Settings};
use ados_store::{Filter, Kind, NewSession, Reason, Session, State, Status};
use ados_workspace::{RepairLock, Workspace};

use crate::event::{Cause, Conclusion, Event, Judgement, Options, Purpose, Verdict};
use crate::history::is_dear;
use crate::propose::Proposer;
use crate::repair::open_workspace;
use crate::{Error, Repair, Result, evidence};

pub struct Worker<'a> {
    pub(crate) repair: Repair<'a>,
    pub(crate) workspace: Workspace,
    pub(crate) front: &'a mut dyn Front,
    pub(crate) redactor: Redactor,
    /// Held while the project's files are being written.
    pub(crate) writing: Arc<Mutex<()>>,
    ownership: Ownership,
    _project: RepairLock,
}

/// Whoever the repair reports to and asks.
pub trait Front {
    /// The event is stored, and part of `repair` already.
    fn show(&mut self, event: &Event, repair: &Repair<'_>);
    /// About the attempt that awaits approval.
    fn approve(&mut self, repair: &Repair<'_>) -> Decision;
    /// About the progress of a partial repair.
    fn keep(&mut self, repair: &Repair<'_>) -> bool;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decision {
    Yes,
    No,
    /// Pause the repair.
    Later,
}

/// What it takes to make attempts.
pub struct Setup {
    pub options: Options,
    pub limits: Limits,
    pub settings: Settings,
    /// Cheapest first.
    pub proposers: Vec<Box<dyn Proposer>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub attempts: u32,
    pub runs: u32,
    pub model_calls: u32,
    pub run_time: Duration,
    pub repair_time: Duration,
}

impl<'a> Worker<'a> {
    /// Starts a new repair. Leaves nothing behind if the project can't have one now.
    pub fn begin(
        sessions: &'a Sessions,
        new: &NewSession,
        front: &'a mut dyn Front,
    ) -> Result<Self> {
        open_workspace(sessions, &new.project)?;
        for other in sessions.list(Filter { project: None, most: Some(0) })? {
            let was_interrupted =
                other.project == new.project && other.status.reason == Some(Reason::Interrupted);
            if was_interrupted && Repair::open(sessions, other.clone())?.history.has_stray_edit() {
                return Err(Error::Unfinished(other.id));
            }
        }
        let session = sessions.create(&NewSession { kind: Kind::Repair, ..new.clone() })?;
        Self::take_up(sessions, &session, front).inspect_err(|_| _ = sessions.remove(&session))
    }

    /// Starts a repair of a failed run's command. A failure that took long is not reproduced.
    pub fn begin_from(
        sessions: &'a Sessions,
        failed: &Session,
        name: Option<String>,
        front: &'a mut dyn Front,
    ) -> Result<Self> {
        if failed.status.state != State::Failed {
            return Err(Error::NotFailed(failed.id.clone()));
        }
        let mut worker = Self::begin(sessions, &NewSession { name, ..like(failed) }, front)?;
        let ran_to_its_end = matches!(failed.status.reason, Some(Reason::Exit | Reason::Signal))
            && failed.status.signal != Some(libc::SIGINT);
        if ran_to_its_end && failed.elapsed().is_some_and(is_dear) {
            let result =
                evidence::result_of(sessions, failed, &worker.redactor).map_err(Error::Log)?;
            worker.record(Event::RunEnded { purpose: Purpose::Stored, result })?;
        }
        Ok(worker)
    }

    /// Becomes the worker of a stored repair.
    pub fn take_up(
        sessions: &'a Sessions,
        session: &Session,
        front: &'a mut dyn Front,
    ) -> Result<Self> {
        let workspace = Repair::open(sessions, session.clone())?.workspace()?;
        let project = workspace.lock_repair(&session.id)?;
        let ownership = Ownership::claim(sessions.home(), &session.id)?;
        // Read again, now that nobody else can add to it.
        let repair = Repair::open(sessions, sessions.store().get(&session.id)?)?;
        let redactor = Redactor::from_env(std::env::vars_os());
        Ok(Self {
            repair,
            workspace,
            front,
            redactor,
            writing: Arc::default(),
            ownership,
            _project: project,
        })
    }

    pub fn repair(&self) -> &Repair<'a> {
        &self.repair
    }

    /// Whoever ends this process early takes this first, so that no edit is left half made.
    pub fn writing(&self) -> Arc<Mutex<()>> {
        Arc::clone(&self.writing)
    }

    /// Answers for the proposal that awaits approval.
    pub fn decide(&mut self, approved: bool) -> Result<()> {
        if self.repair.history.awaiting_approval().is_none() {
            return Err(Error::NothingPending(self.repair.session.id.clone()));
        }
        self.record(if approved {
            Event::Approved
        } else {
            Event::Judged(Judgement::rejected("the user declined it".into()))
        })
    }

    /// Goes on until the repair has ended, or is paused for approval.
    pub fn work(mut self, mut setup: Setup) -> Result<Repair<'a>> {
        if self.repair.session.status.state.has_ended() {
            return Err(Error::Ended(self.repair.session.id));
        }
        self.publish(State::Running, None)?;
        setup.options.hint = setup.options.hint.map(|hint| self.redactor.redact(&hint).into());
        self.record(Event::Working(setup.options.clone()))?;
        self.end_earlier_runs()?;
        self.read_failure_again()?;
        while self.repair.history.conclusion.is_none() {
            let history = &self.repair.history;
            if let Some(purpose) = history.run_due {
                self.run(purpose, &setup)?;
            } else if history.awaiting_approval().is_some() {
                match self.front.approve(&self.repair) {
                    Decision::Later => {
                        return self
                            .publish(State::Paused, Some(Reason::Approval))
                            .map(|()| self.repair);
                    }
                    decision => self.decide(decision == Decision::Yes)?,
                }
            } else if history.open_attempt().is_some() {
                self.advance_attempt(&setup)?;
            } else if history.has_stray_edit() {
                self.roll_back()?;
            } else if history.current().is_some_and(|run| run.passed) {
                self.conclude(None)?;
            } else if let Some(cause) = self.seek_proposal(&mut setup)? {
                self.conclude(Some(cause))?;
            }
        }
        self.finish()
    }

    /// Puts back the progress of a partial repair.
    pub fn keep_progress(mut self) -> Result<Repair<'a>> {
        let history = &self.repair.history;
        if history.verdict() != Some(Verdict::Partial) || history.kept {
            return Err(Error::NothingPending(self.repair.session.id));
        }
        let changes = history.changes(|attempt| attempt.is_kept());
        self.record(Event::Kept)?;
        if let Err(error) = self.write(|workspace| workspace.reapply(&changes)) {
            self.record(Event::Reverted)?;
            return Err(error.into());
        }
        Ok(self.repair)
    }

    /// Takes the repair's edits back, and closes it if it hasn't ended.
    pub fn undo(mut self) -> Result<Repair<'a>> {
        self.end_earlier_runs()?;
        let changes = self.repair.history.changes(|attempt| attempt.in_place);
        if !changes.is_empty() {
            self.write(|workspace| workspace.revert(&changes))?;
            self.record(Event::Undone)?;
        }
        self.close()
    }

    /// Ends the repair where it stands. Its edits go, unless later ones are in the way.
    pub fn close(mut self) -> Result<Repair<'a>> {
        if self.repair.session.status.state.has_ended() {
            return Ok(self.repair);
        }
        self.end_earlier_runs()?;
        if self.repair.history.conclusion.is_none() {
            self.record(Event::Concluded(Conclusion {
                verdict: Verdict::NotFixed,
                cause: Some(Cause::Closed),
            }))?;
        }
        self.finish()
    }

    pub(crate) fn run(&mut self, purpose: Purpose, setup: &Setup) -> Result<()> {
        let (sessions, id) = (self.repair.sessions, self.repair.session.id.clone());
        let timeout = Some(setup.options.run_time.unwrap_or(setup.limits.run_time));
        let run = sessions.create(&NewSession {
            parent: Some(id.clone()),
            timeout,
            ..like(&self.repair.session)
        })?;
        self.record(Event::RunStarted { run: run.id.clone(), purpose })?;
        let ending = sessions.run_unattended(&run, &setup.settings)?;
        if matches!(ending.status.reason, Some(Reason::Killed | Reason::Lost))
            && !ending.wanted_input
        {
            return Err(Error::RunCutShort { id, run: run.id });
        }
        let run = Session { status: ending.status, ..sessions.store().get(&run.id)? };
        let mut result = evidence::result_of(sessions, &run, &self.redactor).map_err(Error::Log)?;
        result.wanted_input = ending.wanted_input;
        self.record(Event::RunEnded { purpose, result })
    }

    pub(crate) fn record(&mut self, event: Event) -> Result<()> {
        self.repair.record(&event)?;
        self.front.show(&event, &self.repair);
        Ok(())
    }

    pub(crate) fn write<T>(&self, action: impl FnOnce(&Workspace) -> T) -> T {
        let _writing = self.writing.lock();
        action(&self.workspace)
    }

    pub(crate) fn conclude(&mut self, cause: Option<Cause>) -> Result<()> {
        self.record(Event::Concluded(Conclusion { verdict: self.repair.history.standing(), cause }))
    }

    /// Settles what becomes of the edits, and ends the session.
    fn finish(mut self) -> Result<Repair<'a>> {
        let history = &self.repair.history;
        let (verdict, cause) = history
            .conclusion
            .clone()
            .map_or((Verdict::NotFixed, None), |end| (end.verdict, end.cause));
        let changes = history.changes(|attempt| attempt.in_place);
        if !verdict.passes() && !changes.is_empty() && !history.kept {
            let may_keep = verdict == Verdict::Partial && !history.has_stray_edit();
            let event = match may_keep
                && (history.options.keep_progress || self.front.keep(&self.repair))
            {
                true => Event::Kept,
                false => match self.write(|workspace| workspace.revert(&changes)) {
                    Ok(()) => Event::Reverted,
                    Err(error @ ados_workspace::Error::Overlap(_)) => {
                        Event::RevertRefused { why: error.to_string() }
                    }
                    Err(error) => return Err(error.into()),
                },
            };
            self.record(event)?;
        }
        match cause {
            _ if verdict.passes() => self.publish(State::Completed, None)?,
            Some(Cause::Closed) => self.publish(State::Failed, Some(Reason::Killed))?,
            Some(Cause::Time(_)) => self.publish(State::Failed, Some(Reason::Timeout))?,
            _ => self.publish(State::Failed, Some(Reason::Exit))?,
        }
        Ok(self.repair)
    }

    /// Events leave out the repeats of an error, which rules mend along with it.
    fn read_failure_again(&mut self) -> Result<()> {
        let sessions = self.repair.sessions;
        if let Some(current) = self.repair.history.states.last_mut()
            && let Ok(run) = sessions.get(&current.run)
            && run.status.state.has_ended()
        {
            current.diagnosis =
                evidence::result_of(sessions, &run, &self.redactor).map_err(Error::Log)?.diagnosis;
        }
        Ok(())
    }

    /// A dead worker's run ends by itself, but must have done so before the files change again.
    fn end_earlier_runs(&self) -> Result<()> {
        let sessions = self.repair.sessions;
        let runs = sessions.runs_of(&self.repair.session)?;
        let unfinished = |run: &&Session| {
            !run.status.state.has_ended() || run.status.reason == Some(Reason::Lost)
        };
        Ok(runs.iter().filter(unfinished).try_for_each(|run| sessions.kill(run))?)
    }

    fn publish(&mut self, state: State, reason: Option<Reason>) -> Result<()> {
        let exit_code = state.has_ended().then_some(i32::from(state == State::Failed));
        let store = self.repair.sessions.store();
        self.ownership.publish(store, &Status { state, reason, exit_code, ..Status::default() })?;
        self.repair.session = store.get(&self.repair.session.id)?;
        Ok(())
    }
}

/// A run of the same command, in the same place, with the same tools.
fn like(session: &Session) -> NewSession {
    let Session { project, cwd, command, tool_env, .. } = session.clone();
    NewSession {
        kind: Kind::Run,
        name: None,
        parent: None,
        project,
        cwd,
        command,
        tool_env,
        timeout: None,
    }
}
