//! A repair that adopts edits made by someone else, and judges them. It never takes them back.

use std::time::Duration;

use ados_session::Sessions;
use ados_store::{Filter, Kind, NewSession, Session, State};
use ados_workspace::{Change, Effect};

use crate::event::{Event, Purpose};
use crate::judge::{mends_tests, weakening};
use crate::outcome::{Cause, Conclusion, Outcome, Verdict};
use crate::running::like;
use crate::trail::{Start, note};
use crate::{Error, Front, Repair, Result, Setup, Worker, evidence};

/// Of the files, in the attempt's summary. Its `files` has them all.
const MOST_NAMED: usize = 5;

impl<'a> Worker<'a> {
    /// Starts a repair that adopts all that was edited since `session` ended.
    pub fn begin_verifying(
        sessions: &'a Sessions,
        session: &Session,
        name: Option<String>,
        front: &'a mut dyn Front,
    ) -> Result<Self> {
        Start::find(sessions, session)?;
        let mut worker = Self::begin(sessions, &NewSession { name, ..like(session) }, front)?;
        // Again, now that no other verification can be under way.
        match Start::find(sessions, session).and_then(|start| worker.adopt(start)) {
            Ok(()) => Ok(worker),
            Err(error) => {
                let unborn = worker.repair.session.clone();
                drop(worker);
                let _ = sessions.remove(&unborn);
                Err(error)
            }
        }
    }

    fn adopt(&mut self, start: Start) -> Result<()> {
        let sessions = self.repair.sessions;
        let result = match start.result {
            Some(result) => result,
            None => {
                evidence::result_of(sessions, &start.session, &self.redactor).map_err(Error::Log)?
            }
        };
        let latest =
            self.workspace.changes_since(&self.workspace.find_checkpoint(&start.checkpoint)?)?;
        // All edits since the failure, so that one verification hides nothing from the next.
        let change = start.adopted.followed_by(&latest);
        self.workspace.pin(&change)?;
        self.write(|workspace| workspace.refresh(latest.paths()))?;
        let checkpoint = self
            .workspace
            .checkpoint(&format!("at the start of repair {}", self.repair.session.id))?
            .id;

        let has_installs = start.seal.packages_changed(&self.repair.session);
        let is_tampered = start.seal.broken(&self.repair.session, &[]).is_some();
        let session = start.verifies.unwrap_or_else(|| start.session.id.clone());
        self.record(Event::RunEnded { purpose: Purpose::Stored, result, earlier: Duration::ZERO })?;
        self.record(Event::Sealed(start.seal))?;
        self.record(Event::Verifying { session, checkpoint })?;
        if !change.is_empty() || has_installs || is_tampered {
            self.record(Event::Adopted { summary: summary(&change, has_installs), change })?;
        }
        let repair = self.repair.session.id.clone();
        note(sessions.store(), &start.session.id, &Event::VerifiedBy { repair })
    }

    /// Runs the command on the adopted edits, and ends the repair.
    pub fn verify(mut self, setup: &Setup) -> Result<Repair<'a>> {
        self.publish(State::Running, None)?;
        let (options, environment) = (setup.options.clone(), String::new());
        self.record(Event::Working { options, environment })?;
        if self.repair.history.attempts.is_empty() {
            self.run(Purpose::Confirm, setup)?;
        }
        while self.repair.history.open_attempt().is_some() {
            self.advance_attempt(setup)?;
        }
        self.record(Event::Concluded(self.conclusion()))?;
        self.finish()
    }

    fn conclusion(&self) -> Conclusion {
        let history = &self.repair.history;
        let ended =
            |verdict, why: Option<String>| Conclusion { verdict, cause: why.map(Cause::Judged) };
        let [first, .., last] = &history.states[..] else { return ended(Verdict::NotFixed, None) };
        let pass = |verdict| ended(if first.passed { Verdict::Passing } else { verdict }, None);
        let Some(judgement) = history.attempts.last().and_then(|attempt| attempt.judgement.clone())
        else {
            return match weakening(first, last) {
                _ if !last.passed => ended(
                    Verdict::NotFixed,
                    Some("no file has changed, and the command fails".into()),
                ),
                None => pass(Verdict::Flaky),
                why => ended(Verdict::Suspect, why),
            };
        };
        let why = Some(judgement.why);
        match judgement.outcome {
            Outcome::Fixed => pass(Verdict::Fixed),
            Outcome::Suspect if last.passed => ended(Verdict::Suspect, why),
            Outcome::Progress if mends_tests(first, last) => {
                ended(Verdict::Partial, Some("the command still fails".into()))
            }
            Outcome::Progress => {
                ended(Verdict::NotFixed, Some("an error went, but the command still fails".into()))
            }
            _ => ended(Verdict::NotFixed, why),
        }
    }
}

/// Nobody goes on with an interrupted verification, and it may have left the original checks in place.
pub(crate) fn close_interrupted(
    sessions: &Sessions,
    new: &NewSession,
    front: &mut dyn Front,
) -> Result<()> {
    for other in sessions.list(Filter { project: None, most: Some(0) })? {
        let is_paused = other.kind == Kind::Repair
            && other.project == new.project
            && other.status.state == State::Paused;
        if is_paused && Repair::open(sessions, other.clone())?.history.verifies.is_some() {
            Worker::take_up(sessions, &other, front)?.close()?;
        }
    }
    Ok(())
}

fn summary(change: &Change, has_installs: bool) -> String {
    let describe = |(path, effect): (&std::path::Path, Effect)| match effect {
        Effect::Created => format!("added {}", path.display()),
        Effect::Modified => format!("edited {}", path.display()),
        Effect::Deleted => format!("deleted {}", path.display()),
    };
    let mut parts: Vec<_> = change.effects().take(MOST_NAMED).map(describe).collect();
    let more = change.paths().count().saturating_sub(MOST_NAMED);
    parts.extend((more > 0).then(|| format!("changed {more} more")));
    parts.extend(has_installs.then(|| "changed the installed packages".into()));
    if parts.is_empty() { "changed folders or ignored files".into() } else { parts.join(", ") }
}
