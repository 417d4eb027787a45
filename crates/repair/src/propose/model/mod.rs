//! Asks a model for a fix: `evidence` picks the source to show, `prompt` words the question, and
//! `reply` turns the answer into edits or says what is wrong with it.

mod evidence;
mod prompt;
mod reply;
mod rewrite;

use ados_model::{Client, ModelError, Request};
use ados_redact::Redactor;

use super::code::Files;
use super::{Failure, Offer, Proposal, ProposeError, Proposer, Source};
use reply::Answer;

/// The most bytes of evidence in a prompt, about 4,000 tokens. It is halved when the model's
/// context overflows, down to the least that is worth sending.
const FULL_BUDGET: usize = 14_000;
const LEAST_BUDGET: usize = FULL_BUDGET / 4;

pub struct ModelProposer {
    client: Client,
    redactor: Redactor,
    budget: usize,
    /// Why the last reply was of no use, for the next prompt.
    complaint: Option<String>,
}

impl ModelProposer {
    pub fn new(client: Client, redactor: Redactor) -> Self {
        Self { client, redactor, budget: FULL_BUDGET, complaint: None }
    }
}

impl Proposer for ModelProposer {
    fn source(&self) -> Source {
        Source::Model
    }

    fn model(&self) -> Option<&str> {
        Some(self.client.name())
    }

    fn propose(&mut self, failure: &Failure<'_>) -> Result<Offer, ProposeError> {
        let files = Files::new(failure);
        let passages = evidence::gather(&files, failure);
        let reply = loop {
            let question = prompt::Question {
                failure,
                files: &files,
                passages: &passages,
                complaint: self.complaint.as_deref(),
                redactor: &self.redactor,
                budget: self.budget,
            };
            match self.client.complete(
                &Request { messages: &question.messages(), ..Request::default() },
                failure.deadline,
            ) {
                Err(ModelError::ContextOverflow { .. }) if self.budget > LEAST_BUDGET => {
                    self.budget /= 2
                }
                result => break result?,
            }
        };

        let mut offer = Offer { usage: reply.usage, ask_again: true, ..Offer::default() };
        self.complaint = None;
        match reply::read(&reply, &files, &passages, &self.redactor) {
            Ok(Answer::Edits { summary, edits }) => {
                let target = failure.diagnosis.errors.first().map(|root| root.fingerprint.clone());
                offer.proposals.push(Proposal {
                    summary,
                    target: target.unwrap_or_default(),
                    edits,
                    ..Proposal::default()
                });
            }
            Ok(Answer::GiveUp(reason)) => {
                offer.remark = Some(format!("the model gave up: {reason}"));
                offer.ask_again = false;
            }
            Err(flaw) => {
                offer.remark = Some(format!("the model's reply was not used: {flaw}"));
                self.complaint = Some(flaw.to_string());
            }
        }
        Ok(offer)
    }
}
