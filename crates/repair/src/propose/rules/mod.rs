//! Fixes that need no model. A rule is a function from one error to advice, and a row in `RULES`.

mod c;
mod definition;
mod python;
mod rename;
mod rust;
mod snippet;
mod spelling;

use std::collections::HashSet;
use std::time::Instant;

use ados_diagnose::Error;

use super::code::{Change, ChangeSet, Files};
use super::{Failure, Offer, Proposal, ProposeError, Proposer, Source};

type Rule = fn(&Files, &Error) -> Option<Advice>;

const PYTHON: &[&str] = &["python", "pytest", "unittest"];

/// The tools whose errors a rule reads, and the rule. The first one that has advice is heard.
const RULES: &[(&[&str], Rule)] = &[
    (&["rustc"], rust::suggested),
    (&["rustc"], rust::misspelt),
    (&["cc"], c::missing_include),
    (&["cc"], c::misspelt),
    (&["cc"], c::member_operator),
    (&["cc"], c::fix_it),
    (&["cc"], c::missing_semicolon),
    (&["ld"], c::misspelt_function),
    (PYTHON, python::undefined_name),
    (PYTHON, python::misspelt_attribute),
    (PYTHON, python::misspelt_keyword),
    (PYTHON, python::misspelt_imported_name),
    (PYTHON, python::misspelt_module),
    (PYTHON, python::wrapped),
];

/// Later errors are mostly echoes of these.
const MAX_ERRORS: usize = 50;

enum Advice {
    /// Best first. Each would do alone.
    Fixes(Vec<Fix>),
    /// There is more than one reading, so a person must choose.
    Doubt(String),
}

struct Fix {
    /// What it does, without the place: "add `import re`".
    summary: String,
    changes: Vec<Change>,
    kind: FixKind,
}

/// What a fix means for the other errors of the run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FixKind {
    /// The tool read the rest of the code rightly, so its later errors are real.
    Local,
    /// The fault misled the compiler, and its later errors may be echoes.
    Misleading,
    /// Misleading too, but right even when the error is found among echoes.
    Include,
}

impl Fix {
    fn new(summary: String, changes: impl IntoIterator<Item = Change>) -> Self {
        Self { summary, changes: changes.into_iter().collect(), kind: FixKind::Local }
    }

    fn of_kind(self, kind: FixKind) -> Self {
        Self { kind, ..self }
    }
}

impl Advice {
    fn misleading(mut self) -> Self {
        if let Self::Fixes(fixes) = &mut self {
            fixes.iter_mut().for_each(|fix| fix.kind = FixKind::Misleading);
        }
        self
    }
}

impl From<Fix> for Advice {
    fn from(fix: Fix) -> Self {
        Self::Fixes(vec![fix])
    }
}

/// The compilers' own suggestions, and Python's misspelt names and forgotten imports.
#[derive(Debug, Default)]
pub struct Rules;

impl Rules {
    pub fn new() -> Self {
        Self
    }
}

impl Proposer for Rules {
    fn source(&self) -> Source {
        Source::Rule
    }

    /// Offers the best fixes of all errors as one proposal, because runs are dear. Each fix alone
    /// follows, in case one of the others was wrong.
    fn propose(&mut self, failure: &Failure<'_>) -> Result<Offer, ProposeError> {
        let files = Files::new(failure);
        let mut offer = Offer::default();
        let mut mended: Vec<(&Error, Vec<Fix>)> = Vec::new();
        let mut among_echoes = false;
        let in_time = |_: &&Error| Instant::now() < failure.deadline;
        for error in
            occurrences(&failure.diagnosis.errors).into_iter().take(MAX_ERRORS).take_while(in_time)
        {
            let mut fixes = match advise(&files, error) {
                Some(Advice::Fixes(fixes)) => fixes,
                Some(Advice::Doubt(doubt)) if !among_echoes => {
                    offer.remark.get_or_insert(doubt);
                    Vec::new()
                }
                _ => Vec::new(),
            };
            fixes.retain(|fix| {
                !fix.changes.is_empty() && (!among_echoes || fix.kind == FixKind::Include)
            });
            // A C compiler loses its way after most errors. rustc and test runners don't.
            let misleads = error.tool.as_deref() == Some("cc") && error.code.is_none();
            among_echoes |= fixes.first().map_or(misleads, |fix| fix.kind != FixKind::Local);
            if !fixes.is_empty() {
                mended.push((error, fixes));
            }
        }

        let best: Vec<_> = mended.iter().map(|(error, fixes)| (*error, &fixes[0])).collect();
        let each =
            mended.iter().flat_map(|(error, fixes)| fixes.iter().map(|fix| vec![(*error, fix)]));
        for proposal in [best].into_iter().chain(each).filter_map(|fixes| combine(&files, &fixes)) {
            if offer.proposals.iter().all(|earlier| earlier.edits != proposal.edits) {
                offer.proposals.push(proposal);
            }
        }
        Ok(offer)
    }
}

/// The errors and their repeats, each place once.
fn occurrences(errors: &[Error]) -> Vec<&Error> {
    let mut all: Vec<&Error> =
        errors.iter().flat_map(|error| [error].into_iter().chain(&error.repeats)).collect();
    let mut seen = HashSet::new();
    all.retain(|error| seen.insert((&error.file, error.line, error.column, &error.message)));
    // Echoes are told by what came before them, and a C compiler works down each file.
    if all.iter().all(|error| error.tool.as_deref() == Some("cc")) {
        all.sort_by_cached_key(|error| {
            (errors.iter().position(|first| first.file == error.file), error.line)
        });
    }
    all
}

fn advise(files: &Files, error: &Error) -> Option<Advice> {
    let tool = error.tool.as_deref()?;
    RULES.iter().filter(|(tools, _)| tools.contains(&tool)).find_map(|(_, rule)| rule(files, error))
}

/// A fix that collides with an earlier one waits for the next run.
fn combine(files: &Files, fixes: &[(&Error, &Fix)]) -> Option<Proposal> {
    let mut changes = ChangeSet::default();
    let mut summaries = Vec::new();
    for (_, fix) in fixes {
        let summary = format!("{} in {}", fix.summary, files.shown(&fix.changes[0].path));
        if changes.add(&fix.changes) && !summaries.contains(&summary) {
            summaries.push(summary);
        }
    }
    let summary = match &summaries[..] {
        [first, second, rest @ ..] if rest.len() > 1 => {
            format!("{first}; {second}; and {} more", rest.len())
        }
        all => all.join("; "),
    };
    Some(Proposal {
        summary,
        target: fixes.first()?.0.fingerprint.clone(),
        edits: changes.into_edits(),
        ..Proposal::default()
    })
}
