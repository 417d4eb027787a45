use std::process::ExitCode;
use std::time::Duration;

use ados_repair::{Options, Worker};

use crate::arguments;
use crate::context::Context;
use crate::error::Result;
use crate::view::progress::{Approval, Progress};
use crate::{view, working};

const AFTER_HELP: &str = "\
Your edits stay in place whatever the verdict; `ados undo` takes them back.
Exits 0 if the command passes honestly, 1 if not, and 2 for bad usage or set-up.";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    /// A repair, a `run --checkpoint`, or an earlier `verify`
    id: String,
    /// The most times to run the command; 1 leaves out the run of the original checks
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_runs: Option<u32>,
    /// Count the command as passing only after N passes in a row
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
    passes: Option<u32>,
    /// The time limit for each run, such as 90s or 2h [default: 1h]
    #[arg(long, value_name = "TIME", value_parser = arguments::time_limit)]
    timeout: Option<Duration>,
    /// A name to use in place of the new repair's id
    #[arg(long)]
    name: Option<String>,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let session = context.session(&args.id)?;
    let Args { max_runs, passes, timeout: run_time, name, .. } = args;
    let options = Options { no_model: true, max_runs, passes, run_time, ..Options::default() };
    let setup = working::setup(options, &session.project, context)?;
    let mut progress = Progress::new(Approval::Never);
    let worker = Worker::begin_verifying(context.sessions()?, &session, name, &mut progress)?;
    working::obey_signals(&worker, context)?;
    view::repair::report(&worker.verify(&setup)?, context)
}
