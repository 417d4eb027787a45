use std::process::ExitCode;

use ados_session::relay::Parting;

use crate::arguments::SessionArgument;
use crate::context::Context;
use crate::error::Result;
use crate::view::session::report_change;
use crate::{console, detaching};

#[derive(clap::Args)]
#[command(after_help = "Ctrl-\\ detaches, unless the config sets another `detach_key`.")]
pub(crate) struct Args {
    #[command(flatten)]
    session: SessionArgument,
    /// Only watch: type nothing, and leave the terminal's size alone
    #[arg(long)]
    read_only: bool,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let (sessions, session) = (context.sessions()?, context.session(&args.session.id)?);
    let terminal = detaching::terminal_of(session.clone(), context)?;
    let parting = console::join(context, &session, |console| {
        sessions.attach(&terminal, args.read_only, console)
    })?;
    let exit = console::conclude(&session, &parting);
    report_change(context, &session)?;
    Ok(if matches!(parting, Parting::Detached) { ExitCode::SUCCESS } else { exit })
}
