use std::process::ExitCode;

use crate::arguments::SessionArgument;
use crate::context::Context;
use crate::error::Result;

pub(crate) fn run(args: SessionArgument, context: &Context) -> Result<ExitCode> {
    super::approve::decide(&args.id, false, context)
}
