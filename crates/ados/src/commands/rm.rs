use std::process::ExitCode;

use bytesize::ByteSize;
use serde_json::json;

use crate::context::Context;
use crate::error::Result;
use crate::output::{self, count};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Each a session's id, the start of one, its name, or `last`
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let sessions = context.sessions()?;
    let named = args.ids.iter().map(|id| context.session(id)).collect::<Result<Vec<_>>>()?;
    let mut freed = 0;
    for session in &named {
        freed += sessions.disk_usage(session)?;
        sessions.remove(session)?;
    }
    match context.json {
        true => output::json(
            &json!({"removed": named.iter().map(|s| &s.id).collect::<Vec<_>>(), "freed_bytes": freed}),
        )?,
        false => output::note(format_args!(
            "removed {}, {}",
            count(named.len(), "session"),
            ByteSize(freed)
        )),
    }
    Ok(ExitCode::SUCCESS)
}
