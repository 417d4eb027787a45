//! Applies the tools' rules to the lines of a log.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use crate::finding::{Finding, Role};
use crate::log::Line;
use crate::pattern::{Captures, Pattern};
use crate::rule::{Kind, Rule};
use crate::{Error, TestCounts, tools};

pub(crate) struct Parsed<'l> {
    /// In the order of the log.
    pub(crate) findings: Vec<Finding<'l>>,
    pub(crate) tests: Option<TestCounts>,
}

/// On each line the first rule that accepts it wins, and reading goes on after the lines it took.
pub(crate) fn parse(lines: &[Line]) -> Parsed<'_> {
    let mut parsed = Parsed { findings: Vec::new(), tests: None };
    let mut at = 0;
    while at < lines.len() {
        let mut next = at + 1;
        for (rule, groups) in RULES.matching(lines[at].body()) {
            let Kind::Finding(role) = rule.kind else {
                add_counts(parsed.tests.get_or_insert_default(), &groups);
                break;
            };
            if let Some(finding) = read(rule, role, &groups, lines, at) {
                next = finding.span.end;
                parsed.findings.push(finding);
                break;
            }
        }
        at = next;
    }
    parsed
}

pub(crate) fn has_unmistakable_error(lines: &[Line]) -> bool {
    parse(lines).findings.iter().any(|finding| finding.role != Role::Suspect)
}

fn read<'l>(
    rule: &Rule,
    role: Role,
    groups: &Captures<'_>,
    lines: &'l [Line],
    at: usize,
) -> Option<Finding<'l>> {
    let error = Error {
        message: lines[at].body().to_owned(),
        category: rule.category,
        tool: (!rule.tool.is_empty()).then(|| rule.tool.to_owned()),
        ..Error::default()
    };
    let mut finding = Finding { error, role, key: at, span: at..at + 1, lines };
    finding.fill(at, groups);
    rule.read.map_or(Some(()), |read| read(&mut finding))?;
    Some(finding)
}

fn add_counts(sum: &mut TestCounts, groups: &Captures<'_>) {
    let group = |name| groups.number(name).unwrap_or(0);
    let (mut passed, mut skipped, mut total) = (group("passed"), group("skipped"), group("total"));
    let mut failed = group("failed").saturating_add(group("errors"));
    for part in groups.get("counts").unwrap_or_default().split([',', ';', '|']) {
        let part = part.to_ascii_lowercase();
        let mut words = part.split(|c: char| !c.is_ascii_alphanumeric());
        let Some(number) = words.clone().find_map(|word| word.parse::<u32>().ok()) else {
            continue;
        };
        let count = words.find_map(|word| match word {
            "passed" | "passing" | "pass" | "xpassed" => Some(0),
            "failed" | "failing" | "fail" | "failure" | "failures" | "error" | "errors"
            | "timed" => Some(1),
            "skipped" | "ignored" | "pending" | "xfailed" | "todo" | "expected" => Some(2),
            _ => None,
        });
        if let Some(count) =
            count.and_then(|at| [&mut passed, &mut failed, &mut skipped].into_iter().nth(at))
        {
            *count = count.saturating_add(number);
        }
    }
    total = total.saturating_sub(failed).saturating_sub(skipped);
    sum.passed = sum.passed.saturating_add(passed.max(total));
    sum.failed = sum.failed.saturating_add(failed);
    sum.skipped = sum.skipped.saturating_add(skipped);
}

static RULES: LazyLock<Rules> = LazyLock::new(|| {
    let rules: Vec<_> = tools::all().map(|rule| (rule, Pattern::new(rule.pattern))).collect();
    let cues = AhoCorasick::new(rules.iter().map(|(rule, _)| rule.cue));
    Rules { cues: cues.expect("the cues are constants"), rules }
});

struct Rules {
    cues: AhoCorasick,
    rules: Vec<(&'static Rule, Pattern)>,
}

impl Rules {
    fn matching<'t>(&self, text: &'t str) -> impl Iterator<Item = (&'static Rule, Captures<'t>)> {
        let mut cued: Vec<_> =
            self.cues.find_overlapping_iter(text).map(|cue| cue.pattern()).collect();
        cued.sort_unstable();
        cued.dedup();
        cued.into_iter().filter_map(move |index| {
            let (rule, pattern) = &self.rules[index.as_usize()];
            Some((*rule, pattern.captures(text)?))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_compiles_and_needs_some_text() {
        for (rule, pattern) in &RULES.rules {
            assert!(!pattern.is_match(""), "{}", rule.pattern);
        }
    }
}
