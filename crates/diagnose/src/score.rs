//! The general scorer: rates every line by how likely it is to state the cause, from its wording,
//! its structure, its rarity and its place. It needs to know nothing about the tool that printed it.

use std::collections::HashMap;

use crate::finding::Role;
use crate::fingerprint::shape;
use crate::foreign::{is_foreign, is_foreign_function};
use crate::log::Line;
use crate::names;
use crate::parse::Parsed;
use crate::pattern::pattern;
use crate::steps::Outcome;
use crate::words::{self, COMPLAINT, LABEL, VERDICT};

const CAUSE: f32 = 72.0;
const WRAPPER: f32 = 34.0;
const TALLY: f32 = 44.0;
const LOGGED: f32 = 12.0;
const RED: f32 = 12.0;
/// Lost by a line like one that a passing step printed too.
const HARMLESS: f32 = 22.0;
/// A line with no evidence is routine when there are this many like it.
const ROUTINE: f32 = 30.0;
/// Won by the line just before a step ends or a wrapper complains. Half of it is left this many
/// bytes earlier.
const NEAR: f32 = 20.0;
const NEAR_BYTES: f32 = 1500.0;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Score {
    /// What the line says, taken alone.
    pub(crate) evidence: f32,
    /// What its place and rarity add or take away.
    pub(crate) setting: f32,
    /// Points for having a name that a failure has too. They make it worth showing, not an error.
    pub(crate) echo: f32,
    pub(crate) kind: Kind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    #[default]
    Plain,
    /// Reports that something went well, or is under way.
    Routine,
    /// Printed whatever went wrong, or a frame in a library.
    Boilerplate,
    /// Complains that something above it failed.
    Wrapper,
    /// Counts the failures above it.
    Tally,
}

impl Score {
    pub(crate) fn points(&self) -> f32 {
        self.evidence + self.setting
    }
}

pub(crate) fn score(lines: &[Line], outcome: &Outcome, parsed: &Parsed<'_>) -> Vec<Score> {
    // Docker paints all of stderr red.
    let red_is_rare = lines.iter().filter(|line| line.red).count() * 4 < lines.len();
    let mut scores: Vec<_> = lines.iter().map(|line| read(line, red_is_rare)).collect();
    for &at in &parsed.boilerplate {
        scores[at] = Score { kind: Kind::Boilerplate, ..Score::default() };
    }
    for finding in &parsed.findings {
        let score = &mut scores[finding.key];
        (score.evidence, score.kind) = match finding.role {
            Role::Wrapper => (WRAPPER, Kind::Wrapper),
            Role::Cause => (CAUSE, Kind::Plain),
            _ if score.kind == Kind::Tally => continue,
            _ => (score.evidence.max(LABEL), Kind::Plain),
        };
    }
    let failed = place(lines, outcome, &mut scores);
    rarity(lines, &failed, &mut scores);
    names::link(lines, &mut scores);
    scores
}

fn read(line: &Line, red_is_rare: bool) -> Score {
    let text = line.body();
    let untagged = without_tags(text);
    let only = |kind| Score { kind, ..Score::default() };
    if text.is_empty() || is_quotation(text) {
        return only(Kind::Plain);
    }
    if is_frame(untagged) {
        return only(if is_in_library(untagged) { Kind::Boilerplate } else { Kind::Plain });
    }
    let wording = words::wording(text);
    if wording.success || wording.points < LABEL && is_progress(untagged) {
        return only(Kind::Routine);
    }
    let red = if line.red && red_is_rare && !wording.is_remark { RED } else { 0.0 };
    let structure = structure(untagged);
    let evidence = wording.points.max(structure) + wording.points.min(structure) / 4.0 + red;
    if wording.is_tally {
        return Score { evidence: evidence.min(TALLY), ..only(Kind::Tally) };
    }
    // Programs under test log errors all the time.
    let setting = if wording.points < VERDICT && line.is_log_record() { -LOGGED } else { 0.0 };
    Score { evidence, setting, ..only(Kind::Plain) }
}

/// `text` after tags such as `[info]` and `[3/40]`.
fn without_tags(mut text: &str) -> &str {
    while let Some((tag, rest)) = text.strip_prefix('[').and_then(|rest| rest.split_once("] ")) {
        if tag.len() > 30 {
            break;
        }
        text = rest.trim_ascii_start();
    }
    text
}

/// Points for shapes that reports of failure have in every language.
fn structure(text: &str) -> f32 {
    let has_place =
        text.as_bytes().windows(2).take(200).any(|pair| matches!(pair, [b':' | b'(', b'0'..=b'9']));
    match text.as_bytes() {
        [b'1'..=b'9', b')', ..] | [b'1'..=b'9', b'0'..=b'9', b')', ..] => COMPLAINT + 10.0,
        [b'@', b'@', b' ', ..] | [b'+', b'+', b'+', b' ', ..]
            if !text.starts_with("+++ ") || text.contains(['/', '.']) =>
        {
            COMPLAINT
        }
        [b'^', ..] if text.bytes().all(|byte| matches!(byte, b'^' | b'~' | b'-' | b' ')) => {
            COMPLAINT - 6.0
        }
        _ if has_place
            && pattern!(r"^(\S*\.[A-Za-z]\w*[:(]\d+[:,)]|\d+:\d+ ) *\S").is_match(text) =>
        {
            let is_remark = ["arning", "note:", ":in "].iter().any(|label| text.contains(label));
            if is_remark { 8.0 } else { COMPLAINT + 4.0 }
        }
        _ => 0.0,
    }
}

/// An echoed command or a line of source has the user's words, not a tool's.
fn is_quotation(text: &str) -> bool {
    let after_number =
        text.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ' || c == '>');
    let is_source = after_number.starts_with("| ") && after_number.len() < text.len();
    is_source || text.starts_with("$ ") || text.starts_with("+ ") || text.starts_with("++ ")
}

fn is_frame(text: &str) -> bool {
    let starts =
        ["at ", "from ", "File \"", "# /", "# ./", "/"].iter().any(|start| text.starts_with(start));
    let is_call = text.ends_with([')', '\''])
        || text.ends_with(|c: char| c.is_ascii_digit())
        || text.starts_with('F');
    starts && is_call && !text.contains(": ")
}

fn is_in_library(frame: &str) -> bool {
    let call = frame.trim_start_matches("at ");
    let place = call.rsplit('(').next().unwrap_or(call);
    is_foreign(place) || is_foreign_function(call)
}

fn is_progress(text: &str) -> bool {
    const VERBS: &[&str] = &[
        "Compiling",
        "Checking",
        "checking",
        "Downloading",
        "Downloaded",
        "Download",
        "Installing",
        "Installed",
        "Fetching",
        "Collecting",
        "Unpacking",
        "Selecting",
        "Preparing",
        "Setting",
        "Processing",
        "Building",
        "Resolving",
        "Receiving",
        "Reading",
        "Using",
        "Requirement",
        "Get",
        "Hit",
        "Ign",
        "copying",
        "creating",
        "inflating",
        "extracting",
        "Removing",
        "Successfully",
        "--->",
    ];
    let first = text.trim_start_matches(['-', ' ']).split([' ', ':']).next().unwrap_or_default();
    (VERBS.contains(&first) || text.starts_with("---> ") || text.starts_with("=== RUN"))
        && !text.ends_with("failed")
}

/// Rates nearness to the end of a failed step, and returns which lines are in one.
fn place(lines: &[Line], outcome: &Outcome, scores: &mut [Score]) -> Vec<bool> {
    let mut failed = vec![false; lines.len()];
    for (order, region) in outcome.regions(lines).into_iter().enumerate() {
        let (mut to_end, mut to_wrapper) = (0.0, f32::INFINITY);
        for at in region.rev() {
            let near = |bytes: f32| NEAR / (1.0 + bytes / NEAR_BYTES);
            scores[at].setting +=
                near(to_end).max(0.75 * near(to_wrapper)) - if order == 0 { 0.0 } else { 6.0 };
            failed[at] = true;
            match scores[at].kind {
                Kind::Wrapper | Kind::Tally => to_wrapper = 0.0,
                Kind::Boilerplate => {}
                Kind::Plain | Kind::Routine => {
                    let bytes = lines[at].text.len().min(200) as f32;
                    (to_end, to_wrapper) = (to_end + bytes, to_wrapper + bytes);
                }
            }
        }
    }
    failed
}

/// A line says less the more often its like occurs.
fn rarity(lines: &[Line], failed: &[bool], scores: &mut [Score]) {
    let shapes: Vec<_> = lines.iter().map(|line| shape(line.text.as_bytes())).collect();
    let mut seen: HashMap<u64, [f32; 2]> = HashMap::new();
    for (&shape, &failed) in shapes.iter().zip(failed) {
        seen.entry(shape).or_default()[usize::from(failed)] += 1.0;
    }
    for ((score, shape), line) in scores.iter_mut().zip(shapes).zip(lines) {
        let [elsewhere, here] = seen[&shape];
        if score.evidence > 0.0 {
            let harmless = if elsewhere > 0.0 && score.evidence < CAUSE { HARMLESS } else { 0.0 };
            score.setting -= harmless + 4.0 * (here / 3.0).max(1.0).log2();
        } else if score.kind == Kind::Plain
            && elsewhere + here >= ROUTINE
            && !line.is_blank()
            && line.indent() == 0
        {
            score.kind = Kind::Routine;
        }
    }
}
