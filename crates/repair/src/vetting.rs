//! The policy's ruling on a proposal, whoever made it.

use ados_tools::{Policy, Ruling};

use crate::propose::Proposal;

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
