//! A Makefile's variables and recipes. Conditions and functions are not evaluated.

use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use super::step::{self, Recipe, RecipeKind, Step, Variable, Word};
use crate::propose::code::{Files, SourceFile};

pub(super) fn read(files: &Files, file: Rc<SourceFile>, folder: &Path) -> Recipe {
    let mut sources = vec![Rc::clone(&file)];
    for groups in regex!(r"(?m)^[-s]?include +(.+)").captures_iter(&file.text) {
        let paths = groups[1].split_whitespace().filter_map(|path| files.join(folder, path));
        sources.extend(paths.filter_map(|path| files.get(&path)));
    }
    let variables: Vec<Variable> = sources.iter().flat_map(variables).collect();
    let steps = sources.iter().flat_map(|source| steps(source, folder, &variables)).collect();
    Recipe { kind: RecipeKind::Make, file: Some(file), folder: folder.to_owned(), variables, steps }
}

/// Lines with their continuations, without their line ends.
fn lines(file: &SourceFile) -> impl Iterator<Item = Range<usize>> {
    let line = regex!(r"(?:\\\r?\n|[^\r\n])+");
    line.find_iter(&file.text).map(|line| line.start().max(file.line_start(1))..line.end())
}

fn variables(file: &Rc<SourceFile>) -> Vec<Variable> {
    let variable = |line: Range<usize>| {
        let head = regex!(r"^ *(?:(?:export|override) +)*([\w.-]+)[ \t]*(?::{1,2}|[+?])?=");
        let groups = head.captures(&file.text[line.clone()])?;
        let start = line.start + groups[0].len();
        let words = step::split(&file.text, start..line.end, Some(file));
        let end = words.last().map_or(start, |last| last.span.end);
        let end = words.last().cloned().unwrap_or(Word {
            text: String::new(),
            file: Some(Rc::clone(file)),
            span: end..end,
        });
        Some(Variable { name: groups[1].to_owned(), words, end: Some(end) })
    };
    lines(file).filter_map(variable).collect()
}

fn steps(file: &Rc<SourceFile>, folder: &Path, variables: &[Variable]) -> Vec<Step> {
    let split = |span: Range<usize>| step::split(&file.text, span, Some(file));
    let mut steps = Vec::new();
    let mut scope = variables.to_vec();
    let mut lines = lines(file).peekable();
    while let Some(line) = lines.next() {
        let text = &file.text[line.clone()];
        let rule = regex!(r"^((?:\$\([^)]*\)|[^\t#:=])+)::?((?:\$\([^)]*\)|[^=;|#])*)(?:[;|#]|$)");
        if text.starts_with('\t') {
            let start = line.end - text.trim_start_matches(['\t', ' ', '@', '-', '+']).len();
            steps.extend(step::read(&split(start..line.end), folder, &mut scope));
        } else if let Some(groups) = rule.captures(text) {
            let words = |group: usize| {
                let span = groups.get(group).map_or(0..0, |group| group.range());
                step::expand(&split(line.start + span.start..line.start + span.end), variables)
            };
            let (targets, prerequisites) = (words(1), words(2));
            let has_recipe =
                lines.peek().is_some_and(|next| file.text[next.clone()].starts_with('\t'));
            if !has_recipe && is_linked_implicitly(&targets, &prerequisites) {
                steps.push(implicit_link(folder, &prerequisites, variables));
            }
            let first = prerequisites.iter().take(1).cloned().collect();
            let automatic =
                [("@", targets), ("<", first), ("+", prerequisites.clone()), ("^", prerequisites)];
            scope.truncate(variables.len());
            scope.extend(automatic.map(|(name, words)| Variable {
                name: name.into(),
                words,
                end: None,
            }));
        }
    }
    steps
}

/// make links `app: app.o more.o` by a rule of its own.
fn is_linked_implicitly(targets: &[Word], prerequisites: &[Word]) -> bool {
    let is_input = |word: &Word| regex!(r"\.(o|c|cc|cpp)$").is_match(&word.text);
    matches!(targets, [target] if !target.name().contains('.'))
        && prerequisites.iter().any(is_input)
}

fn implicit_link(folder: &Path, inputs: &[Word], variables: &[Variable]) -> Step {
    let unwritten = |text: &str| Word { text: text.into(), file: None, span: 0..0 };
    let written =
        [&["$(CC)", "$(LDFLAGS)"].map(unwritten), inputs, &[unwritten("$(LDLIBS)")]].concat();
    let words = step::expand(&written, variables);
    Step {
        folder: folder.to_owned(),
        written,
        words,
        outputs: Vec::new(),
        prerequisites: Vec::new(),
        is_implicit: true,
    }
}
