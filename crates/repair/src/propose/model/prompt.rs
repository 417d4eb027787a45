//! Words the question. All that it holds is redacted here, before it is cut to size, because a
//! secret that is cut in two is no longer recognised.

use ados_model::Message;
use ados_redact::Redactor;
use regex::Captures;

use super::evidence::Passage;
use crate::propose::Failure;
use crate::propose::code::{Files, UNREADABLE};

const SYSTEM: &str = include_str!("system.txt");
const FAILURE: &str = include_str!("failure.txt");

const MAX_OTHER_ERRORS: usize = 5;
const MAX_ATTEMPTS: usize = 3;
const MAX_LINE_BYTES: usize = 400;

pub(super) struct Question<'a> {
    pub failure: &'a Failure<'a>,
    pub files: &'a Files,
    pub passages: &'a [Passage],
    pub complaint: Option<&'a str>,
    pub redactor: &'a Redactor,
    /// In bytes. Source gets half, errors a quarter, and the rest share a quarter.
    pub budget: usize,
}

impl Question<'_> {
    pub(super) fn messages(&self) -> [Message; 2] {
        let note = |label: &str, text: Option<&str>| {
            text.map(|text| format!("{label} {}\n\n", self.fit(text, self.budget / 16)))
                .unwrap_or_default()
        };
        // One pass, so that braces in the evidence are not taken for fields.
        let user =
            regex!(r"\{(\w+)\}\n").replace_all(FAILURE, |field: &Captures<'_>| match &field[1] {
                "command" => self.fit(self.failure.command, self.budget / 32) + "\n",
                "errors" => self.errors(),
                "sources" => self.sources(),
                "attempts" => self.attempts(),
                "hint" => note("The user says:", self.failure.hint),
                "complaint" => note("Your last reply could not be used:", self.complaint),
                _ => field[0].to_owned(),
            });
        [Message::System(SYSTEM.to_owned()), Message::User(user.into_owned())]
    }

    fn errors(&self) -> String {
        let diagnosis = self.failure.diagnosis;
        // Where no tool's error was recognised, the lines around it may say more.
        let root = diagnosis
            .errors
            .first()
            .filter(|root| root.tool.is_some() && root.detail.contains('\n'));
        let output = root.map_or(&diagnosis.excerpt, |root| &root.detail);
        let mut text = fenced(&self.fit(output, self.budget / 5));
        let others: Vec<&str> = diagnosis
            .errors
            .iter()
            .skip(1)
            .take(MAX_OTHER_ERRORS)
            .map(|error| error.message.as_str())
            .collect();
        if !others.is_empty() {
            text += &format!(
                "Other errors:\n{}",
                fenced(&self.fit(&others.join("\n"), self.budget / 20))
            );
        }
        text
    }

    fn sources(&self) -> String {
        let mut room = self.budget / 2;
        let mut text = String::new();
        for Passage { file, lines, focus } in self.passages {
            // The whole file, since a passage may begin in the middle of a private key.
            let redacted = self
                .redactor
                .redact(&file.text[file.line_start(1)..])
                .replace(UNREADABLE, "\u{fffd}");
            let all: Vec<&str> = redacted.lines().collect();
            let show = |lines: &std::ops::Range<usize>| {
                let shown: Vec<String> = all
                    .iter()
                    .take(lines.end - 1)
                    .skip(lines.start - 1)
                    .map(|line| shorten(line, MAX_LINE_BYTES, " […] "))
                    .collect();
                shown.join("\n")
            };
            let mut lines = lines.clone();
            // Only the first passage is worth having in part.
            while text.is_empty() && lines.len() > 1 && show(&lines).len() > room {
                if focus - lines.start >= lines.end - focus {
                    lines.start += 1
                } else {
                    lines.end -= 1
                }
            }
            let code = show(&lines);
            let Some(left) = room.checked_sub(code.len()) else { continue };
            room = left;
            let part = if lines.len() < file.line_count() {
                format!(" (lines {}-{})", lines.start, lines.end - 1)
            } else {
                String::new()
            };
            text += &format!(
                "{}{part}\n{}",
                self.redactor.redact(&self.files.shown(&file.path)),
                fenced(&code)
            );
        }
        text
    }

    fn attempts(&self) -> String {
        let latest = self.failure.tried.iter().rev().take(MAX_ATTEMPTS).rev();
        let describe = |tried: &crate::propose::Tried| {
            let (result, patch) = (
                self.fit(&tried.result, self.budget / 96),
                self.fit(&tried.patch, self.budget / 24),
            );
            format!(
                "This was tried and undone ({result}). Do not repeat it.\n{}",
                fenced(
                    if patch.is_empty() { self.fit(&tried.summary, 200) } else { patch }.as_str()
                )
            )
        };
        latest.map(describe).collect()
    }

    fn fit(&self, text: &str, bytes: usize) -> String {
        shorten(self.redactor.redact(text).trim_end(), bytes, "\n[… cut …]\n")
    }
}

/// Keeps both ends: a compiler says most at the start, and a traceback at the end.
fn shorten(text: &str, bytes: usize, mark: &str) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let (head, tail) =
        (text.floor_char_boundary(bytes / 2), text.ceil_char_boundary(text.len() - bytes / 2));
    [&text[..head], mark, &text[tail..]].concat()
}

/// The fence is longer than any in the text, so that the text can't end it.
fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{text}\n{fence}\n\n")
}
