//! Whether a model answers a run's orders: its process holds the lock on the run's `agent` file.
//!
//! While it does, an order is nothing that a person has to wake for.

use std::fs::{File, TryLockError};
use std::path::Path;

use ados_store::{Reason, Session, Status};

use crate::error::Doing;
use crate::{Error, Result, Sessions};

const FILE_NAME: &str = "agent";

impl Sessions {
    /// Holds until the file is closed, also in a process that inherits it.
    pub fn attend(&self, run: &Session) -> Result<File> {
        let path = self.home().create_session(&run.id)?.join(FILE_NAME);
        let file = File::create(path).doing("create the session's files")?;
        file.try_lock().map_err(|_| Error::Owned(run.id.clone()))?;
        Ok(file)
    }

    pub fn is_attended(&self, run: &Session) -> bool {
        is_held(&self.folder(run))
    }
}

/// Whether the run is paused only for orders that a model is answering.
pub(crate) fn is_with_model(folder: &Path, status: &Status) -> bool {
    status.reason == Some(Reason::Order)
        && status.stops.iter().all(|stop| stop.reason == Reason::Order)
        && is_held(folder)
}

fn is_held(folder: &Path) -> bool {
    let file = File::open(folder.join(FILE_NAME));
    file.is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}
