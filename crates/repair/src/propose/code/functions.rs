//! Finds the functions and methods of a file.

use std::ops::Range;

use super::{Kind, Language, ScopeKind, SourceFile};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Function {
    pub name: String,
    /// From the start of the line with the name to the end of the body, in bytes. Decorators and
    /// comments above it are not part of it.
    pub span: Range<usize>,
}

/// Words that are followed by brackets and a block, yet name no function.
const CONTROL: &[&str] = &[
    "catch",
    "for",
    "foreach",
    "func",
    "function",
    "if",
    "switch",
    "synchronized",
    "try",
    "using",
    "while",
    "async",
    "return",
];

/// In order, without those that are inside another.
pub(crate) fn functions(file: &SourceFile) -> Vec<Function> {
    let function = |name: &str, tokens: Range<usize>| {
        let start = file.line_start(file.line_of(file.tokens()[tokens.start].span.start));
        Function { name: name.to_owned(), span: start..file.tokens()[tokens.end - 1].span.end }
    };
    let mut found: Vec<Function> = match file.language {
        Language::Other => Vec::new(),
        Language::Python => {
            let scopes =
                file.outline().scopes.iter().filter(|scope| scope.kind == ScopeKind::Function);
            scopes.map(|scope| function(&scope.name, scope.tokens.clone())).collect()
        }
        _ => {
            let with_body = |at| {
                Some(function(file.word(at), start(file, at)..file.closer(body(file, at)?)? + 1))
            };
            (0..file.tokens().len()).filter_map(with_body).collect()
        }
    };
    let mut end = 0;
    found.retain(|function| {
        let is_outer = function.span.start >= end;
        end = end.max(function.span.end);
        is_outer
    });
    found
}

/// In C the return type may be on a line of its own.
fn start(file: &SourceFile, name: usize) -> usize {
    let is_type =
        |&at: &usize| file.language == Language::C && (file.is_name(at) || file.word(at) == "*");
    (0..name).rev().take_while(is_type).last().unwrap_or(name)
}

/// The brace that opens the body, if the token names a function that is being defined.
fn body(file: &SourceFile, name: usize) -> Option<usize> {
    if !file.is_name(name) || CONTROL.contains(&file.word(name)) || file.is_member(name) {
        return None;
    }
    let depth = file.tokens()[name].depth;
    let level = |from: usize| {
        (from..file.tokens().len()).filter(move |&at| file.tokens()[at].depth <= depth)
    };
    if file.language == Language::Rust {
        let is_function = file.word_before(name) == "fn";
        let end = level(name)
            .take_while(|_| is_function)
            .find(|&at| matches!(file.word(at), "{" | ";"))?;
        return (file.word(end) == "{").then_some(end);
    }
    // `name(…) {`, or JavaScript's `name = (…) => {`
    let is_arrow = file.word(name + 1) == "=";
    let open =
        name + 1 + usize::from(is_arrow) + usize::from(is_arrow && file.word(name + 2) == "async");
    if file.word(open) != "(" || file.word_before(name) == "new" {
        return None;
    }
    let close = file.closer(open)?;
    let line = |at: usize| file.line_of(file.tokens()[at].span.start);
    let in_signature = |at: usize| {
        let is_word = file.tokens()[at].kind == Kind::Name && !CONTROL.contains(&file.word(at));
        let is_sign = matches!(
            file.word(at),
            ":" | "::"
                | "->"
                | "=>"
                | ","
                | "<"
                | ">"
                | "*"
                | "&"
                | "["
                | "]"
                | "("
                | ")"
                | "|"
                | "."
        );
        (is_word || is_sign) && (line(at) == line(close) || file.language == Language::C)
    };
    level(close + 1).find(|&at| !in_signature(at)).filter(|&at| file.word(at) == "{")
}
