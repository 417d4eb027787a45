use std::process::ExitCode;

use ados_debug::Answer;

use super::answer::give;
use super::target::{Patience, Target};
use crate::context::Context;
use crate::error::Result;

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    patience: Patience,
}

pub(super) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    give(Answer::Continue, &args.target, &args.patience, context)
}
