//! Reads a model's reply. It is data: only edits come out of it, and only whole ones.

use std::path::PathBuf;

use ados_model::Reply;
use ados_redact::{MASK, Redactor};
use ados_workspace::Edit;

use super::evidence::{Passage, is_private};
use super::rewrite;
use crate::propose::code::Files;

const MAX_SUMMARY_CHARS: usize = 160;

pub(super) enum Answer {
    Edits { summary: String, edits: Vec<Edit> },
    GiveUp(String),
}

/// Why a reply can't be used. Both the user and the model are told.
#[derive(Debug, thiserror::Error)]
pub(super) enum Flaw {
    #[error("it was cut off")]
    CutOff,
    #[error("it has neither a whole function of the project nor a SEARCH/REPLACE block")]
    NoEdit,
    #[error("it changes nothing")]
    NoChange,
    #[error("it has a placeholder where code should be")]
    Placeholder,
    #[error(
        "it rewrites text that is redacted or shortened; a SEARCH/REPLACE block can leave those lines out"
    )]
    Hidden,
    #[error("it edits a file that holds secrets")]
    Private,
    #[error("a SEARCH/REPLACE block names no file")]
    NoPath,
    #[error("several functions are called `{0}`; a SEARCH/REPLACE block can say which")]
    Ambiguous(String),
    #[error("it has two versions of `{0}`")]
    TwoVersions(String),
}

/// A fenced piece of code, and the line before it, which may name its file.
pub(super) struct Code<'a> {
    pub heading: &'a str,
    pub text: String,
}

struct Replacement<'a> {
    heading: &'a str,
    old: String,
    new: String,
}

#[derive(Default)]
struct Parts<'a> {
    prose: Vec<&'a str>,
    code: Vec<Code<'a>>,
    replacements: Vec<Replacement<'a>>,
}

pub(super) fn read(
    reply: &Reply,
    files: &Files,
    passages: &[Passage],
    redactor: &Redactor,
) -> Result<Answer, Flaw> {
    if reply.cut_off {
        return Err(Flaw::CutOff);
    }
    let mut parts = split(&reply.text)?;
    let tidy = |text: &str| one_line(&redactor.redact(text));
    let gives_up = regex!(r"(?m)^\W*GIVE UP\b[\s:*`]*((?s).*)")
        .captures(&parts.prose.join("\n"))
        .map(|groups| tidy(&groups[1]));
    if let Some(reason) = gives_up {
        return Ok(Answer::GiveUp(if reason.is_empty() {
            "no reason given".to_owned()
        } else {
            reason
        }));
    }
    let edits = if parts.replacements.is_empty() {
        if parts.code.is_empty() {
            // A small model may answer with bare code.
            parts.code.push(Code { heading: "", text: reply.text.clone() });
            parts.prose.clear();
        }
        rewrite::edits(&parts.code, files, passages, redactor)?
    } else {
        let changed =
            parts.replacements.iter().filter(|replacement| replacement.old != replacement.new);
        changed.map(|replacement| replacement.edit(files, passages)).collect::<Result<_, _>>()?
    };
    // The attempt's diff would carry the lines around the edit into the next prompt.
    if edits.iter().any(|edit| is_private(edit.path())) {
        return Err(Flaw::Private);
    }
    let first = edits.first().ok_or(Flaw::NoChange)?;
    let sentence = parts.prose.iter().find(|line| line.split_whitespace().count() > 2);
    let summary =
        tidy(&sentence.map_or_else(
            || format!("edit {}", files.shown(first.path())),
            |line| (*line).to_owned(),
        ));
    Ok(Answer::Edits { summary, edits })
}

/// Refuses new text that stands for something else, unless the old text had it too.
pub(super) fn check_is_literal(old: &str, new: &str) -> Result<(), Flaw> {
    let placeholder = regex!(concat!(
        r"(?i)^\s*(\.\.\.|…)\s*$",
        r"|(#|//|/\*|<!--)\s*(\.\.\.|…)",
        r"|(#|//|/\*|<!--|\.\.\.).*\b(",
        r"(existing|remaining|previous|original|other) (code|implementation|logic|methods|functions|lines|imports)",
        r"|rest of (the |your )?(code|file|function|method|class|implementation)",
        r"|(remains?|stays?) (the same|unchanged)|same as before|code unchanged|for brevity|(code|implementation) (goes )?here)",
    ));
    let mut added = new.lines().filter(|line| !old.lines().any(|kept| kept.trim() == line.trim()));
    match added
        .find(|line| line.contains(MASK) || line.contains("[…]") || placeholder.is_match(line))
    {
        Some(line) if line.contains(MASK) || line.contains("[…]") => Err(Flaw::Hidden),
        Some(_) => Err(Flaw::Placeholder),
        None => Ok(()),
    }
}

impl Replacement<'_> {
    fn edit(&self, files: &Files, passages: &[Passage]) -> Result<Edit, Flaw> {
        check_is_literal(&self.old, &self.new)?;
        // Text with a mask could never match, and the user should hear why.
        if self.old.contains(MASK)
            && !passages.iter().any(|passage| passage.file.text.contains(&self.old))
        {
            return Err(Flaw::Hidden);
        }
        let path = self.path(files, passages).ok_or(Flaw::NoPath)?;
        Ok(if self.old.trim().is_empty() {
            Edit::Create { path, content: self.new.clone().into_bytes() }
        } else {
            Edit::ReplaceText { path, old: self.old.clone(), new: self.new.clone() }
        })
    }

    /// Whether the path stays in the project is for the workspace to judge, as with every edit.
    fn path(&self, files: &Files, passages: &[Passage]) -> Option<PathBuf> {
        let named =
            regex!(r"(?i)^[#*`\s]*(?:(?:file|path): *)?[*`]*(.*?)(?: \(lines [\d-]+\))?[*`:\s]*$")
                .captures(self.heading)?;
        let named = &named[1];
        let path = files.cwd.join(named);
        if let Some(file) = files.get(&path) {
            return Some(file.path.clone());
        }
        if !named.is_empty() && !named.contains(' ') && named != "path/to/file" {
            return Some(path);
        }
        let old = self.old.trim();
        let mut holders = passages
            .iter()
            .map(|passage| &passage.file)
            .filter(|file| !old.is_empty() && file.text.contains(old));
        let first = holders.next()?;
        holders.all(|other| other.path == first.path).then(|| first.path.clone())
    }
}

fn split(text: &str) -> Result<Parts<'_>, Flaw> {
    let mut parts = Parts::default();
    let mut heading = "";
    let mut fence: Option<(&str, Code<'_>)> = None;
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        let trimmed = line.trim();
        if regex!(r"^<{5,} ?SEARCH$").is_match(trimmed) {
            let old = take_until(&mut lines, |line| regex!(r"^={5,9}\s*$").is_match(line))?;
            let new = take_until(&mut lines, |line| regex!(r"^>{5,} ?REPLACE\s*$").is_match(line))?;
            parts.replacements.push(Replacement { heading, old, new });
            continue;
        }
        let ticks = &trimmed[..trimmed.len() - trimmed.trim_start_matches('`').len()];
        match &mut fence {
            Some((open, _)) if ticks == trimmed && ticks.len() >= open.len() => {
                parts.code.extend(fence.take().map(|(_, code)| code))
            }
            None if ticks.len() >= 3 => {
                fence = Some((ticks, Code { heading, text: String::new() }))
            }
            Some((_, code)) => code.text.extend([line, "\n"]),
            None => parts.prose.push(line),
        }
        if !trimmed.is_empty() && ticks.len() < 3 {
            heading = trimmed;
        }
    }
    if fence.is_some() { Err(Flaw::CutOff) } else { Ok(parts) }
}

fn take_until<'a>(
    lines: &mut impl Iterator<Item = &'a str>,
    is_end: impl Fn(&str) -> bool,
) -> Result<String, Flaw> {
    let mut text = String::new();
    for line in lines {
        if is_end(line) {
            return Ok(text);
        }
        text.extend([line, "\n"]);
    }
    Err(Flaw::CutOff)
}

/// The first sentence, short, and with nothing in it that a terminal would act on.
fn one_line(text: &str) -> String {
    let words: Vec<&str> = text
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty())
        .collect();
    let line = words.join(" ");
    let sentence = line.split(". ").next().unwrap_or_default().trim_end_matches(['.', ':']);
    match sentence.char_indices().nth(MAX_SUMMARY_CHARS) {
        Some((end, _)) => format!("{}…", &sentence[..end]),
        None => sentence.to_owned(),
    }
}
