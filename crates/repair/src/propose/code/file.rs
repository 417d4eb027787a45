//! One source file: its text, lines and tokens.

use std::cell::OnceCell;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::lexer::{self, Token};
use super::{Change, Kind, Outline};

/// Stands for one byte that is not UTF-8, so that offsets in the text are offsets in the file.
pub(crate) const UNREADABLE: char = '\x1a';

pub(crate) struct SourceFile {
    /// Relative to the project root.
    pub path: PathBuf,
    pub language: Language,
    pub text: String,
    bytes: Vec<u8>,
    line_starts: Vec<usize>,
    tokens: OnceCell<Vec<Token>>,
    outline: OnceCell<Outline>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    Python,
    Rust,
    /// C and C++.
    C,
    /// TypeScript too.
    JavaScript,
    Java,
    Go,
    /// Any other language with C's comments and braces.
    Braces,
    Other,
}

impl Language {
    pub(crate) fn of(path: &Path) -> Self {
        match path.extension().and_then(|extension| extension.to_str()).unwrap_or_default() {
            "py" | "pyw" => Self::Python,
            "rs" => Self::Rust,
            "c" | "h" | "cc" | "cpp" | "cxx" | "c++" | "hh" | "hpp" | "hxx" | "inl" | "tpp" => {
                Self::C
            }
            "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" => Self::JavaScript,
            "java" => Self::Java,
            "go" => Self::Go,
            "cs" | "kt" | "swift" | "php" => Self::Braces,
            _ => Self::Other,
        }
    }
}

impl SourceFile {
    pub(crate) fn new(path: PathBuf, bytes: Vec<u8>) -> Self {
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().map(|_| UNREADABLE));
        }
        let first_line = text.lines().next().unwrap_or_default();
        let language = match first_line.strip_prefix("#!") {
            Some(interpreter) if interpreter.contains("python") => Language::Python,
            Some(interpreter) if interpreter.contains("node") => Language::JavaScript,
            _ => Language::of(&path),
        };
        // The first line starts after a byte-order mark, so that nothing is put before it.
        let start = if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
        let line_starts =
            [start].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let (tokens, outline) = Default::default();
        Self { path, language, text, bytes, line_starts, tokens, outline }
    }

    /// The folder that holds it, from the root.
    pub(crate) fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// A piece of code from elsewhere, read as if it were this file.
    pub(crate) fn alike(&self, text: &str) -> Self {
        Self { language: self.language, ..Self::new(self.path.clone(), text.into()) }
    }

    pub(crate) fn line_count(&self) -> usize {
        self.line_starts.len() - usize::from(self.text.ends_with('\n'))
    }

    /// Where a line starts, or the end of the file for a line past it. Lines count from 1.
    pub(crate) fn line_start(&self, line: usize) -> usize {
        self.line_starts.get(line.saturating_sub(1)).copied().unwrap_or(self.text.len())
    }

    /// The line without its line end.
    pub(crate) fn line(&self, line: usize) -> &str {
        self.text[self.line_start(line)..self.line_start(line.saturating_add(1))]
            .trim_end_matches(['\r', '\n'])
    }

    pub(crate) fn line_span(&self, line: usize) -> Range<usize> {
        self.line_start(line)..self.line_start(line) + self.line(line).len()
    }

    pub(crate) fn line_of(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset).max(1)
    }

    pub(crate) fn indent(&self, line: usize) -> &str {
        let text = self.line(line);
        &text[..text.len() - text.trim_start_matches([' ', '\t']).len()]
    }

    pub(crate) fn tokens(&self) -> &[Token] {
        self.tokens.get_or_init(|| lexer::tokens(&self.text, self.line_starts[0], self.language))
    }

    /// The text of the token with this index, or nothing. An index may have wrapped below zero.
    pub(crate) fn word(&self, index: usize) -> &str {
        self.tokens().get(index).map_or("", |token| &self.text[token.span.clone()])
    }

    pub(crate) fn word_before(&self, index: usize) -> &str {
        self.word(index.wrapping_sub(1))
    }

    pub(crate) fn is_name(&self, index: usize) -> bool {
        self.tokens().get(index).is_some_and(|token| token.kind == Kind::Name)
    }

    /// Whether the token is reached through an object, as in `a.b` or `a->b`.
    pub(crate) fn is_member(&self, index: usize) -> bool {
        let before = self.word_before(index);
        before == "." || (before == "->" && self.language == Language::C)
    }

    pub(crate) fn is_called(&self, index: usize) -> bool {
        self.word(index + 1) == "("
    }

    /// The indexes of the tokens that start in `span`.
    pub(crate) fn tokens_in(&self, span: Range<usize>) -> Range<usize> {
        let before = |offset| self.tokens().partition_point(|token| token.span.start < offset);
        before(span.start)..before(span.end)
    }

    /// The index of the bracket that closes the one at `open`.
    pub(crate) fn closer(&self, open: usize) -> Option<usize> {
        let depth = self.tokens().get(open)?.depth;
        (open + 1..self.tokens().len()).find(|&index| self.tokens()[index].depth <= depth)
    }

    /// The index of the innermost open bracket around a token.
    pub(crate) fn opener(&self, index: usize) -> Option<usize> {
        let depth = self.tokens()[index].depth;
        (0..index).rfind(|&before| self.tokens()[before].depth < depth)
    }

    /// The file's scopes and imports, read as Python.
    pub(crate) fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| Outline::read(self))
    }

    /// Line ends in `new` become those of the line where the span starts, or the line before it.
    pub(crate) fn replace(&self, span: Range<usize>, new: &str) -> Change {
        let line_end = self.text[span.start..]
            .find('\n')
            .map(|at| span.start + at)
            .or_else(|| self.text.rfind('\n'));
        let is_crlf = line_end.is_some_and(|at| self.text[..at].ends_with('\r'));
        let new = if is_crlf { new.replace('\n', "\r\n") } else { new.to_owned() };
        Change { path: self.path.clone(), old: self.bytes[span.clone()].to_vec(), span, new }
    }

    pub(crate) fn replace_token(&self, index: usize, new: &str) -> Change {
        self.replace(self.tokens()[index].span.clone(), new)
    }

    pub(crate) fn remove_line(&self, line: usize) -> Change {
        self.replace(self.line_start(line)..self.line_start(line + 1), "")
    }

    /// Adds a line at the end, also to a file whose last line has no line end.
    pub(crate) fn append_line(&self, line: &str) -> Change {
        let gap = if self.text.is_empty() || self.text.ends_with('\n') { "" } else { "\n" };
        self.insert(self.text.len(), &format!("{gap}{line}\n"))
    }

    pub(crate) fn insert(&self, at: usize, new: &str) -> Change {
        self.replace(at..at, new)
    }
}
