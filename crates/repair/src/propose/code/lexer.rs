//! Splits source into tokens, so that a name in a comment or a string is not taken for code. It
//! never fails, because the code that it reads is broken.

use std::ops::Range;

use super::Language;

#[derive(Clone, Debug)]
pub(crate) struct Token {
    pub kind: Kind,
    pub span: Range<usize>,
    /// How many brackets are open around it. A bracket is outside itself.
    pub depth: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Name,
    Number,
    /// A string, or a piece of an f-string's text.
    Text,
    Sign,
    /// A whole line for the C preprocessor.
    Directive,
}

const SIGNS: &[&str] = &[
    "->", "=>", "::", ":=", "==", "!=", "<=", ">=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=",
    "..",
];

/// F-strings in f-strings are read only this deep, which bounds the recursion.
const MAX_NESTING: usize = 8;

pub(super) fn tokens(text: &str, start: usize, language: Language) -> Vec<Token> {
    let mut lexer = Lexer { text, at: start, language, depth: 0, nesting: 0, tokens: Vec::new() };
    while lexer.at < text.len() {
        lexer.step();
    }
    lexer.tokens
}

struct Lexer<'a> {
    text: &'a str,
    at: usize,
    language: Language,
    depth: usize,
    nesting: usize,
    tokens: Vec<Token>,
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn take(&mut self, kind: Kind, len: usize) {
        self.tokens.push(Token { kind, span: self.at..self.at + len, depth: self.depth });
        self.at += len;
    }

    fn step(&mut self) {
        let rest = self.rest();
        let Some(first) = rest.chars().next() else { return };
        let is_python = self.language == Language::Python;
        let through = |end: &str, from: usize| {
            rest[from..].find(end).map_or(rest.len(), |at| from + at + end.len())
        };
        match first {
            _ if first.is_whitespace() => self.at += first.len_utf8(),
            '#' if is_python => self.at += through("\n", 0),
            '/' if !is_python && rest.starts_with("//") => self.at += through("\n", 0),
            '/' if !is_python && rest.starts_with("/*") => self.at += through("*/", 2),
            '#' if self.language == Language::C => {
                let len = regex!(r"^(?:\\\r?\n|/\*(?s:.*?)\*/|[^\r\n])*")
                    .find(rest)
                    .map_or(1, |line| line.len());
                self.take(Kind::Directive, len);
            }
            '\'' if self.language == Language::Rust => {
                let literal = regex!(r"^'(?:\\.[^'\n]*|[^\\'])'").find(rest);
                let lifetime = 1 + word_len(&rest[1..]);
                self.take(Kind::Text, literal.map_or(lifetime, |literal| literal.len()));
            }
            '"' | '\'' => self.string(0),
            '`' if self.language == Language::JavaScript => self.template(),
            '`' if matches!(self.language, Language::Go | Language::Braces) => {
                self.take(Kind::Text, through("`", 1))
            }
            '/' if self.language == Language::JavaScript && self.expects_value() => {
                let literal = regex!(r"^/(?:\\.|\[(?:\\.|[^\]\n])*\]|[^/\n])+/").find(rest);
                self.take(Kind::Text, literal.map_or(1, |literal| literal.len()));
            }
            '0'..='9' => self.take(Kind::Number, word_len(rest)),
            _ if first.is_alphabetic() || first == '_' => {
                let (word, after) = rest.split_at(word_len(rest));
                let hashes = &after[..after.len() - after.trim_start_matches('#').len()];
                let is_prefix = word.len() <= 2 && word.chars().all(|c| "rbfutRBFUT".contains(c));
                if is_python && is_prefix && after.starts_with(['"', '\'']) {
                    self.string(word.len());
                } else if self.language == Language::Rust
                    && matches!(word, "r" | "br")
                    && after[hashes.len()..].starts_with('"')
                {
                    self.take(
                        Kind::Text,
                        through(&format!("\"{hashes}"), word.len() + hashes.len() + 1),
                    );
                } else {
                    self.take(Kind::Name, word.len());
                }
            }
            '(' | '[' | '{' => {
                self.take(Kind::Sign, 1);
                self.depth += 1;
            }
            ')' | ']' | '}' => {
                self.depth = self.depth.saturating_sub(1);
                self.take(Kind::Sign, 1);
            }
            _ if SIGNS.iter().any(|sign| rest.starts_with(sign)) => self.take(Kind::Sign, 2),
            _ => self.take(Kind::Sign, first.len_utf8()),
        }
    }

    fn string(&mut self, prefix_len: usize) {
        let (prefix, body) = self.rest().split_at(prefix_len);
        let is_triple = self.language != Language::Rust
            && (body.starts_with("\"\"\"") || body.starts_with("'''"));
        let quote = &body[..if is_triple { 3 } else { 1 }];
        let has_fields = prefix.contains(['f', 'F', 't', 'T']) && self.nesting < MAX_NESTING;
        let mut len = prefix_len + quote.len();
        loop {
            let rest = &self.rest().as_bytes()[len..];
            match rest {
                [] => break,
                [b'\n', ..] if !is_triple && self.language != Language::Rust => break,
                _ if rest.starts_with(quote.as_bytes()) => {
                    len += quote.len();
                    break;
                }
                [b'\\', b'\r', b'\n', ..] => len += 3,
                [b'\\', next, ..] if *next != b'{' => len += 2,
                [b'{', b'{', ..] => len += 2,
                [b'{', ..] if has_fields => {
                    self.take(Kind::Text, len + 1);
                    self.field();
                    len = 0;
                }
                _ => len += 1,
            }
        }
        self.take(Kind::Text, len);
    }

    /// Whether a slash here opens a regular expression.
    fn expects_value(&self) -> bool {
        let last = self.tokens.last().map_or("(", |token| &self.text[token.span.clone()]);
        matches!(last, "(" | "," | "=" | ":" | "[" | "!" | "&" | "|" | "?" | "=>" | "return")
    }

    fn template(&mut self) {
        let mut len = 1;
        loop {
            match &self.rest().as_bytes()[len..] {
                [] => return self.take(Kind::Text, len),
                [b'`', ..] => return self.take(Kind::Text, len + 1),
                [b'\\', _, ..] => len += 2,
                [b'$', b'{', ..] if self.nesting < MAX_NESTING => {
                    self.take(Kind::Text, len + 2);
                    self.field();
                    len = 0;
                }
                _ => len += 1,
            }
        }
    }

    /// Reads the expression in a string's field, up to its conversion, format or end.
    fn field(&mut self) {
        self.nesting += 1;
        self.depth += 1;
        let depth = self.depth;
        loop {
            let rest = self.rest();
            let ends = match self.language {
                Language::Python => rest.starts_with(['}', ':', '!']) && !rest.starts_with("!="),
                _ => rest.starts_with('}'),
            };
            if rest.is_empty() || self.depth < depth || (self.depth == depth && ends) {
                break;
            }
            self.step();
        }
        self.depth = depth - 1;
        self.nesting -= 1;
    }
}

fn word_len(text: &str) -> usize {
    text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::{SourceFile, add_import, functions};

    fn names(path: &str, text: &str) -> String {
        let file = SourceFile::new(path.into(), text.into());
        let names = (0..file.tokens().len()).filter(|&at| file.is_name(at));
        names.map(|at| file.word(at)).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn comments_and_strings_hold_no_names() {
        assert_eq!(
            names("a.py", "a = 'x\\'y' # z\nb = '''\nq''' + f'{c!r:>{d}} {{e}} {f[\"k\"]}'"),
            "a b c d f"
        );
        assert_eq!(
            names("a.rs", "fn f<'a>(c: char) { '\"'; r#\"x\"y\"#; /* z */ g }"),
            "fn f c char g"
        );
        assert_eq!(
            names("a.js", "a = `x ${b ? c : `${d}`} y`.split(/['(]z/) / e"),
            "a b c d split e"
        );
        assert_eq!(names("a.c", "#define A \\\n b\nint c = '\\''; // d"), "int c");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 500, ..Default::default() })]

        #[test]
        fn any_text_can_be_read(
            text in r#"(f'|"""|r#|def |class |fn |from |import |use |#if|#include |/\*|\$\{|/|\r\n|\n  |[\\'"`#(){}\[\]:;=,.é\n a]){0,40}"#,
            path in r"a\.(py|rs|c|js|java|go)",
        ) {
            let file = SourceFile::new(path.into(), text.into());
            prop_assert!(file.tokens().is_sorted_by(|a, b| a.span.end <= b.span.start));
            prop_assert!(functions(&file).iter().all(|function| file.text.get(function.span.clone()).is_some()));
            prop_assert!(add_import(&file, "import zz", 2).is_none_or(|change| change.old.is_empty()));
        }
    }
}
