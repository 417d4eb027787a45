use std::process::ExitCode;
use std::time::Duration;

use super::target::{FrameArgument, Target, attach, read_code};
use crate::arguments;
use crate::context::Context;
use crate::error::Result;
use crate::view::stop;

#[derive(clap::Args)]
#[command(after_help = "Assignments stick, and the stop stays open. Exits 1 if the code raised.")]
pub(super) struct Args {
    #[command(flatten)]
    target: Target,
    /// An expression or statements; `-` reads them from standard input
    #[arg(allow_hyphen_values = true)]
    code: String,
    #[command(flatten)]
    frame: FrameArgument,
    /// Interrupt the code after this long
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = arguments::time_limit)]
    timeout: Duration,
}

pub(super) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let Args { target, code, frame, timeout } = args;
    let code = read_code(code)?;
    let (mut stopped, _) = attach(&target, context)?;
    let (number, frame) = stopped.pick_frame(frame.frame)?;
    let ran = stopped.evaluate(&frame, &code, timeout)?;
    let is_here = ran.next_stop.is_none();
    let here = is_here.then(|| stopped.surroundings((number, frame)).ok()).flatten();
    let stop = stopped.stop.clone();
    stopped.detach();
    stop::print_evaluation(context, &stop, &ran, here.as_ref())
}
