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
    working::leave_on_signal(&worker, context)?;
    let files = worker.repair().history.files_in_place();
    let id = worker.undo()?.session.id;
    if context.json {
        output::json(&json!({"id": id, "files": files}))?;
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
    Ok(ExitCode::SUCCESS)
}
