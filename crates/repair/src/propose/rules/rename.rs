//! Misspelt names in C, C++ and Rust. A compiler names one candidate even when another is as near,
//! and sometimes none, so the project's own names are consulted too.

use std::ops::Range;

use super::spelling::{self, Meant};
use super::{Advice, definition};
use crate::propose::code::{Change, Files, SourceFile};

const KEYWORDS: &[&str] = &[
    "as", "auto", "break", "case", "const", "continue", "do", "else", "enum", "fn", "for", "goto",
    "if", "impl", "in", "let", "loop", "match", "mod", "move", "mut", "new", "pub", "ref",
    "return", "self", "sizeof", "static", "struct", "switch", "throw", "type", "use", "void",
    "while",
];

/// The name that was meant at a token, given what the compiler suggests.
pub(super) fn meant(
    files: &Files,
    file: &SourceFile,
    at: usize,
    suggested: Option<&str>,
) -> Option<Meant> {
    let wrong = file.word(at);
    let is_member = file.is_member(at);
    let is_path = file.word_before(at) == "::";
    if !is_member
        && !is_path
        && item(file, at).any(|other| file.word(other) == wrong && declares(file, other))
    {
        // It is out of scope, or its declaration failed.
        return None;
    }
    // A field is no rival to a variable, nor a function to either.
    let alike = |other: &SourceFile, tokens: Range<usize>| -> Vec<String> {
        let fits = |&index: &usize| {
            let word = other.word(index);
            other.is_name(index)
                && word != wrong
                && !KEYWORDS.contains(&word)
                && other.is_called(index) == file.is_called(at)
                && (other.word(index + 1) == "!") == (file.word(at + 1) == "!")
                && (is_member || !other.is_member(index))
        };
        tokens.filter(fits).map(|index| other.word(index).to_owned()).collect()
    };

    let Some(suggested) = suggested else {
        // Without the compiler's word, a variable must be one of this function's, or a macro.
        if !is_member && !is_path && !file.is_called(at) {
            let sources = files.search(file, "define");
            let macros = sources
                .iter()
                .flat_map(|other| regex!(r"(?m)^#\s*define\s+(\w+)").captures_iter(&other.text));
            let macros = macros.map(|groups| groups[1].to_owned());
            return spelling::closest(wrong, macros.chain(alike(file, item(file, at))));
        }
        let names = files
            .search(file, "")
            .into_iter()
            .flat_map(|other| alike(&other, 0..other.tokens().len()));
        return spelling::closest(wrong, names);
    };
    // Rivals are the names that are declared beside the suggestion.
    let is_local = !is_member
        && !is_path
        && item(file, at).any(|other| file.word(other) == suggested && declares(file, other));
    let mut rivals = if is_member || is_path { Vec::new() } else { alike(file, item(file, at)) };
    for other in files.search(file, suggested).iter().filter(|_| !is_local) {
        let tokens = other.tokens();
        let is_declared = |&index: &usize| {
            other.word(index) == suggested
                && !other.is_member(index)
                && tokens[index].depth <= usize::from(is_member || is_path)
        };
        for declared in (0..tokens.len()).filter(is_declared).take(20) {
            let depth = tokens[declared].depth;
            let block = if depth == 0 { 0..tokens.len() } else { item(other, declared) };
            rivals.extend(
                block
                    .filter(|&index| tokens[index].depth == depth)
                    .flat_map(|index| alike(other, index..index + 1)),
            );
        }
    }
    spelling::confirm(wrong, suggested, rivals)
}

/// Respells the use at a token with `changes`, or the definition when that is where the slip is.
pub(super) fn advice(
    files: &Files,
    file: &SourceFile,
    at: usize,
    meant: Meant,
    changes: impl FnOnce(&str) -> Vec<Change>,
) -> Advice {
    if let Meant::Clearly(defined) = &meant {
        // A variable that exists, and that the project mentions once, is declared there.
        let is_variable =
            |at| !file.is_member(at) && !file.is_called(at) && file.word_before(at) != "::";
        let is_local = is_variable(at)
            && defined.starts_with(char::is_lowercase)
            && item(file, at).any(|other| file.word(other) == defined && is_variable(other));
        let defines = |other: &SourceFile, at| {
            is_local
                || declares(other, at)
                || other.word_before(at) == "fn"
                || other.word(at + 1) == ":"
        };
        if let Some(fix) = definition::respell(files, (file, at), defined, is_local, defines) {
            return fix.into();
        }
    }
    meant.advice(file.word(at), changes)
}

/// The tokens of the top-level function, type or block around a token.
pub(super) fn item(file: &SourceFile, at: usize) -> Range<usize> {
    let tokens = file.tokens();
    let ends_item =
        |&index: &usize| tokens[index].depth == 0 && matches!(file.word(index), "}" | ";");
    (0..at).rfind(ends_item).map_or(0, |end| end + 1)
        ..(at..tokens.len()).find(ends_item).unwrap_or(tokens.len())
}

pub(super) fn declares(file: &SourceFile, at: usize) -> bool {
    let before = file.word_before(at);
    let follows_type = file.is_name(at.wrapping_sub(1)) && !KEYWORDS.contains(&before);
    follows_type
        || matches!(before, "let" | "for" | "auto")
        || (before == "mut" && file.word_before(at - 1) == "let")
}

/// The token on a line that is `name`.
pub(super) fn on_line(file: &SourceFile, line: usize, name: &str) -> Option<usize> {
    let tokens = || file.tokens_in(file.line_span(line)).filter(|&at| file.word(at) == name);
    // In `widht: p.widht` or `p->lenght = lenght`, the member is the one to suspect.
    tokens().find(|&at| file.is_member(at)).or_else(|| tokens().next())
}
