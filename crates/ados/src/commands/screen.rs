use std::process::ExitCode;

use crate::arguments::SessionArgument;
use crate::context::Context;
use crate::error::Result;
use crate::output::{self, safe};

pub(crate) fn run(args: SessionArgument, context: &Context) -> Result<ExitCode> {
    let screen = context.sessions()?.screen(&context.session(&args.id)?)?;
    if context.json {
        output::json(&screen)?
    } else {
        output::line(safe(&screen.text))?
    }
    Ok(ExitCode::SUCCESS)
}
