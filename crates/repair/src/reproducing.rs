//! Whether the failure here is the one in a log from elsewhere.

use std::path::Path;

use ados_diagnose::{Diagnosis, Error};
use ados_redact::Redactor;

use crate::outcome::Cause;
use crate::{History, evidence};

/// Enough to recognise the failure by.
const KEPT_ERRORS: usize = 20;

/// What a repair stores of the log that it must reproduce.
pub fn logged_errors(mut log: Diagnosis, redactor: &Redactor) -> Vec<Error> {
    log.errors.truncate(KEPT_ERRORS);
    log.errors.iter_mut().for_each(|error| evidence::redact_error(error, redactor));
    log.errors
}

impl History {
    /// `None` with no log to compare with, or before the first run.
    pub fn reproduced(&self) -> Option<bool> {
        let (root, first) = (self.options.logged.first()?, self.states.first()?);
        let here = &first.diagnosis.errors;
        // Tests can run in any order, so either side's root may be further down on the other.
        let is_known = |root: &Error, others: &[Error]| others.iter().any(|it| is_same(root, it));
        Some(
            is_known(root, here)
                || here.first().is_some_and(|root| {
                    root.file.is_some() && is_known(root, &self.options.logged)
                }),
        )
    }

    pub(crate) fn other_failure(&self) -> Option<Cause> {
        let logged = self.options.logged.first()?.message.clone();
        (self.reproduced() == Some(false)).then_some(Cause::OtherFailure { logged })
    }
}

/// Another machine has other paths, and its tools may word an error in another way.
fn is_same(a: &Error, b: &Error) -> bool {
    let name = |error: &Error| Path::new(error.file.as_ref()?).file_name().map(ToOwned::to_owned);
    let same_test = a.test.is_some() && a.test == b.test && a.code == b.code;
    let same_line =
        a.line.is_some() && a.line == b.line && (a.category, &a.code) == (b.category, &b.code);
    a.fingerprint == b.fingerprint
        || same_test
        || (name(a) == name(b) && (a.message == b.message || same_line))
}
