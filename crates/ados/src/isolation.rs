//! `--in docker:IMAGE`.

use ados_docker::{Engine, inside};
use ados_store::{NewSession, Session};

use crate::error::{CliError, Result};
use crate::output;

pub(crate) fn image_name(text: &str) -> Result<String, String> {
    let is_name = |name: &&str| {
        name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-/:@".contains(c))
    };
    let image = text.strip_prefix("docker:").filter(is_name).map(String::from);
    image.ok_or_else(|| "give docker:IMAGE, such as docker:python:3.13".into())
}

/// Makes a session run in `image`, which is fetched now so that no run fails for the lack of it.
pub(crate) fn put_in(new: &mut NewSession, image: Option<&str>) -> Result<()> {
    let Some(image) = image else { return Ok(()) };
    if new.project.parent().is_none() {
        return Err(CliError::new("the project is `/`, which a container can't mount")
            .with_hint("run the command from the project's own folder"));
    }
    let engine = Engine::new(&new.cwd, &new.tool_env);
    if !engine.has_image(image) {
        output::note(format_args!("pulling {image}"));
        engine.pull(image)?;
    }
    inside::set_image(&mut new.tool_env, Some(image));
    Ok(())
}

/// Removes the containers and images whose owner died with its guard. A daemon that is down has
/// nothing running, so that is no failure.
pub(crate) fn remove_abandoned(sessions: &[Session]) -> usize {
    let used_docker = |session: &&Session| {
        inside::image(&session.tool_env).is_some()
            || ados_docker::is_mentioned(&session.command.to_string())
    };
    let mut engines: Vec<_> = sessions.iter().filter(used_docker).map(|it| &it.tool_env).collect();
    engines.sort();
    engines.dedup();
    let remove = |tool_env| Engine::new("/".as_ref(), tool_env).remove_abandoned().ok();
    engines.into_iter().filter_map(remove).sum()
}
