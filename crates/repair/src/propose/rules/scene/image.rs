//! The image build that failed, with its Dockerfile as a file that rules can edit.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use ados_docker::{Build, Dockerfile, Instruction};

use super::step::{self, Recipe, RecipeKind, Step, Word};
use crate::propose::Failure;
use crate::propose::code::{Change, Files, SourceFile};

pub(crate) struct Image {
    pub build: Build,
    pub file: Rc<SourceFile>,
    /// From the root.
    pub context: PathBuf,
}

impl Image {
    pub(super) fn of(failure: &Failure<'_>, files: &Files) -> Option<Self> {
        let cwd = files.root.join(&files.cwd);
        let found = Build::find(failure.diagnosis, failure.command, &cwd, failure.tool_env)?;
        let file = files.get(found.invocation.file.strip_prefix(&files.root).ok()?)?;
        let context = found.invocation.context.strip_prefix(&files.root).ok()?.to_owned();
        // Again, so that its spans are those of `file` whatever the encoding.
        let dockerfile = Dockerfile::parse(&file.text);
        dockerfile.instructions.get(found.failed)?;
        Some(Self { build: Build::new(found.invocation, dockerfile, found.failed), file, context })
    }

    pub(crate) fn instruction(&self, at: usize) -> &Instruction {
        &self.build.dockerfile.instructions[at]
    }

    /// An instruction's words after its keyword and flags.
    pub(crate) fn words(&self, at: usize) -> Vec<Word> {
        let instruction = self.instruction(at);
        let words = step::split(&self.file.text, instruction.span.clone(), Some(&self.file));
        // A comment among continued lines doesn't end the command.
        let ends_comment = |word: &Word| {
            let line = self.file.line(self.file.line_of(word.span.start)).trim_start();
            word.spelling() == "\n" && line.starts_with('#') && instruction.documents.is_empty()
        };
        let words = words.into_iter().skip(1 + instruction.flags.len());
        words.filter(|word| !ends_comment(word)).collect()
    }

    /// The commands of a `RUN`, as if they started in `folder`.
    pub(crate) fn steps(&self, at: usize, folder: &Path) -> Vec<Step> {
        let mut words = self.words(at);
        words.retain(|word| self.instruction(at).keyword == "RUN" && word.text != "sudo");
        step::read(&words, folder, &mut Vec::new())
    }

    /// The failing step, as if it ran among the project's own files.
    pub(super) fn recipe(&self, files: &Files) -> Recipe {
        let folder = self.build.working_folder();
        let folder = folder.strip_prefix(&files.root).unwrap_or(&self.context).to_owned();
        let steps = self.steps(self.build.failed, &folder);
        Recipe { kind: RecipeKind::Image, file: None, folder, variables: Vec::new(), steps }
    }

    /// Replaces each whole `old` in an instruction.
    pub(crate) fn rewrite(&self, at: usize, old: &str, new: &str) -> Vec<Change> {
        let (text, span) = (&self.file.text, self.instruction(at).span.clone());
        let is_part = |c: char| c.is_alphanumeric() || "_-./".contains(c);
        let found = text[span.clone()].match_indices(old).map(|(at, _)| span.start + at);
        let is_whole = |&at: &usize| {
            !text[..at].ends_with(is_part) && !text[at + old.len()..].starts_with(is_part)
        };
        found.filter(is_whole).map(|at| self.file.replace(at..at + old.len(), new)).collect()
    }

    /// Adds an instruction before another, and before the comment on that one.
    pub(crate) fn insert_before(&self, at: usize, instruction: &str) -> Change {
        let mut line = self.instruction(at).line();
        while line > 1 && self.file.line(line - 1).starts_with('#') {
            line -= 1;
        }
        self.file.insert(self.file.line_start(line), &format!("{instruction}\n"))
    }
}
