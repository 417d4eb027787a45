use std::process::ExitCode;

use ados_repair::Worker;
use serde_json::json;

use crate::arguments::SessionArgument;
use crate::context::Context;
use crate::error::Result;
use crate::output::{self, safe};
use crate::view::progress::{Approval, Progress};
use crate::working;

pub(crate) fn run(args: SessionArgument, context: &Context) -> Result<ExitCode> {
    let mut progress = Progress::new(Approval::Never);
    let worker = Worker::take_up(context.sessions()?, &context.session(&args.id)?, &mut progress)?;
    working::obey_signals(&worker, context)?;
    let (repair, files) = worker.undo()?;
    let (id, lasting) = (&repair.session.id, repair.history.lasting());
    if context.json {
        output::json(&json!({"id": id, "files": files, "lasting": lasting}))?;
    } else if files.is_empty() {
        output::line(format_args!(
            "repair {id} has no edit in place, so there is nothing to undo"
        ))?;
    } else {
        let files: Vec<_> = files.iter().map(|file| safe(file)).collect();
        output::line(format_args!(
            "undid repair {id} in\n{}",
            output::indented(&files.join("\n"))
        ))?;
    }
    for effect in lasting.iter().filter(|_| !context.json) {
        output::line(format_args!("cannot be undone: {}", safe(effect)))?;
    }
    Ok(ExitCode::SUCCESS)
}
