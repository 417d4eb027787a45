//! Rates every line by how likely it is to explain the failure.

use crate::finding::Finding;
use crate::log::Log;
use crate::steps::Outcome;

pub(crate) fn score(log: &Log, _outcome: &Outcome, _findings: &[Finding<'_>]) -> Vec<f32> {
    let count = log.lines.len();
    let rate =
        |(at, line): (usize, &crate::log::Line)| f32::from(line.red) + 1.0 / (count - at) as f32;
    log.lines.iter().enumerate().map(rate).collect()
}
