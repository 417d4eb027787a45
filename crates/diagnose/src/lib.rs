//! Bytes in, diagnosis out. This crate does no I/O and never fails.
//!
//! A log passes through these stages:
//!
//! 1. `sieve` keeps a bounded part of it: the start, the end, and the pages around error words.
//! 2. `log` turns those bytes into clean lines, and `steps` finds the step that failed.
//! 3. `parse` applies the rules in `tools`, which give findings.
//! 4. `score` rates every line, whatever printed it.
//! 5. `rank` makes errors of the findings, root first, and `excerpt` picks the lines to show.

mod category;
mod clean;
mod diagnosis;
mod excerpt;
mod finding;
mod fingerprint;
mod log;
mod parse;
mod pattern;
mod prefix;
mod rank;
mod render;
mod rule;
mod score;
mod sieve;
mod steps;
mod tools;

pub use category::Category;
pub use diagnosis::{Diagnosis, Error, Frame, TestCounts};

/// Diagnoses a whole log. The result is the same as a [`Reader`]'s, however that was fed.
pub fn diagnose(log: &[u8], options: &Options) -> Diagnosis {
    let mut reader = Reader::new(options.clone());
    reader.feed(log);
    reader.finish()
}

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Options {
    /// The size in bytes that the excerpt is fitted to, together with the rest of [`Diagnosis::render`].
    pub budget: usize,
    /// Whether the command failed, when known. A failed command always gets at least one error.
    pub failed: Option<bool>,
}

impl Default for Options {
    fn default() -> Self {
        Self { budget: 4000, failed: None }
    }
}

/// Diagnoses a log that arrives in pieces, in bounded memory.
#[derive(Clone, Debug)]
pub struct Reader {
    options: Options,
    sieve: sieve::Sieve,
}

impl Reader {
    pub fn new(options: Options) -> Self {
        Self { options, sieve: sieve::Sieve::default() }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.sieve.feed(bytes);
    }

    /// Whether a complete line so far is unmistakably an error. Warnings and "0 errors" are not.
    pub fn has_error(&self) -> bool {
        self.sieve.has_error()
    }

    pub fn finish(self) -> Diagnosis {
        let log = log::Log::new(self.sieve.finish());
        let outcome = steps::outcome(&log, self.options.failed);
        let parsed = parse::parse(&log.lines);
        let scores = score::score(&log, &outcome, &parsed.findings);
        let ranked = rank::rank(&log, &outcome, parsed.findings, &scores);
        let mut diagnosis = Diagnosis {
            category: ranked.errors.first().map(|root| root.category),
            step: outcome.step.clone(),
            command: outcome.command.clone(),
            errors: ranked.errors,
            tests: parsed.tests,
            excerpt: String::new(),
        };
        if diagnosis.category.is_some() {
            let room = render::room_for_excerpt(&diagnosis, self.options.budget);
            diagnosis.excerpt = excerpt::excerpt(&log, &scores, &ranked.blocks, room);
        }
        diagnosis
    }
}
