//! Talking to the job's stops, and waiting for its next failure or its end.

use std::time::Duration;

use ados_debug::{Answer, Error as DebugError, FailedCall, Outcome, Ran, Snapshot, Stopped};
use ados_diagnose::{Options, Reader};
use ados_store::{Reason, Session, Status, Stop};
use ados_workspace::Project;

use super::{Held, Job};
use crate::event::{Event, RunResult};
use crate::{Error, Result, Setup, Worker, evidence};

/// For loading edits, whose new imports may be large. A retry that takes longer is left to run.
const PATIENCE: Duration = Duration::from_secs(120);

impl Worker<'_> {
    /// Retries each call that failed with code which has changed since, until one fails as the code
    /// is now.
    pub(super) fn follow_job(&mut self, setup: &Setup) -> Result<RunResult> {
        let (sessions, id) = (self.repair.sessions, self.job().run);
        let run = sessions.get(&id)?;
        let _attending = setup.agent.as_ref().map(|_| sessions.attend(&run)).transpose()?;
        let mut settled: Option<Status> = None;
        loop {
            let run = sessions
                .wait_until(&id, Duration::MAX, |run| settled.as_ref() != Some(&run.status))?;
            if run.status.state.has_ended() {
                self.close_orders(&run)?;
                return self.job_ended(run);
            }
            self.attend_to_orders(&run, setup)?;
            let (mut failed, mut unmarked, mut has_acted) = (Vec::new(), Vec::new(), false);
            for stop in crashes(&run) {
                match look_at(&stop) {
                    Ok((stopped, None)) => unmarked.push(stopped),
                    Ok((stopped, Some(call))) => match self.retry_if_due(stopped, &call, &run)? {
                        true => has_acted = true,
                        false => failed.push((stop, call)),
                    },
                    // Its event loop is at work, and will get to it.
                    Err(DebugError::Busy(_)) => has_acted = true,
                    Err(_) => {}
                }
            }
            // Of several, the one that the repair is working on.
            failed.sort_by_key(|(_, call)| Some(&call.call) != self.held_call());
            match failed.into_iter().next() {
                _ if has_acted => {}
                Some((stop, call)) => return self.held_result(&run, &stop, call),
                // Their callers are gone, so only a fresh run can get past them.
                None => {
                    unmarked.iter_mut().for_each(|it| _ = it.answer(Answer::Continue, PATIENCE))
                }
            }
            settled = (!has_acted).then_some(run.status);
        }
    }

    /// Makes the held process run what the files now say. `None` if its call is no longer held.
    pub(crate) fn load_edits(&self) -> Result<Option<Ran>> {
        let Some(job) = &self.repair.history.job else { return Ok(None) };
        let run = self.repair.sessions.get(&job.run)?;
        let held =
            crashes(&run).into_iter().filter_map(|stop| look_at(&stop).ok()).find(|(_, call)| {
                call.as_ref().is_some_and(|call| Some(&call.call) == self.held_call())
            });
        Ok(held.and_then(|(mut stopped, _)| stopped.load_edits(PATIENCE).ok()))
    }

    pub(super) fn announce_retry(&mut self) -> Result<()> {
        let run = self.repair.sessions.get(&self.job().run)?;
        self.record_retry(&run, crashes(&run).into_iter().map(|stop| stop.id).collect())
    }

    fn record_retry(&mut self, run: &Session, stops: Vec<String>) -> Result<()> {
        let folder = self.repair.sessions.folder(run);
        let cursor = ados_session::log::extent(&folder).map_err(Error::Log)?.end;
        self.record(Event::Retrying { stops, cursor, snapshots: Snapshot::of_run(&folder).len() })
    }

    /// False if the stop stays as it is.
    fn retry_if_due(
        &mut self,
        mut stopped: Stopped,
        call: &FailedCall,
        run: &Session,
    ) -> Result<bool> {
        let job = self.job();
        if !job.due.contains(&stopped.stop.id) && !call.outdated {
            return Ok(false);
        }
        if !job.is_retrying {
            self.record_retry(run, Vec::new())?;
        }
        let ran = stopped.answer(Answer::Retry, PATIENCE);
        Ok(!ran.is_ok_and(|ran| ran.outcome == Outcome::Rejected))
    }

    fn held_result(&self, run: &Session, stop: &Stop, call: FailedCall) -> Result<RunResult> {
        let sessions = self.repair.sessions;
        // From the event, where the keeper has taken the job's secrets out.
        let events = sessions.store().events(&run.id)?;
        let traceback = (events.iter().filter(|event| event.data["stop"] == *stop.id))
            .find_map(|event| event.data["traceback"].as_str())
            .unwrap_or_default();
        let mut reader = Reader::new(Options { failed: Some(true), ..Options::default() });
        reader.feed(format!("{}\n", self.redactor.redact(traceback)).as_bytes());
        let mut diagnosis = reader.finish();
        evidence::locate_files(&mut diagnosis, &Project::find(&run.cwd), &run.cwd);
        let is_its_own = |snapshot: &Snapshot| {
            snapshot.pid == u32::try_from(stop.pid).ok()
                && snapshot.threads.first().map(|thread| &thread.name) == stop.thread.as_ref()
        };
        let snapshot = Snapshot::of_run(&sessions.folder(run)).into_iter().rfind(is_its_own);
        let FailedCall { call, function, cautions, .. } = call;
        Ok(RunResult {
            run: run.id.clone(),
            time: run.elapsed().unwrap_or_default(),
            diagnosis,
            snapshots: snapshot.into_iter().collect(),
            held: Some(Held { call, function, cautions }),
            ..RunResult::default()
        })
    }

    /// The failures that the job got past are in its log too, and are left out.
    fn job_ended(&mut self, run: Session) -> Result<RunResult> {
        let since = self.job().since;
        if matches!(run.status.reason, Some(Reason::Killed | Reason::Lost)) {
            self.record(Event::JobEnded)?;
            return Err(Error::RunCutShort { id: self.repair.session.id.clone(), run: run.id });
        }
        let (log_start, seen) = since.unwrap_or((run.status.log_start, 0));
        let run = Session { status: Status { log_start, ..run.status.clone() }, ..run };
        let mut result =
            evidence::result_of(self.repair.sessions, &run, &self.redactor).map_err(Error::Log)?;
        result.snapshots.drain(..seen.min(result.snapshots.len()));
        result.continued = since.is_some() || self.held_call().is_some();
        self.record(Event::JobEnded)?;
        Ok(result)
    }

    fn job(&self) -> Job {
        self.repair.history.job.clone().unwrap_or_default()
    }

    fn held_call(&self) -> Option<&String> {
        let current = self.repair.history.current().filter(|it| it.run == self.job().run)?;
        Some(&current.held.as_ref()?.call)
    }
}

/// None while the run is frozen, since they couldn't reply.
fn crashes(run: &Session) -> Vec<Stop> {
    let can_reply = run.status.reason != Some(Reason::User);
    run.status.stops.iter().filter(|it| can_reply && it.reason == Reason::Crash).cloned().collect()
}

fn look_at(stop: &Stop) -> Result<(Stopped, Option<FailedCall>), DebugError> {
    let mut stopped = Stopped::attach(stop)?;
    let call = stopped.failed_call()?;
    Ok((stopped, call))
}
