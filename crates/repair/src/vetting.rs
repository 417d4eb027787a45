//! The policy's ruling on a proposal, whoever made it.

use ados_tools::{Policy, Ruling};

use crate::propose::{Proposal, Source};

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
