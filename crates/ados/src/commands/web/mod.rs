//! `ados web`: search, read a page, or check one in Chromium.

mod check;
mod read;
mod search;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use ados_web::{Guard, Web};

use crate::arguments;
use crate::context::Context;
use crate::error::Result;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Look words, or a session's error, up through SearXNG or Brave
    Search(search::Args),
    /// Print a page's main content as Markdown
    Read(read::Args),
    /// Load a page in Chromium and list its errors; exits 1 if it has any
    Check(check::Args),
}

pub(crate) fn run(command: Command, context: &Context) -> Result<ExitCode> {
    match command {
        Command::Search(args) => search::run(args, context),
        Command::Read(args) => read::run(args, context),
        Command::Check(args) => check::run(args, context),
    }
}

#[derive(clap::Args)]
struct TimeLimit {
    /// The longest to wait
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = arguments::time_limit)]
    timeout: Duration,
}

impl TimeLimit {
    fn deadline(&self) -> Instant {
        Instant::now() + self.timeout.min(LONGEST_WAIT)
    }

    fn web<'a>(&self, guard: &'a Guard, context: &'a Context) -> Result<Web<'a>> {
        let chromium = context.config()?.web.chromium.as_deref();
        Ok(Web { guard, chromium, deadline: self.deadline() })
    }
}

/// Any longer is as good as for ever, and may not fit in an `Instant`.
const LONGEST_WAIT: Duration = Duration::from_hours(24 * 365);
