//! Arguments that several commands share.

use std::time::Duration;

use ados_store::Command;
use jiff::{Span, SpanRelativeTo};

#[derive(clap::Args)]
pub(crate) struct SessionArgument {
    /// A session's id, the start of one, its name, or `last`
    pub id: String,
}

/// `-- PROGRAM ARG…` or `-c 'shell text'`.
#[derive(clap::Args)]
pub(crate) struct CommandArguments {
    /// Shell text to run with bash
    #[arg(short = 'c', value_name = "TEXT", conflicts_with = "words", allow_hyphen_values = true)]
    shell: Option<String>,
    /// The program to run, and its arguments
    #[arg(last = true, value_name = "PROGRAM ARG")]
    words: Vec<String>,
}

impl CommandArguments {
    pub(crate) fn command(self) -> Option<Command> {
        let mut words = self.words.into_iter();
        self.shell.map(Command::shell).or_else(|| Some(Command::new(words.next()?, words)))
    }
}

/// `90` (seconds), `1.5s`, `10m`, `2h30m`, `7d`.
pub(crate) fn duration(text: &str) -> Result<Duration, String> {
    let as_span = || {
        text.parse::<Span>()
            .ok()?
            .to_duration(SpanRelativeTo::days_are_24_hours())
            .ok()?
            .try_into()
            .ok()
    };
    let parsed = text
        .parse()
        .map_or_else(|_| as_span(), |seconds| Duration::try_from_secs_f64(seconds).ok());
    parsed.ok_or_else(|| format!("`{text}` is not a length of time, such as 90s, 10m, 2h30m or 7d"))
}

/// A time limit of nothing is always a mistake.
pub(crate) fn time_limit(text: &str) -> Result<Duration, String> {
    Some(duration(text)?)
        .filter(|limit| limit.as_millis() > 0)
        .ok_or_else(|| "a time limit must be more than zero".into())
}
