//! Makes errors of findings: drops the echoes, folds the repeats, and puts the root first.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::Range;

use crate::finding::{Finding, Role};
use crate::fingerprint::{fingerprint, portable_file};
use crate::log::Log;
use crate::steps::Outcome;
use crate::{Category, Error};

const DETAIL_BYTES: usize = 8000;

pub(crate) struct Ranked {
    pub(crate) errors: Vec<Error>,
    /// The lines of each error.
    pub(crate) blocks: Vec<Range<usize>>,
}

pub(crate) fn rank<'l>(
    log: &'l Log,
    outcome: &Outcome,
    findings: Vec<Finding<'l>>,
    _scores: &[f32],
) -> Ranked {
    let mut findings = merge_mentions(findings);
    let has = |findings: &[Finding<'_>], role| findings.iter().any(|finding| finding.role == role);
    let best =
        [Role::Cause, Role::Suspect, Role::Wrapper].into_iter().find(|&role| has(&findings, role));
    findings.retain(|finding| Some(finding.role) == best && outcome.failed != Some(false));
    if findings.is_empty() && outcome.failed == Some(true) {
        let last = log.lines.iter().rposition(|line| !line.is_blank());
        let message = last.map_or("the command failed with no output", |at| log.lines[at].body());
        let error = Error { message: message.to_owned(), ..Error::default() };
        let span = last.map_or(0..0, |at| at.saturating_sub(20)..at + 1);
        findings.push(Finding {
            error,
            role: Role::Suspect,
            key: last.unwrap_or(0),
            span,
            lines: &log.lines,
        });
    }
    fold(findings)
}

/// Gives each test's report the name that the runner lists it under, and keeps the mentions of
/// tests that have no report.
fn merge_mentions(mut findings: Vec<Finding<'_>>) -> Vec<Finding<'_>> {
    let short =
        |test: &str| test.split_once(".py::").map_or(test, |(_, name)| name).replace("::", ".");
    let mut mentions: HashMap<String, VecDeque<String>> = HashMap::new();
    let mut listed = HashSet::new();
    for finding in findings.iter().filter(|finding| finding.role == Role::Mention) {
        if let Some(test) = finding.error.test.clone().filter(|test| listed.insert(test.clone())) {
            mentions.entry(short(&test)).or_default().push_back(test);
        }
    }
    let mut reported = HashSet::new();
    for finding in findings.iter_mut().filter(|finding| finding.role == Role::Cause) {
        let Some(test) = &mut finding.error.test else { continue };
        if !listed.contains(test)
            && let Some(name) = mentions
                .get(&short(test))
                .and_then(|names| names.iter().find(|name| !reported.contains(*name)))
        {
            test.clone_from(name);
        }
        reported.insert(test.clone());
    }
    // The last mention is the summary's, which says most.
    findings.reverse();
    findings.retain_mut(|finding| {
        let is_mention = finding.role == Role::Mention;
        if is_mention {
            finding.role = Role::Cause;
        }
        !is_mention || finding.error.test.clone().is_some_and(|test| reported.insert(test))
    });
    findings.reverse();
    findings
}

fn fold(findings: Vec<Finding<'_>>) -> Ranked {
    let mut ranked = Ranked { errors: Vec::new(), blocks: Vec::new() };
    let mut known: HashMap<String, usize> = HashMap::new();
    let mut occurrences = HashSet::new();
    for finding in findings {
        let block = finding.block();
        let mut error = finding.error;
        error.fingerprint = fingerprint(&error, portable_file(&error));
        let at = *known.entry(error.fingerprint.clone()).or_insert(ranked.errors.len());
        let is_distinct = occurrences.insert((
            at,
            error.file.clone(),
            error.line,
            error.column,
            error.message.clone(),
        ));
        if at == ranked.errors.len() {
            if matches!(error.category, Category::Unknown | Category::Runtime) {
                error.category = Category::implied_by(&error.message).unwrap_or(error.category);
            }
            error.detail =
                block.iter().map(|line| line.text.as_str()).collect::<Vec<_>>().join("\n");
            error.detail.truncate(error.detail.floor_char_boundary(DETAIL_BYTES));
            ranked.errors.push(error);
            ranked.blocks.push(finding.span);
        }
        ranked.errors[at].count += u32::from(is_distinct);
    }
    ranked
}
