use std::process::ExitCode;

use ados_session::relay::Parting;
use ados_store::Session;

use crate::arguments::SessionArgument;
use crate::console;
use crate::context::Context;
use crate::error::Result;
use crate::output;
use crate::view::session::{SessionJson, report_change};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    session: SessionArgument,
    /// Print the session's id and return at once
    #[arg(long)]
    detach: bool,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    start(&context.session(&args.session.id)?, args.detach, context)
}

pub(super) fn start(session: &Session, detach: bool, context: &Context) -> Result<ExitCode> {
    let (sessions, settings) = (context.sessions()?, context.config()?.session_settings());
    if detach {
        sessions.start_detached(session, &settings)?;
        if context.json {
            return report_change(context, session);
        }
        output::line(&session.id)?;
        return Ok(ExitCode::SUCCESS);
    }
    let parting = console::join(context, session, |console| {
        sessions.run_in_foreground(session, &settings, console)
    })?;
    let exit = console::conclude(session, &parting);
    if context.json {
        let session = sessions.get(&session.id)?;
        output::json(&SessionJson::new(&session, sessions.needs_input(&session)))?;
    }
    if matches!(parting, Parting::Interrupted(_)) {
        ados_session::die_of_interrupt();
    }
    Ok(exit)
}
