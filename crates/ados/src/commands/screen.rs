use std::process::ExitCode;

use crate::arguments::SessionArgument;
use crate::context::Context;
use crate::detaching;
use crate::error::Result;
use crate::output::{self, safe};

pub(crate) fn run(args: SessionArgument, context: &Context) -> Result<ExitCode> {
    let session = detaching::terminal_of(context.session(&args.id)?, context)?;
    let screen = context.sessions()?.screen(&session)?;
    if context.json {
        output::json(&screen)?
    } else {
        output::line(safe(&screen.text))?
    }
    Ok(ExitCode::SUCCESS)
}
