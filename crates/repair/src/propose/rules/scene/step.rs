//! Command lines as the project's files spell them, with each word's place kept for editing.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::propose::code::{Change, SourceFile};

/// Variables that name each other are followed this far, which also ends a cycle.
const MAX_EXPANSIONS: usize = 5;
const MAX_WORDS: usize = 2000;

/// Words that stand before a program without being it.
const PREAMBLE: &[&str] = &[
    "!", "{", "command", "do", "elif", "else", "env", "exec", "if", "nice", "then", "time",
    "until", "while",
];

pub(crate) struct Recipe {
    pub kind: RecipeKind,
    /// `None` for the command itself.
    pub file: Option<Rc<SourceFile>>,
    /// Where it starts to run, from the root.
    pub folder: PathBuf,
    pub variables: Vec<Variable>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RecipeKind {
    Command,
    Shell,
    Make,
    /// A Dockerfile's `RUN`.
    Image,
    /// The `scripts` of a `package.json`.
    Package,
}

/// One assignment.
#[derive(Clone)]
pub(crate) struct Variable {
    pub name: String,
    pub words: Vec<Word>,
    /// The empty word at which the value can be made longer.
    pub end: Option<Word>,
}

/// One simple command.
pub(crate) struct Step {
    pub folder: PathBuf,
    /// From the program on, without redirections.
    pub written: Vec<Word>,
    /// The same with variables expanded, as far as their values are plain to see.
    pub words: Vec<Word>,
    /// Where its output is redirected to.
    pub outputs: Vec<Word>,
    /// Those of its rule in a Makefile.
    pub prerequisites: Vec<Word>,
    /// It is make's own rule, which no file spells out.
    pub is_implicit: bool,
}

#[derive(Clone)]
pub(crate) struct Word {
    /// Without quotes.
    pub text: String,
    /// `None` in the command itself, which can't be edited.
    pub file: Option<Rc<SourceFile>>,
    pub span: Range<usize>,
}

impl Word {
    /// As the file has it.
    pub(crate) fn spelling(&self) -> &str {
        self.file.as_ref().map_or(&self.text, |file| &file.text[self.span.clone()])
    }

    /// Without its folders.
    pub(crate) fn name(&self) -> &str {
        self.text.rsplit('/').next().unwrap_or_default()
    }

    pub(crate) fn replace(&self, new: &str) -> Option<Change> {
        Some(self.file.as_ref()?.replace(self.span.clone(), new))
    }

    /// Adds a word after this one.
    pub(crate) fn follow_with(&self, new: &str) -> Option<Change> {
        let file = self.file.as_ref()?;
        let is_spaced =
            self.span.is_empty() && file.text[..self.span.end].ends_with([' ', '"', '\'', '(']);
        Some(file.insert(self.span.end, &format!("{}{new}", if is_spaced { "" } else { " " })))
    }

    /// The variable that the word consists of.
    pub(crate) fn variable(&self) -> Option<&str> {
        let groups = regex!(r"^\$(?:[({](\w+)(?:\[@\]|:?-[^}]*)?[)}]|(\w+|[\^<@+]))$")
            .captures(&self.text)?;
        Some(groups.get(1).or(groups.get(2))?.as_str())
    }
}

impl Step {
    /// The program's name, without its folders.
    pub(crate) fn program(&self) -> &str {
        self.words.first().map_or("", Word::name)
    }

    pub(crate) fn has(&self, word: &str) -> bool {
        self.words.iter().any(|own| own.text == word)
    }

    /// The word after an option.
    pub(crate) fn value_of(&self, options: &[&str]) -> Option<&str> {
        let joined = |word: &'_ Word, option: &str| {
            let rest = word.text.strip_prefix(option)?;
            let rest = if option.starts_with("--") { rest.strip_prefix('=')? } else { rest };
            Some(word.text.len() - rest.len()).filter(|_| !rest.is_empty())
        };
        self.words.iter().enumerate().find_map(|(at, word)| {
            if options.contains(&&*word.text) {
                return Some(&*self.words.get(at + 1)?.text);
            }
            Some(&word.text[options.iter().find_map(|option| joined(word, option))?..])
        })
    }

    /// Its file, and its lines there.
    pub(crate) fn place(&self) -> Option<(&SourceFile, Range<usize>)> {
        let (first, last) = (self.written.first()?, self.written.last()?);
        let file = first.file.as_deref().filter(|_| !self.is_implicit)?;
        // make numbers a continued recipe by its first line.
        let mut start = file.line_of(first.span.start);
        while start > 1 && file.line(start - 1).ends_with('\\') {
            start -= 1;
        }
        Some((file, start..file.line_of(last.span.end) + 1))
    }
}

pub(crate) fn is_shell_script(file: &SourceFile) -> bool {
    match file.line(1).strip_prefix("#!") {
        Some(interpreter) => regex!(r"\b(ba|da|z|k)?sh\b").is_match(interpreter),
        None => file.path.extension().is_some_and(|end| end == "sh" || end == "bash"),
    }
}

/// Splits `text[span]` into words and the operators between commands, and drops comments. `text`
/// is `file`'s, if there is one.
pub(super) fn split(text: &str, span: Range<usize>, file: Option<&Rc<SourceFile>>) -> Vec<Word> {
    let piece = regex!(concat!(
        r#"\\\r?\n|#[^\n]*|\d?>>?&?|&>|&&|\|\||[;|&\n()<]"#,
        r#"|(?:"(?:\\.|[^"\\])*"|'[^']*'|[$=]\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)|\$\{[^}]*\}"#,
        r#"|\$<|\\[^\r\n]|[^\s;&|<>()"'\\])+"#,
    ));
    let pieces = piece.find_iter(&text[span.clone()]);
    let words = pieces.filter(|piece| !regex!(r"^(#|\\\r?\n)").is_match(piece.as_str()));
    let word = |piece: regex::Match<'_>| {
        let unquoted =
            shlex::split(piece.as_str()).and_then(|words| <[_; 1]>::try_from(words).ok());
        Word {
            text: unquoted.map_or_else(|| piece.as_str().to_owned(), |[word]| word),
            file: file.cloned(),
            span: span.start + piece.start()..span.start + piece.end(),
        }
    };
    words.map(word).collect()
}

/// The steps in shell code that starts to run in `folder`. Its assignments join `variables`.
pub(super) fn read(words: &[Word], folder: &Path, variables: &mut Vec<Variable>) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut folders = vec![folder.to_owned()];
    let is_operator = |word: &Word| regex!(r"^(&&|\|\||[;|&\n()])$").is_match(word.spelling());
    for command in words.split_inclusive(is_operator) {
        let (operator, command) = match command.split_last() {
            Some((last, rest)) if is_operator(last) => (&*last.text, rest),
            _ => ("", command),
        };
        let here = folders.last().cloned().unwrap_or_default();
        if let Some(step) = simple(command, here, variables) {
            if let (Some(here), "cd" | "pushd", Some(to)) =
                (folders.last_mut(), step.program(), step.words.get(1))
            {
                *here = moved(here, &to.text, to.file.as_deref());
            }
            steps.push(step);
        }
        match operator {
            "(" => folders.extend(folders.last().cloned()),
            ")" if folders.len() > 1 => drop(folders.pop()),
            _ => {}
        }
    }
    steps
}

fn simple(command: &[Word], folder: PathBuf, variables: &mut Vec<Variable>) -> Option<Step> {
    let (mut written, mut outputs) = (Vec::new(), Vec::new());
    let mut words = command.iter();
    while let Some(word) = words.next() {
        if regex!(r"^(\d?>>?&?|&>|<)$").is_match(word.spelling()) {
            outputs.extend(words.next().filter(|_| word.text.ends_with('>')).cloned());
        } else if !written.is_empty() {
            written.push(word.clone());
        } else if let Some(variable) = assignment(word) {
            variables.push(variable);
        } else if !PREAMBLE.contains(&&*word.text) && word.text != "export" {
            written.push(word.clone());
        }
    }
    let (words, outputs) = (expand(&written, variables), expand(&outputs, variables));
    let prerequisites = variables.iter().rfind(|variable| variable.name == "^");
    let prerequisites = prerequisites.map_or_else(Vec::new, |variable| variable.words.clone());
    let step = Step { folder, written, words, outputs, prerequisites, is_implicit: false };
    (!step.written.is_empty()).then_some(step)
}

fn assignment(word: &Word) -> Option<Variable> {
    let groups =
        regex!(r#"(?s)^(\w+)=(?:"(.*)"|'(.*)'|\((.*)\)|(.*))$"#).captures(word.spelling())?;
    let value = groups.iter().skip(2).flatten().next()?;
    let (words, end) = match &word.file {
        Some(file) => {
            let span = word.span.start + value.start()..word.span.start + value.end();
            let end =
                Word { text: String::new(), span: span.end..span.end, file: Some(file.clone()) };
            (split(&file.text, span, Some(file)), groups.get(5).is_none().then_some(end))
        }
        None => (split(&word.text, value.range(), None), None),
    };
    Some(Variable { name: groups[1].to_owned(), words, end })
}

/// Where `cd` leads. A script's way to its own folder is the one computed path that is understood.
pub(super) fn moved(from: &Path, to: &str, script: Option<&SourceFile>) -> PathBuf {
    let own =
        regex!(r"^\$(?:\(dirname [^)]*(?:\$\{?0|BASH_SOURCE)[^)]*\)|\{0%/\*\})/?(.*)").captures(to);
    let (mut folder, way) = match (own, script) {
        (Some(groups), Some(script)) => {
            (script.folder().to_owned(), groups.get(1).map_or("", |way| way.as_str()))
        }
        _ if to.contains('$') || to.starts_with(['/', '-', '~']) => return from.to_owned(),
        _ => (from.to_owned(), to),
    };
    for part in way.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(folder.pop()),
            part => folder.push(part),
        }
    }
    folder
}

pub(super) fn expand(words: &[Word], variables: &[Variable]) -> Vec<Word> {
    let value = |name: &str| {
        let mut assignments = variables.iter().filter(|variable| variable.name == name).peekable();
        assignments.peek()?;
        let words = assignments.flat_map(|variable| &variable.words);
        Some(words.filter(|word| word.variable() != Some(name)).cloned().collect::<Vec<_>>())
    };
    let once = |word: &Word| {
        if let Some(words) = word.variable().and_then(value) {
            return words;
        }
        // `$(SOURCES:.c=.o)` and `$(patsubst …,$(SOURCES))` have a word for each of that list's.
        let list = regex!(
            r"^\$[({](?:(\w+):\S*=|(?:patsubst|addprefix|addsuffix) .*,\s*\$[({](\w+)[:)}])"
        );
        let list = list
            .captures(&word.text)
            .and_then(|groups| value(groups.get(1).or(groups.get(2))?.as_str()));
        let suffix = regex!(r"^\$\((?:addsuffix |\w+:%=\S*%)(\.\w+)").captures(&word.text);
        let suffixed = |item: Word| match &suffix {
            Some(groups) => Word { text: item.text + &groups[1], ..item },
            None => item,
        };
        list.map(|list| list.into_iter().map(suffixed).collect()).unwrap_or_else(|| {
            let text = regex!(r"\$(?:[({](\w+)[)}]|(\w+))").replace_all(
                &word.text,
                |groups: &regex::Captures<'_>| match groups
                    .get(1)
                    .or(groups.get(2))
                    .and_then(|name| value(name.as_str()))
                    .as_deref()
                {
                    Some([only]) => only.text.clone(),
                    _ => groups[0].to_owned(),
                },
            );
            vec![Word { text: text.into(), ..word.clone() }]
        })
    };
    let mut words = words.to_vec();
    for _ in 0..MAX_EXPANSIONS {
        if words.iter().any(|word| word.text.contains('$') && word.text.len() < MAX_WORDS) {
            words = words.iter().flat_map(once).take(MAX_WORDS).collect();
        }
    }
    words
}
