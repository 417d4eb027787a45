//! Mending a job in flight. Its run outlives the worker, a failure is a stop in a marked function,
//! and an attempt is proved by calling that function again.
//!
//! Nothing here ends the job or lets such a stop go: that would throw its work away.

mod following;
mod job;

use ados_debug::Outcome as Loaded;
use ados_session::Sessions;
use ados_store::{Kind, NewSession, Session, Watch};
use ados_workspace::Change;

pub use self::job::{Held, Job};
use crate::event::{Event, Purpose, RunResult};
use crate::outcome::{Judgement, Outcome};
use crate::running::like;
use crate::{Front, Repair, Result, Setup, Worker};

/// The session if it is a run, or else the job of that repair; if that is still alive.
pub fn live_job(sessions: &Sessions, session: &Session) -> Result<Option<Session>> {
    let id = match session.kind {
        Kind::Run => Some(session.id.clone()),
        Kind::Repair => Repair::open(sessions, session.clone())?.history.job.map(|job| job.run),
    };
    Ok(id.and_then(|id| sessions.get(&id).ok()).filter(|run| run.status.state.is_live()))
}

impl<'a> Worker<'a> {
    /// Starts a repair of a run that is still alive.
    pub fn begin_holding(
        sessions: &'a Sessions,
        run: &Session,
        name: Option<String>,
        front: &'a mut dyn Front,
    ) -> Result<Self> {
        let mut worker = Self::begin(sessions, &NewSession { name, ..like(run) }, front)?;
        worker.record(Event::JobTaken { run: run.id.clone() })?;
        Ok(worker)
    }

    /// Stands in for a run: gives the job's next failure, or its end. Starts one if none is alive.
    pub(crate) fn run_held(
        &mut self,
        purpose: Purpose,
        watch: &Watch,
        setup: &Setup,
    ) -> Result<RunResult> {
        if self.repair.history.job.is_none() {
            let sessions = self.repair.sessions;
            let run = sessions.create(&NewSession {
                parent: Some(self.repair.session.id.clone()),
                // The usual limit is for commands that can be run again.
                timeout: setup.options.run_time,
                watch: watch.clone(),
                ..like(&self.repair.session)
            })?;
            self.record(Event::RunStarted { run: run.id.clone(), purpose })?;
            sessions.start_unattended(&run, &setup.settings)?;
            self.record(Event::JobTaken { run: run.id })?;
        } else if purpose == Purpose::Retry {
            self.announce_retry()?;
        }
        self.follow_job(setup)
    }

    /// Puts the applied attempt into the held process. Says whether it took a step.
    pub(crate) fn load_attempt(&mut self, change: &Change) -> Result<bool> {
        if self.repair.history.job.as_ref().is_none_or(|job| job.is_retrying) {
            return Ok(false);
        }
        // Afterwards it would be too late: the job would have gone on with what the edit hid.
        if let Some(why) = self.suspicion(change)? {
            let why = format!("{why}, so the job was not given it");
            self.record(Event::Judged(Judgement { outcome: Outcome::Suspect, why }))?;
            return Ok(true);
        }
        match self.load_edits()? {
            // Someone else has let the call go, and the attempt must get no credit for what follows.
            None => {
                self.roll_back()?;
                self.record(Event::Unsettled)?;
            }
            Some(ran) if ran.outcome == Loaded::Rejected => {
                let why = self.redactor.redact(ran.message.as_deref().unwrap_or_default());
                let why = format!("the running job can't take it: {why}");
                self.record(Event::Judged(Judgement::rejected(why)))?;
            }
            Some(_) => self.announce_retry()?,
        }
        Ok(true)
    }
}

/// A call that has returned can't be made again, so the edit that let it return has to stay.
pub(crate) fn judge_retry(states: &[RunResult], after: &RunResult) -> Option<Judgement> {
    let why = "the call returned, and the job went on to another failure".into();
    job::went_on(states.last()?, after).then_some(Judgement { outcome: Outcome::Progress, why })
}
