//! Picks the findings that explain the failure, and puts the root first.

use std::collections::{HashMap, HashSet};

use crate::Category;
use crate::finding::{Finding, Role};
use crate::layout;
use crate::log::Line;
use crate::parse::Parsed;
use crate::pattern::pattern;
use crate::score::{CAUSE, Kind, Score};
use crate::steps::Outcome;
use crate::words::{COMPLAINT, LABEL, STRONG, VERDICT};

/// Findings within this many points of the best are as good, and the earliest that a rule is sure of
/// is the root.
const TIE: f32 = 9.0;
/// More guesses than this would only be the log again.
const GUESSES: usize = 20;
/// A sentence with an error word is a complaint when it is this near the end.
const LAST_LINES: usize = 3;
/// Word that all went well closes a log when it is this near the end.
const CLOSING_LINES: usize = 40;

pub(crate) fn rank<'l>(
    lines: &'l [Line],
    outcome: &Outcome,
    parsed: Parsed<'l>,
    scores: &[Score],
) -> Vec<Finding<'l>> {
    if outcome.failed == Some(false) {
        return Vec::new();
    }
    let excused = if outcome.failed.is_none() { went_well(lines, &parsed, scores) } else { 0 };
    let regions = outcome.regions(lines);
    let in_failed_step = |at: usize| {
        regions
            .get(regions.partition_point(|region| region.end <= at))
            .is_some_and(|region| at >= excused && region.contains(&at))
    };
    let tests_failed = parsed.tests.is_some_and(|tests| tests.failed > 0);
    let mut claimed = vec![false; lines.len()];
    parsed.findings.iter().for_each(|finding| claimed[finding.span.clone()].fill(true));

    let found =
        merge_mentions(parsed.findings).into_iter().filter(|finding| in_failed_step(finding.key));
    let (wrappers, mut findings): (Vec<_>, Vec<_>) =
        found.partition(|finding| finding.role == Role::Wrapper);
    let has_failed = outcome.failed == Some(true) || tests_failed || !wrappers.is_empty();
    // With nothing else to say that the command failed, a guess needs more behind it.
    let is_likely = |at: usize| {
        let score = scores[at];
        match has_failed {
            true => score.evidence >= COMPLAINT && score.points() >= COMPLAINT + 8.0,
            false if score.evidence < COMPLAINT => false,
            false => {
                let is_last = score.evidence >= STRONG && lines.len() - at <= LAST_LINES;
                let has_trace =
                    lines.get(at + 1).is_some_and(|next| next.indent() > lines[at].indent());
                let is_report = is_last || has_trace || layout::is_report(lines[at].body());
                score.evidence >= LABEL || is_report && score.points() >= LABEL - 6.0
            }
        }
    };
    let mut likely: Vec<_> = (0..lines.len())
        .filter(|&at| !claimed[at] && is_likely(at) && in_failed_step(at))
        .collect();
    likely.sort_by(|&a, &b| scores[b].points().total_cmp(&scores[a].points()));
    findings.extend(likely.into_iter().take(GUESSES).map(|at| guess(lines, at)));
    findings.sort_by_key(|finding| finding.key);
    if findings.is_empty() && has_failed {
        let region = regions.first().cloned().unwrap_or_default();
        return last_words(lines, region, wrappers, scores);
    }
    root_first(findings, scores)
}

/// Tests and builds that pass print errors too. Gives how many lines a closing word of success
/// excuses, which is none if anything in the log is unmistakably a failure.
fn went_well(lines: &[Line], parsed: &Parsed<'_>, scores: &[Score]) -> usize {
    let built = pattern!(
        r"^(\[INFO\] )?(BUILD SUCCESS|Successfully installed |Finished .* target\(s\) in |-- Build files have been written)"
    );
    let closing = lines.len().saturating_sub(CLOSING_LINES)..lines.len();
    let tests_passed = parsed.tests.is_some_and(|tests| tests.failed == 0 && tests.passed > 0);
    let last = closing.rev().find(|&at| {
        tests_passed && Some(at) == parsed.last_summary || built.is_match(lines[at].body())
    });
    let is_survivable = |finding: &Finding<'_>| {
        finding.role == Role::Suspect || finding.error.category == Category::Runtime
    };
    let has_failure = parsed.tests.is_some_and(|tests| tests.failed > 0)
        || scores.iter().any(|score| (VERDICT..CAUSE).contains(&score.evidence))
        || !parsed.findings.iter().all(is_survivable);
    last.filter(|_| !has_failure).map_or(0, |at| at + 1)
}

fn guess(lines: &[Line], at: usize) -> Finding<'_> {
    let mut finding = Finding::new(lines, at, Role::Guess);
    finding.fill_from(pattern!(r"^(?<file>[^\s:(]*\.[A-Za-z]\w*)[:(](?<line>\d+)([:,](?<column>\d+))?\)?:? *(?<message>[^\s\d].*)"));
    finding.take_indented();
    finding
}

/// With no error to be seen, the last thing that the command said is the best there is, and a
/// wrapper's complaint when it said nothing.
fn last_words<'l>(
    lines: &'l [Line],
    region: std::ops::Range<usize>,
    wrappers: Vec<Finding<'l>>,
    scores: &[Score],
) -> Vec<Finding<'l>> {
    let end = wrappers.first().map_or(region.end, |wrapper| wrapper.span.start);
    let is_said = |&at: &usize| {
        scores[at].kind == Kind::Plain && lines[at].text.contains(char::is_alphabetic)
    };
    let last = (region.start..end).rev().take(8).find(is_said);
    let wrapper = wrappers.into_iter().next();
    let finding = match (last, wrapper) {
        // make echoes each command, so what precedes its complaint need not be output.
        (_, Some(wrapper))
            if last.is_none()
                || wrapper.error.category != Category::Unknown
                || wrapper.error.tool.as_deref() == Some("make") =>
        {
            wrapper
        }
        (Some(at), _) => Finding::new(lines, at, Role::Guess),
        _ => match (0..region.end).rfind(|&at| !lines[at].is_blank()) {
            Some(at) => Finding::new(lines, at, Role::Guess),
            None => Finding::silence(),
        },
    };
    vec![finding]
}

/// Keeps every cause, and of the other findings those that rival the best.
fn root_first<'l>(mut findings: Vec<Finding<'l>>, scores: &[Score]) -> Vec<Finding<'l>> {
    // Whether a failing test or a compiler's error counts doesn't depend on where it is. A stack
    // trace or a missing file is often survived, and counts only near the end.
    let weight = |finding: &Finding<'_>| {
        let score = scores[finding.key];
        let setting =
            score.setting.max(scores[finding.span.end - 1].setting.min(score.setting + 10.0));
        match (finding.role, finding.error.category) {
            (
                Role::Cause,
                Category::Test
                | Category::Compile
                | Category::Syntax
                | Category::Link
                | Category::Lint,
            ) => 80.0,
            (Role::Cause, Category::Import) if finding.error.stack.is_empty() => 80.0,
            (Role::Cause, _) => LABEL + 8.0 + setting,
            (Role::Guess | Role::Suspect, _) if score.kind == Kind::Tally => COMPLAINT + setting,
            (Role::Guess, _) => score.evidence.min(VERDICT + 2.0) - 4.0 + setting,
            _ => score.evidence.clamp(LABEL + 2.0, VERDICT) + setting,
        }
    };
    let best = findings.iter().map(weight).fold(f32::MIN, f32::max);
    let rivals = findings.iter().enumerate().filter(|(_, finding)| weight(finding) >= best - TIE);
    let Some((root, _)) = rivals.min_by_key(|(_, finding)| finding.role != Role::Cause) else {
        return findings;
    };
    // Errors in an unbroken run are one report, and it starts with the cause.
    let follows = |pair: &[Finding<'_>]| {
        let between = scores.get(pair[0].span.end..pair[1].span.start).unwrap_or_default();
        let is_close = between.iter().filter(|score| score.kind != Kind::Boilerplate).count() <= 1;
        pair[1].role != Role::Cause && is_close && scores[pair[0].key].evidence >= STRONG
    };
    let root = root - findings[..=root].windows(2).rev().take_while(|pair| follows(pair)).count();
    let root_key = findings[root].key;
    findings[..=root].rotate_right(1);
    let is_certain = findings[0].role == Role::Cause;
    findings.retain(|finding| {
        finding.role == Role::Cause
            || finding.key == root_key
            || !is_certain && weight(finding) >= best - TIE
    });
    findings
}

/// Gives each test's report the name that the runner lists it under, and keeps the mentions of
/// tests that have no report.
fn merge_mentions(mut findings: Vec<Finding<'_>>) -> Vec<Finding<'_>> {
    let short = |test: &str| test.split_once(".py::").map_or(test, |(_, name)| name).to_owned();
    let mut mentions: HashMap<String, Vec<String>> = HashMap::new();
    let mut listed = HashSet::new();
    for finding in findings.iter().filter(|finding| finding.role == Role::Mention) {
        if let Some(test) = finding.error.test.clone().filter(|test| listed.insert(test.clone())) {
            mentions.entry(short(&test)).or_default().push(test);
        }
    }
    let mut reported = HashSet::new();
    for finding in findings.iter_mut().filter(|finding| finding.role == Role::Cause) {
        let Some(test) = &mut finding.error.test else { continue };
        let names = mentions.get(&short(test)).filter(|_| !listed.contains(test));
        if let Some(name) =
            names.and_then(|names| names.iter().find(|name| !reported.contains(*name)))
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
