//! The proposer of fixes that were verified before.

use ados_store::{Home, Standing, Store};
use ados_workspace::{Project, Workspace};

use super::Entry;
use crate::Result;
use crate::propose::{Failure, Offer, Proposal, ProposeError, Proposer, Source};

const MOST_ERRORS: usize = 20;
const MOST_FIXES_OF_AN_ERROR: u32 = 5;

pub struct Replay {
    home: Home,
}

impl Replay {
    pub fn new(home: Home) -> Self {
        Self { home }
    }

    fn proposals(&self, failure: &Failure<'_>) -> Result<Vec<Proposal>> {
        let store = Store::open(&self.home)?;
        let mut fixes: Vec<Entry> = Vec::new();
        for error in failure.diagnosis.errors.iter().take(MOST_ERRORS) {
            fixes.extend(store.recall(
                &error.fingerprint,
                Standing::Verified,
                MOST_FIXES_OF_AN_ERROR,
            )?);
        }
        fixes.retain(|fix| fix.entry.replayable);
        if fixes.is_empty() {
            return Ok(Vec::new());
        }
        let workspace = Workspace::open(&Project::at(failure.root), &self.home.shadows())?;
        Ok(fixes.into_iter().filter_map(|fix| proposal(fix, &workspace)).collect())
    }
}

impl Proposer for Replay {
    fn source(&self) -> Source {
        Source::Memory
    }

    fn propose(&mut self, failure: &Failure<'_>) -> Result<Offer, ProposeError> {
        Ok(match self.proposals(failure) {
            Ok(proposals) => Offer { proposals, ..Offer::default() },
            Err(error) => Offer {
                remark: Some(format!("memory could not be read: {error}")),
                ..Offer::default()
            },
        })
    }
}

fn proposal(fix: Entry, workspace: &Workspace) -> Option<Proposal> {
    let (lesson, is_imported) = (fix.entry, fix.repair.is_none());
    let root = workspace.root();
    let stays_inside =
        |folder| root.join(folder).canonicalize().is_ok_and(|it| it.starts_with(root));
    lesson.commands.iter().all(|proposed| stays_inside(&proposed.folder)).then_some(())?;
    let untrusted = is_imported && !lesson.commands.is_empty();
    Some(Proposal {
        trial: None,
        summary: format!("{}{}", lesson.summary, if is_imported { " (imported)" } else { "" }),
        target: fix.fingerprint,
        edits: workspace.fit(&lesson.edits)?,
        commands: lesson.commands,
        caution: untrusted
            .then(|| "its command comes from imported memory".into())
            .or(lesson.caution),
    })
}
