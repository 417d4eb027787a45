use std::io::{self, Read};
use std::process::ExitCode;
use std::thread;

use super::target::{Target, attach};
use crate::context::Context;
use crate::error::{CliError, Result};
use crate::output;

pub(super) fn run(target: Target, context: &Context) -> Result<ExitCode> {
    if target.session(context)?.is_none() {
        return Err(CliError::new("an editor can attach only to a session on this machine")
            .with_hint("run this where the listener is, with its session's id"));
    }
    let stop = attach(&target, context)?.0.stop;
    let mut from_stop = ados_debug::open_for_editor(&stop)?;
    let mut to_stop = from_stop.try_clone()?;
    thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut to_stop);
        let _ = to_stop.shutdown(std::net::Shutdown::Both);
    });
    let mut buffer = vec![0; 64 << 10];
    while let Ok(count @ 1..) = from_stop.read(&mut buffer) {
        output::exact(&buffer[..count])?;
    }
    Ok(ExitCode::SUCCESS)
}
