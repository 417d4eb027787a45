//! Tells the model what became of its proposal.

use ados_tools::Answer;

use crate::outcome::Outcome;
use crate::propose::Settled;
use crate::propose::model::prompt::Brief;
use crate::propose::model::text::{fenced, fill};

const OUTCOME: &str = include_str!("../prompts/outcome.txt");

pub(super) fn answer(calls: usize, settled: &Settled<'_>, brief: &Brief<'_>) -> Answer {
    let Settled { attempt, tried, output } = settled;
    let is_rejected = attempt.outcome() == Some(Outcome::Rejected);
    if let Some(output) = output.as_ref().filter(|_| attempt.only_looked()) {
        return Answer::to(calls, output);
    }
    let text = fill(OUTCOME, |field| match field {
        "result" => brief.fit(&tried.result, brief.budget / 16),
        "output" => output.as_deref().map(|output| fenced("", output)).unwrap_or_default(),
        "change" if !tried.patch.is_empty() => {
            let fate = if attempt.is_kept() { "stays" } else { "is not in the files now" };
            let patch = brief.fit(&tried.patch, brief.budget / 10);
            format!("This change {fate}:\n{}", fenced("diff", &patch))
        }
        // After a change that stays, that is the new failure, and is told as such.
        "errors" => (attempt.result.iter())
            .filter(|run| !run.passed && !attempt.is_kept())
            .map(|run| {
                format!("With it, the command failed like this:\n{}", brief.errors(&run.diagnosis))
            })
            .collect(),
        _ => String::new(),
    });
    Answer { calls, text, is_error: is_rejected && output.is_none() }
}
