use std::process::ExitCode;

use crate::arguments::SessionArgument;
use crate::context::Context;
use crate::error::Result;
use crate::view::session::report_change;

pub(crate) fn run(args: SessionArgument, context: &Context) -> Result<ExitCode> {
    let session = context.session(&args.id)?;
    context.sessions()?.kill(&session)?;
    report_change(context, &session)
}
