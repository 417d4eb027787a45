use std::process::ExitCode;
use std::time::Duration;

use ados_debug::Answer;

use super::proceed::report_next;
use super::target::{Target, attach};
use crate::arguments;
use crate::context::Context;
use crate::error::{CliError, Result};
use crate::view::stop;

#[derive(clap::Args)]
#[command(
    after_help = "For a function marked with @pal.recover or --recover. Exits 1 if it raised \
                        again, or an edit can't be loaded; the program is then still waiting."
)]
pub(super) struct Args {
    #[command(flatten)]
    target: Target,
    /// Wait this long for the outcome; a call that takes longer runs on
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = arguments::time_limit)]
    timeout: Duration,
}

pub(super) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let (mut stopped, stops) = attach(&args.target, context)?;
    if stopped.failed_call()?.is_none() {
        let message =
            format!("stop {} is not at the failure of a marked function", stopped.stop.id);
        return Err(CliError::new(message).with_hint(
            "mark one with @pal.recover, or run the job with `--recover MODULE:FUNCTION`",
        ));
    }
    let ran = stopped.answer(Answer::Retry, args.timeout)?;
    match args.target.session(context)?.filter(|_| ran.next_stop.is_some()) {
        Some(session) => {
            report_next(&session, (&stopped.stop, &stops), ran, Duration::ZERO, context)
        }
        None => stop::print_answer(context, &stopped.stop, &ran, None),
    }
}
