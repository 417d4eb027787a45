use std::process::ExitCode;

use super::target::{Target, attach};
use crate::context::Context;
use crate::error::Result;
use crate::view::stop::{self, Inspected};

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
    let frames = stopped.stack(skip)?;
    stop::print_stack(context, Inspected { stop: &stopped.stop, stops: &stops }, &frames, skip)
}
