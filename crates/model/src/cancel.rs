//! Ends a call from another thread, whether it is reading a reply or waiting to try again.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ureq::Agent;

use crate::ModelError;

#[derive(Clone, Default)]
pub struct Cancel(Arc<(Mutex<State>, Condvar)>);

#[derive(Default)]
struct State {
    cancelled: bool,
    connection: Option<Agent>,
}

impl Cancel {
    /// Closing the connection also tells the server to stop writing, and so to stop charging.
    pub fn cancel(&self) {
        let mut state = self.state();
        state.cancelled = true;
        if let Some(agent) = state.connection.take() {
            agent.shutdown();
        }
        self.0.1.notify_all();
    }

    pub(crate) fn watch(&self, agent: &Agent) -> Result<(), ModelError> {
        self.state().connection = Some(agent.clone());
        self.check()
    }

    pub(crate) fn check(&self) -> Result<(), ModelError> {
        if self.state().cancelled { Err(ModelError::Cancelled) } else { Ok(()) }
    }

    pub(crate) fn sleep(&self, time: Duration) -> Result<(), ModelError> {
        drop(self.0.1.wait_timeout_while(self.state(), time, |state| !state.cancelled));
        self.check()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
