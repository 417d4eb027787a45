//! The orders that a run gives while it is being repaired, which the repair's model answers.

use ados_session::Ending;
use ados_store::{Reason, Session, State, Status};
use ados_tools::orders::Record;

use crate::event::Event;
use crate::{Result, Setup, Worker};

impl Worker<'_> {
    pub(crate) fn run_with_orders(&mut self, run: &Session, setup: &Setup) -> Result<Ending> {
        let sessions = self.repair.sessions;
        let _attending = setup.agent.as_ref().map(|_| sessions.attend(run)).transpose()?;
        let ending = sessions.run_unattended(run, &setup.settings, || {
            self.attend_to_orders(&sessions.get(&run.id)?, setup)
        })?;
        self.close_orders(run)?;
        Ok(ending)
    }

    /// After each change of the run's status.
    pub(crate) fn attend_to_orders(&mut self, run: &Session, setup: &Setup) -> Result<()> {
        self.stand_as(run, setup.agent.is_some())?;
        if let Some(agent) = &setup.agent {
            agent.borrow_mut().attend(self.repair.sessions, run, self.front)?;
        }
        Ok(())
    }

    /// Once the run has ended.
    pub(crate) fn close_orders(&mut self, run: &Session) -> Result<()> {
        if !self.repair.session.status.stops.is_empty() {
            self.publish(State::Running, None)?;
        }
        if let Some(Record { model_calls, usage, .. }) = Record::of(self.repair.sessions, run)? {
            self.record(Event::OrdersAnswered { model_calls, usage })?;
        }
        Ok(())
    }

    /// The repair is paused for as long as its run waits for a person, and lists the same stops.
    fn stand_as(&mut self, run: &Session, has_agent: bool) -> Result<()> {
        let reason = run.status.reason.filter(|reason| match reason {
            Reason::Order => !has_agent,
            _ => matches!(reason, Reason::Approval | Reason::Human),
        });
        let stops = reason.map_or(Vec::new(), |_| run.status.stops.clone());
        if stops == self.repair.session.status.stops {
            return Ok(());
        }
        let state = if reason.is_some() { State::Paused } else { State::Running };
        self.publish_status(&Status { state, reason, stops, ..Status::default() })?;
        if reason.is_some() {
            self.front.waits_with(run);
        }
        Ok(())
    }
}
