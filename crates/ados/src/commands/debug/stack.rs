use std::process::ExitCode;

use super::target::{Target, attach};
use crate::context::Context;
use crate::error::Result;
use crate::view::stop::{self, Inspected, Stack};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    target: Target,
    /// Leave out the first N frames
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip: usize,
}

pub(super) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let Args { target, skip } = args;
    let (mut stopped, stops) = attach(&target, context)?;
    let (frames, threads) = (stopped.stack(skip)?, stopped.threads()?);
    let frame = stopped.pick_frame(None)?;
    let here = stopped.surroundings(frame)?;
    let stack = Stack { frames, skipped: skip, thread: stopped.thread(), threads };
    stop::print_stack(context, Inspected { stop: &stopped.stop, stops: &stops }, &stack, &here)
}
