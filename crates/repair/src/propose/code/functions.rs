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
                let last = assigned_end(file, at).or_else(|| file.closer(body(file, at)?))?;
                Some(function(file.word(at), start(file, at)..last + 1))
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

/// The last token of a function that is given to the name, as in JavaScript's
/// `exports.name = function (…) {…}`, `name: async (…) => {…}` and `name = x => x + 1`.
fn assigned_end(file: &SourceFile, name: usize) -> Option<usize> {
    let is_assigned = file.is_name(name) && matches!(file.word(name + 1), "=" | ":");
    if file.language != Language::JavaScript || !is_assigned {
        return None;
    }
    let depth = file.tokens()[name].depth;
    let line = |at: usize| file.line_of(file.tokens()[at].span.start);
    let level = |from: usize| {
        let rest = (from..file.tokens().len()).take_while(|&at| file.tokens()[at].depth >= depth);
        rest.filter(|&at| file.tokens()[at].depth == depth)
    };
    let first = name + 2 + usize::from(file.word(name + 2) == "async");
    if file.word(first) == "function" {
        return file.closer(level(first).find(|&at| file.word(at) == "{")?);
    }
    let open = after_type_parameters(file, first);
    let parameters_end = if file.word(open) == "(" { file.closer(open)? } else { open };
    let is_typed = file.word(parameters_end + 1) == ":";
    let arrow = level(parameters_end + 1)
        .take_while(|&at| {
            at == parameters_end + 1 || (is_typed && line(at) == line(parameters_end))
        })
        .find(|&at| file.word(at) == "=>")?;
    if file.word(arrow + 1) == "{" {
        return file.closer(arrow + 1);
    }
    // An expression goes on over lines that are indented, or that close its brackets.
    let goes_on = |at: usize| {
        let is_inside = file.indent(line(at)).len() > file.indent(line(name)).len();
        line(at) == line(at - 1) || is_inside || matches!(file.word(at), ")" | "]" | "}")
    };
    // After a colon, the same shape is a TypeScript type.
    level(arrow + 1)
        .take_while(|&at| !matches!(file.word(at), ";" | ",") && goes_on(at))
        .last()
        .filter(|_| file.word(name + 1) == "=")
}

/// Past TypeScript's `<T>` or Go's `[T any]`, if that is at `at`.
fn after_type_parameters(file: &SourceFile, at: usize) -> usize {
    const MAX_TOKENS: usize = 30;
    let close = match file.word(at) {
        "[" if file.word_before(at - 1) == "func" => file.closer(at),
        "<" if matches!(file.language, Language::JavaScript | Language::Braces) => (at..at
            + MAX_TOKENS)
            .take_while(|&next| !matches!(file.word(next), "(" | ")" | ";"))
            .find(|&next| file.word(next) == ">" && file.word(next + 1) == "("),
        _ => None,
    };
    close.map_or(at, |close| close + 1)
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
    let open = after_type_parameters(file, name + 1);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_of_writing_a_function_is_found_whole() {
        for (path, function) in [
            ("a.js", "exports.f = function (a) {\n  return a;\n}"),
            ("a.js", "exports.f = async (a) => {\n  return a;\n}"),
            ("a.js", "const f = a =>\n  a.map((b) => b)\n    .join()"),
            ("a.js", "const f = (a) => ({\n  a,\n})"),
            ("a.js", "f: function named(a) { return a; }"),
            ("a.ts", "export function f<T>(a: T[]): T | undefined {\n  return a[0];\n}"),
            ("a.ts", "export const f = <T>(a: T): Array<T> => {\n  return [a];\n}"),
            ("a.go", "func (s *S) f(a int) (int, error) {\n\treturn a, nil\n}"),
            ("a.go", "func f[T any](a T) T {\n\treturn a\n}"),
            ("A.java", "static <T> List<T> f(T a) throws E {\n  return of(a);\n}"),
        ] {
            let text = format!("let n = (1 + 2);\n{function}\nuse(n < 2, g(n));\n");
            let file = SourceFile::new(path.into(), text.clone().into());
            let found = functions(&file);
            let found: Vec<_> = found.iter().map(|f| (&*f.name, &text[f.span.clone()])).collect();
            assert_eq!(found, [("f", function)]);
        }
    }
}
