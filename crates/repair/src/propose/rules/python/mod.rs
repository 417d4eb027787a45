//! Python's misspelt names and forgotten imports.
//!
//! Candidates come from reading the source, because the interpreter's own hints are missing before
//! 3.10 and under pytest, and never tell of a tie. Project code is never imported.

mod attribute;
mod import;
mod keyword;
mod library;
mod module;
mod name;

use std::ops::Range;
use std::rc::Rc;

use ados_diagnose::Error;

use super::spelling::{self, Meant};
use super::{Advice, Fix};
use crate::propose::code::{Files, SourceFile};
pub(super) use attribute::misspelt_attribute;
pub(super) use keyword::misspelt_keyword;
pub(super) use module::{misspelt_imported_name, misspelt_module};
pub(super) use name::undefined_name;

/// A name in the statement that raised an error.
struct Site {
    file: Rc<SourceFile>,
    at: usize,
}

impl Site {
    /// The first token of the failing statement that is `name` and `fits`.
    fn find(
        files: &Files,
        error: &Error,
        name: &str,
        fits: impl Fn(&SourceFile, usize) -> bool,
    ) -> Option<Self> {
        let (file, line) = files.place(error)?;
        let on_line = file.tokens_in(file.line_span(line));
        let statement = file.outline().statement_at(on_line.start);
        let at = on_line.chain(statement).find(|&at| file.word(at) == name && fits(&file, at))?;
        Some(Self { file, at })
    }

    fn name(&self) -> &str {
        self.file.word(self.at)
    }

    fn line(&self) -> usize {
        self.file.line_of(self.file.tokens()[self.at].span.start)
    }

    /// Respells each token in `reach` that is the same name and `fits`. Or the definition, when
    /// that is where the slip is.
    fn respell(
        &self,
        files: &Files,
        meant: Meant,
        reach: Range<usize>,
        fits: impl Fn(usize) -> bool,
    ) -> Advice {
        let (file, wrong) = (&self.file, self.name());
        let uses: Vec<usize> = reach.filter(|&at| file.word(at) == wrong && fits(at)).collect();
        if let Meant::Clearly(defined) = &meant
            && let Some(fix) = self.respell_definition(files, defined, uses.len())
        {
            return fix.into();
        }
        meant.advice(wrong, |right| uses.iter().map(|&at| file.replace_token(at, right)).collect())
    }

    /// The definition is the misspelt one if nothing else in the project spells the word its way,
    /// while something besides the failing uses spells it theirs.
    fn respell_definition(&self, files: &Files, defined: &str, uses: usize) -> Option<Fix> {
        let used = self.name();
        let (used_words, defined_words) = (spelling::words(used), spelling::words(defined));
        let (theirs, its) = used_words.iter().zip(&defined_words).find(|(a, b)| a != b)?;
        let sources = files.search(&self.file, "");
        let count = |word: &str| -> usize {
            let holding = sources
                .iter()
                .map(|file| file.text.to_lowercase())
                .zip(&sources)
                .filter(|(lower, _)| lower.contains(word));
            holding
                .map(|(_, file)| {
                    spelling::words(&file.text).iter().filter(|other| *other == word).count()
                })
                .sum()
        };
        if used_words.len() != defined_words.len() || count(its) != 1 || count(theirs) <= uses {
            return None;
        }
        let file = sources.iter().find(|file| file.text.contains(defined))?;
        let at = (0..file.tokens().len()).find(|&at| file.word(at) == defined)?;
        let defines = matches!(file.word_before(at), "def" | "class")
            || (file.word(at + 1) == "=" && file.tokens()[at].depth == 0);
        defines.then(|| {
            Fix::new(format!("change `{defined}` to `{used}`"), [file.replace_token(at, used)])
        })
    }
}

/// The interpreter's "Did you mean", where it printed one.
fn hinted(error: &Error) -> Option<&str> {
    Some(regex!(r"Did you mean:? '([\w.]+)'").captures(&error.message)?.get(1)?.as_str())
}
