//! Picks the lines to show.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::log::Log;

const GAP_BYTES: usize = 24;

pub(crate) fn excerpt(
    log: &Log,
    _scores: &[f32],
    blocks: &[Range<usize>],
    mut room: usize,
) -> String {
    let mut chosen = BTreeSet::new();
    for at in blocks.iter().cloned().flatten() {
        let gap = if chosen.contains(&at.wrapping_sub(1)) { 0 } else { GAP_BYTES };
        let Some(left) = room.checked_sub(log.lines[at].text.len() + 1 + gap) else { break };
        room = left;
        chosen.insert(at);
    }
    let mut text = String::new();
    let mut next = 1;
    for line in chosen.into_iter().map(|at| &log.lines[at]) {
        if line.number > next {
            text += &format!("[… {} lines]\n", line.number - next);
        }
        text += &line.text;
        text.push('\n');
        next = line.number + 1;
    }
    text
}
