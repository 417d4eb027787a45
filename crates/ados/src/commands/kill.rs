use std::process::ExitCode;

use ados_repair::Worker;
use ados_store::Kind;

use crate::arguments::SessionArgument;
use crate::context::Context;
use crate::error::Result;
use crate::output::{self, safe};
use crate::view::progress::{Approval, Progress};
use crate::view::session::report_change;

pub(crate) fn run(args: SessionArgument, context: &Context) -> Result<ExitCode> {
    let (sessions, session) = (context.sessions()?, context.session(&args.id)?);
    if session.kind == Kind::Run {
        sessions.kill(&session)?;
    } else if !session.status.state.has_ended() {
        sessions.interrupt(&session)?;
        let mut progress = Progress::new(Approval::Never);
        let closed = Worker::take_up(sessions, &session, &mut progress)?.close()?;
        if let Some(why) = &closed.history.revert_refused {
            output::note(format_args!("its edits are still in place: {}", safe(why)));
        }
    }
    report_change(context, &session)
}
