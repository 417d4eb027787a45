//! The policy's ruling on a proposal, whoever made it.

use ados_tools::{Policy, Ruling, is_manifest};
use ados_workspace::Change;

use crate::propose::{Proposal, Source};
use crate::{Result, Worker};

impl Worker<'_> {
    /// Why a person must see what the change declares. A rule gives its own caution.
    pub(crate) fn new_package(
        &self,
        source: Source,
        change: &Change,
        policy: &Policy,
    ) -> Result<Option<String>> {
        let manifests = change.clone().only(is_manifest);
        if source == Source::Rule || manifests.is_empty() {
            return Ok(None);
        }
        Ok(policy.new_package(&self.workspace.sides(&manifests)?))
    }
}

pub(crate) fn ruling(policy: &Policy, proposal: &Proposal) -> Ruling {
    let edits = (!proposal.edits.is_empty()).then(|| policy.edits(&proposal.edits));
    let commands = proposal.commands.iter();
    let commands = commands.map(|proposed| policy.command(&proposed.command, &proposed.folder));
    let caution = proposal.caution.clone().map(Ruling::Person);
    match (commands.chain(edits).max().unwrap_or(Ruling::Approve), caution) {
        (refusal @ Ruling::Refuse(_), _) => refusal,
        (ruling, caution) => caution.unwrap_or(ruling),
    }
}

/// A rule has read the project's manifests, and gives its own caution about a package.
pub(crate) fn policy_for(source: Source, policy: &Policy) -> Policy {
    match source {
        Source::Rule => policy.clone().knowing(|_, _| true),
        _ => policy.clone(),
    }
}

/// Says which commands can't be undone, where the proposer has not.
pub(crate) fn label(policy: &Policy, proposals: &mut [Proposal]) {
    for proposed in proposals.iter_mut().flat_map(|proposal| &mut proposal.commands) {
        let effect = || policy.lasting_effect(&proposed.command, &proposed.folder);
        proposed.lasting = proposed.lasting.take().or_else(effect);
    }
}
