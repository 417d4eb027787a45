//! The kept part of a log, as clean lines.

use std::collections::HashMap;

use crate::clean::{self, Row};
use crate::pattern::pattern;
use crate::sieve::Stretch;
use crate::{fingerprint, prefix};

/// Longer lines are clipped: no message needs more, and patterns would spend their time there.
const LINE_BYTES: usize = 4000;

pub(crate) struct Line {
    /// Its place in the whole log, from 1.
    pub(crate) number: u64,
    /// What the program printed.
    pub(crate) text: String,
    /// The line as an excerpt quotes it, where that has more than `text`.
    decorated: Option<Box<str>>,
    /// A hash of the name of the service or build stage that printed it.
    source: Option<u64>,
    pub(crate) red: bool,
    /// It held a CI runner's mark, and is now blank.
    pub(crate) is_mark: bool,
}

/// Every line of the stretches gives at least one [`Line`].
pub(crate) fn lines(stretches: Vec<Stretch>) -> Vec<Line> {
    let mut lines = Vec::new();
    for stretch in stretches {
        let text = String::from_utf8_lossy(&stretch.bytes);
        let line_end = if text.contains('\n') { '\n' } else { '\r' };
        for (raw, number) in text.split_terminator(line_end).zip(stretch.lines_before + 1..) {
            clean::rows(raw, |row| lines.push(Line::new(number, row)));
        }
    }
    drop_uniform_prefixes(&mut lines);
    drop_report_times(&mut lines);
    for run in lines.chunk_by_mut(|a, b| a.source.is_some() && b.source.is_some()) {
        untangle(run);
    }
    lines
}

impl Line {
    fn new(number: u64, Row { mut text, red }: Row) -> Self {
        if text.len() > LINE_BYTES {
            text = clean::clip(&text, LINE_BYTES).into_owned();
        }
        let prefix::Prefix { runner, length, source } = prefix::prefix(&text);
        let source = source.map(|name| fingerprint::hash(name.bytes()));
        let spelled_out = clean::without_spelled_colours(&text[length..]);
        let decorated = (length > runner || spelled_out.is_some()).then(|| text[runner..].into());
        text.drain(..length);
        let mut text = spelled_out.unwrap_or(text);
        let is_mark = is_fold_mark(&text);
        if is_mark {
            text.clear();
        }
        Self { number, text, decorated, source, red, is_mark }
    }

    pub(crate) fn quoted(&self) -> &str {
        self.decorated.as_deref().unwrap_or(&self.text)
    }

    /// Whether a program put the time on it, as programs do when they log.
    pub(crate) fn is_log_record(&self) -> bool {
        let start = &self.quoted().as_bytes()[..self.quoted().len().min(40)];
        start.windows(7).any(|time| {
            matches!(
                time,
                [b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9']
            )
        })
    }

    pub(crate) fn indent(&self) -> usize {
        self.text.len() - self.body().len()
    }

    /// The text without its indent.
    pub(crate) fn body(&self) -> &str {
        self.text.trim_ascii_start()
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.text.is_empty()
    }
}

/// Travis and GitLab write these for their own viewers.
fn is_fold_mark(text: &str) -> bool {
    ["travis_time:", "travis_fold:", "section_start:", "section_end:"]
        .iter()
        .any(|mark| text.starts_with(mark))
}

/// A prefix on every line was added when the log was saved, and tells nothing unless it tells
/// several sources apart. A prefix on some lines is part of what a program said.
fn drop_uniform_prefixes(lines: &mut [Line]) {
    let has_prefix =
        |line: &Line| line.quoted().len() > line.text.len() && line.quoted().ends_with(&line.text);
    let plain = lines.iter().filter(|line| !line.is_blank() && !has_prefix(line)).count();
    let mut sources = lines.iter().filter_map(|line| line.source);
    let has_several = sources.next().is_some_and(|first| sources.any(|source| source != first));
    if plain * 200 <= lines.len() {
        for line in lines.iter_mut().filter(|line| has_prefix(line)) {
            line.decorated.take_if(|_| !has_several || line.source.is_none());
        }
    }
}

/// BuildKit's closing report repeats a failed step's last lines, each after its time in seconds.
fn drop_report_times(lines: &mut [Line]) {
    let mut is_in_report = false;
    for line in lines {
        is_in_report = line.text.starts_with(" > [") || is_in_report && line.text != "------";
        if is_in_report && let Some(end) = pattern!(r"^\d+\.\d+( |$)").end(&line.text) {
            line.text.drain(..end);
        }
    }
}

/// Gathers the lines of each source, so that another's output doesn't split a stack trace. The
/// source that spoke last comes last.
fn untangle(run: &mut [Line]) {
    if run.iter().all(|line| line.source == run[0].source) {
        return;
    }
    let numbers: Vec<_> = run.iter().map(|line| line.number).collect();
    let last: HashMap<_, _> = run.iter().enumerate().map(|(at, line)| (line.source, at)).collect();
    run.sort_by_key(|line| last[&line.source]);
    for (line, number) in run.iter_mut().zip(numbers) {
        line.number = number;
    }
}
