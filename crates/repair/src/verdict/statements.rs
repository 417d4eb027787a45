//! Source as statements, in a form that layout, comments and the style of quotes don't change.

use std::ops::{Range, RangeInclusive};

use crate::propose::code::{Kind, Language, SourceFile};

#[derive(Clone, Debug)]
pub(super) struct Statement {
    /// Its tokens. A string is its contents after one `"`.
    pub words: Vec<String>,
    /// The words run together, with strings emptied, for patterns to match.
    pub code: String,
    pub lines: RangeInclusive<usize>,
    /// The index of the statement that opens its block.
    pub parent: Option<usize>,
    /// The other side of the edit has no such statement.
    pub changed: bool,
    /// The index of the same statement on the other side of this file's edit.
    pub twin: Option<usize>,
}

const CONSTANTS: &[&str] =
    &["true", "false", "True", "False", "None", "null", "nil", "NULL", "nullptr", "undefined"];

pub(super) fn statements(file: &SourceFile) -> Vec<Statement> {
    let mut reader = Reader { file, found: Vec::new() };
    match file.language {
        Language::Other => {}
        Language::Python => reader.read_indented(),
        _ => reader.read_braced(),
    }
    reader.found
}

struct Reader<'a> {
    file: &'a SourceFile,
    found: Vec<Statement>,
}

impl Reader<'_> {
    fn read_indented(&mut self) {
        let (file, mut start) = (self.file, 0);
        let mut blocks: Vec<(usize, usize)> = Vec::new();
        for at in 0..file.tokens().len() {
            // An unclosed bracket must not make one statement of the rest of the file.
            let is_forced = self.ends_line(at)
                && matches!(file.word(at + 1), "def" | "class" | "assert" | "return" | "import");
            let is_outside = file.tokens()[at].depth <= file.tokens()[start].depth
                && !matches!(file.word(at), "(" | "[" | "{" | "\\");
            let opens = is_outside
                && file.word(at) == ":"
                && pattern!(r"^(if|elif|else|for|while|try|except|finally|with|def|class|async)$")
                    .is_in(file.word(start));
            if is_forced || opens || is_outside && (self.ends_line(at) || file.word(at) == ";") {
                let offset = file.tokens()[start].span.start;
                let column = offset.saturating_sub(file.line_start(file.line_of(offset)));
                blocks.retain(|&(outer, _)| outer < column);
                let added = self.add(start..at + 1, blocks.last().map(|&(_, header)| header));
                blocks.extend(added.filter(|_| file.word(at) == ":").map(|index| (column, index)));
                start = at + 1;
            }
        }
    }

    fn read_braced(&mut self) {
        let (file, mut start) = (self.file, 0);
        // For each open bracket, whether it is a block, and the statement that the contents are under.
        let mut open: Vec<(bool, Option<usize>)> = Vec::new();
        for at in 0..file.tokens().len() {
            let (in_block, parent) = open.last().copied().unwrap_or((true, None));
            let ends = match file.word(at) {
                "{" if self.opens_block(start, at, in_block) => {
                    let header = self.add(start..at, parent);
                    open.push((true, header.or(parent)));
                    start = at + 1;
                    continue;
                }
                "(" | "[" | "{" => {
                    open.push((false, parent));
                    continue;
                }
                "}" if in_block => {
                    self.add(start..at, parent);
                    open.pop();
                    start = at + 1;
                    continue;
                }
                ")" | "]" | "}" if !in_block => {
                    open.pop();
                    let is_attribute = file.word(start) == "#" && file.word(at) == "]";
                    open.last().is_none_or(|outer| outer.0) && (is_attribute || self.is_last(at))
                }
                ";" => in_block,
                _ => in_block && (file.tokens()[at].kind == Kind::Directive || self.is_last(at)),
            };
            if ends {
                self.add(start..at + 1, parent);
                start = at + 1;
            }
        }
    }

    fn opens_block(&self, start: usize, brace: usize, in_block: bool) -> bool {
        let before = self.file.word_before(brace);
        let starts_value = matches!(before, "=" | "return" | "::" | "import" | "const" | "let");
        matches!(before, "=>" | ")" | "|" | "->")
            || in_block && !starts_value && self.file.word(start) != "import"
    }

    /// Whether a statement ends here, though with no semicolon.
    fn is_last(&self, at: usize) -> bool {
        let (word, next) = (self.file.word(at), self.file.word(at + 1));
        let is_operator = word.chars().all(|sign| ".=?|&*/<>+-!".contains(sign)) || word == "::";
        let is_step = word == self.file.word_before(at) && matches!(word, "+" | "-");
        let continues = is_operator && !is_step
            || matches!(next, "." | "?" | "|" | "{" | "==" | "!=" | "+" | ",");
        self.ends_line(at) && !continues
    }

    fn ends_line(&self, at: usize) -> bool {
        let tokens = self.file.tokens();
        let gap = |next: usize| &self.file.text[tokens[at].span.end..next];
        tokens.get(at + 1).is_none_or(|next| gap(next.span.start).contains('\n'))
    }

    fn add(&mut self, tokens: Range<usize>, parent: Option<usize>) -> Option<usize> {
        let file = self.file;
        let layout: Vec<usize> =
            tokens.clone().filter_map(|at| self.wrapper(at, &tokens)).flatten().collect();
        let is_layout = |&at: &usize| match file.word(at) {
            ";" | "\\" => true,
            "," => at + 1 == tokens.end || matches!(file.word(at + 1), ")" | "]" | "}"),
            _ => layout.contains(&at),
        };
        let words: Vec<_> =
            tokens.clone().filter(|at| !is_layout(at)).flat_map(|at| self.spell(at)).collect();
        let is_docstring =
            file.language == Language::Python && words.iter().all(|word| is_text(word));
        if is_docstring || words.iter().all(|word| word == ")") {
            return None;
        }
        let first = file.line_of(file.tokens()[tokens.start].span.start);
        let last = file.line_of(file.tokens()[tokens.end - 1].span.end.saturating_sub(1));
        let code = run_together(&words);
        self.found.push(Statement {
            words,
            code,
            lines: first..=last,
            parent,
            changed: true,
            twin: None,
        });
        Some(self.found.len() - 1)
    }

    /// A pair of brackets that formatters add and remove.
    fn wrapper(&self, open: usize, statement: &Range<usize>) -> Option<[usize; 2]> {
        let file = self.file;
        let close = (file.word(open) == "(").then(|| file.closer(open))??;
        let depth = file.tokens()[open].depth + 1;
        let is_list =
            (open..close).any(|at| file.word(at) == "," && file.tokens()[at].depth == depth);
        let wraps_all =
            matches!(file.word_before(open), "assert" | "return" | "=" | "==" | "," | "if")
                && (close + 1 == statement.end || matches!(file.word(close + 1), "," | ":" | ";"));
        (!is_list && close > open + 1 && (wraps_all || file.word(close + 1) == "=>"))
            .then_some([open, close])
    }

    fn spell(&self, at: usize) -> Vec<String> {
        let word = self.file.word(at);
        match self.file.tokens()[at].kind {
            Kind::Text => {
                let contents = word.find(['"', '\'', '`']).map_or(word, |quote| &word[quote..]);
                let contents = contents.trim_end_matches('#').trim_matches(['"', '\'', '`']);
                vec![format!(
                    "\"{}",
                    contents.replace("\\'", "'").replace("\\\"", "\"").replace('\r', "")
                )]
            }
            Kind::Number => vec![word.replace('_', "").to_lowercase()],
            Kind::Directive => pattern!(r"\w+|[^\s\\]").all(word).map(String::from).collect(),
            _ => vec![word.into()],
        }
    }
}

fn run_together(words: &[String]) -> String {
    let mut code = String::new();
    for word in words {
        if code.ends_with(is_wordy) && word.starts_with(is_wordy) {
            code.push(' ');
        }
        code.push_str(if is_text(word) { "\"\"" } else { word });
    }
    code
}

fn is_wordy(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

pub(super) fn is_text(word: &str) -> bool {
    word.starts_with('"')
}

pub(super) fn is_literal(word: &str) -> bool {
    is_text(word)
        || word.starts_with(|first: char| first.is_ascii_digit())
        || CONSTANTS.contains(&word)
}

impl Statement {
    pub(super) fn literals(&self) -> impl Iterator<Item = &str> {
        self.words.iter().map(String::as_str).filter(|word| is_literal(word))
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.words
            .iter()
            .map(String::as_str)
            .filter(|word| word.starts_with(is_wordy) && !is_literal(word))
    }

    pub(super) fn has(&self, word: &str) -> bool {
        self.words.iter().any(|own| own == word)
    }

    pub(super) fn is_import(&self) -> bool {
        pattern!(
            r"^(import|from|(pub )?(use|mod)|using|package|extern crate)\b",
            r"^#include|^(const|let|var)\b.*=require\(",
        )
        .is_in(&self.code)
    }

    pub(super) fn is_assertion(&self) -> bool {
        let asserts = pattern!(
            r"(?i)(^|[^\w.]|self\.|\bt\.)(\w*_)?(assert\w*|expect(_\w+)?|verify_\w+)(!?\(|\.\w)",
            r"^assert\b|\b(CHECK|REQUIRE|TEST_)\w*\(|^(check|test)\w*\(.*\)$|\brequire\.\w+\(",
            r"\.assert\w*\(|\.should\b|pytest\.(raises|fail)\(|\b(self\.)?fail\(",
            r"\b[tb]\.(Error|Fatal|Fail)\w*\(|^raise AssertionError",
        );
        asserts.is_in(&self.code) && !self.is_import() && !self.is_test_heading()
    }

    /// Whether it makes a test of what follows it.
    pub(super) fn is_test_heading(&self) -> bool {
        pattern!(
            r"^(async )?def test|^func (Test|Example)|^#\[(\w+::)?(rs)?test\b|^@(Parameterized)?Test\b",
            r#"^(await t\.)?(it|test)(\.\w+)?\(""|^TEST(_F|_P|_CASE)?\("#,
        )
        .is_in(&self.code)
    }

    /// Whether it ends the program, or the function, with a failure.
    pub(super) fn is_failure(&self) -> bool {
        pattern!(
            r"^(raise|throw)\b|\b(panic!?|abort|log\.Fatal\w*)\(|\b[eE]xit(\([^0)]|Code=[^0])",
            r"^return ?(-?[1-9]\d*|EXIT_FAILURE)$|^return.*\b[eE]rr(or)?\b|\b(reject|fail)\(",
        )
        .is_in(&self.code)
    }

    /// The name of the function that it opens.
    pub(super) fn function(&self) -> Option<&str> {
        let is_control = pattern!(
            r"^(if|elif|else|for|while|switch|match|catch|except|with|try|class|return)\b"
        );
        let name =
            match self.words.iter().position(|word| matches!(&**word, "def" | "fn" | "function")) {
                Some(keyword) => self.words.get(keyword + 1)?,
                None if self.code.ends_with("=>")
                    && self.words.get(2).is_some_and(|word| word == "=") =>
                {
                    &self.words[1]
                }
                None if is_control.is_in(&self.code) => return None,
                None => self
                    .words
                    .windows(2)
                    .find(|pair| pair[1] == "(" && pair[0] != "func")
                    .map(|pair| &pair[0])?,
            };
        name.starts_with(is_wordy).then_some(name.as_str())
    }

    /// The plain name that it gives a value.
    pub(super) fn assigned(&self) -> Option<&str> {
        let sign = self.words.iter().position(|word| matches!(&**word, "=" | ":="))?;
        let target = &self.words[..sign];
        target
            .iter()
            .all(|word| word.starts_with(is_wordy) || word == "*")
            .then(|| target.last())?
            .map(String::as_str)
    }
}
