//! A stop for a model to look into: the job's own, or that of one more run, held where it fails.

use std::time::Instant;

use ados_debug::Stopped;
use ados_session::HeldRun;
use ados_store::{NewSession, Reason, Stop, Watch};
use ados_tools::Toolbox;

use crate::event::{Event, Purpose};
use crate::propose::Trial;
use crate::running::like;
use crate::{Result, Setup, Worker};

/// The run that was made for the model, or why there is none.
pub(crate) type Inspection = Result<HeldRun, &'static str>;

impl Worker<'_> {
    /// `None` if it would take a run to get one.
    pub(crate) fn stop(&self) -> Option<Result<Stop, &'static str>> {
        let run = match (&self.repair.history.job, &self.inspection) {
            (Some(job), _) => {
                return Some(self.held_stop(&job.run).ok_or("the job is not held now"));
            }
            (None, Some(Ok(held))) => &held.id,
            (None, Some(Err(why))) => return Some(Err(why)),
            (None, None) => return None,
        };
        self.held_stop(run).map(Ok)
    }

    fn held_stop(&self, run: &str) -> Option<Stop> {
        let stops = self.repair.sessions.get(run).ok()?.status.stops;
        stops.into_iter().find(|stop| stop.reason == Reason::Crash)
    }

    pub(crate) fn hold_for_model(&mut self, setup: &Setup) -> Result<()> {
        self.release()?;
        let history = &self.repair.history;
        let inspection = if history.dear_time().is_some() {
            Err("the command takes too long to be run again just for a look")
        } else if history.runs.saturating_add(setup.passes()) >= setup.run_limit() {
            Err("the runs that are left are needed for attempts")
        } else {
            let watch = Watch { hold: true, ..Watch::default() };
            let run = self.create_run(NewSession { watch, ..like(&self.repair.session) }, setup)?;
            self.record(Event::RunStarted { run: run.id.clone(), purpose: Purpose::Inspect })?;
            let held = self.repair.sessions.run_until_held(&run, &setup.settings)?;
            held.ok_or("the command did not stop where it fails")
        };
        self.inspection = Some(inspection);
        Ok(())
    }

    /// Ends the held run, which must not see files change or keep a port from the next.
    pub(crate) fn release(&mut self) -> Result<()> {
        if let Some(Ok(held)) = self.inspection.take() {
            let sessions = self.repair.sessions;
            sessions.kill(&sessions.get(&held.id)?)?;
        }
        Ok(())
    }

    /// Runs approved code in a copy of the stopped program. Like a command, it may write files.
    pub(crate) fn run_trial(&mut self, trial: &Trial, setup: &Setup) -> Result<()> {
        let (session, history) = (&self.repair.session, &self.repair.history);
        let toolbox = Toolbox {
            policy: &setup.policy,
            cwd: &session.cwd,
            redactor: &self.redactor,
            tool_env: &session.tool_env,
            deadline: Instant::now() + setup.limits.repair_time.saturating_sub(history.time),
        };
        let stop = self.stop().unwrap_or(Err("the program is no longer stopped"));
        let output = match stop.map(|stop| Stopped::attach(&stop)) {
            Ok(Ok(mut stopped)) => toolbox.try_approved(&mut stopped, &trial.code, trial.frame),
            Ok(Err(error)) => format!("error: {error}"),
            Err(why) => format!("error: {why}"),
        };
        self.record(Event::TrialEnded { output })
    }
}
