//! Starting a keeper.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::{env, fs, thread};

use ados_store::{Kind, Session, Size, State};
use serde::{Deserialize, Serialize};

use crate::environment::{UNATTENDED, restore_tools};
use crate::error::Doing;
use crate::process::tree;
use crate::protocol::{Launch, Request, SOCKET_NAME, View};
use crate::{Error, KeeperClient, Result, Sessions};

/// Given this as its only argument, the binary must call [`crate::keeper::run`].
pub const KEEPER_ARGUMENT: &str = "--keeper";
/// Given this, a state folder and a session's id, it must take snapshots of that session's processes.
pub const LAST_LOOK_ARGUMENT: &str = "--last-look";

/// What the user's config says about every session.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    /// The most bytes of output to keep.
    pub log_cap: u64,
    /// Run when a session that nobody is attached to ends, or pauses for someone.
    pub notify: Option<ados_store::Command>,
}

/// Who is with the command as it starts.
pub(crate) struct Company {
    pub view: Option<View>,
    pub size: Option<Size>,
    pub stdin: Stdin,
    /// A person sees the screen and can type.
    pub attended: bool,
    pub ends_with_launcher: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stdin {
    Terminal,
    /// The launcher's own, so that bytes and the end of the file arrive as they are.
    Inherited,
    Empty,
}

impl Sessions {
    /// Starts the session with nobody attached. Returns once it is running.
    pub fn start_detached(&self, session: &Session, settings: &Settings) -> Result<()> {
        self.start_alone(session, settings, Stdin::Terminal)
    }

    /// The same, for a command that must never wait for someone to type.
    pub fn start_without_input(&self, session: &Session, settings: &Settings) -> Result<()> {
        self.start_alone(session, settings, Stdin::Empty)
    }

    fn start_alone(&self, session: &Session, settings: &Settings, stdin: Stdin) -> Result<()> {
        let company =
            Company { view: None, size: None, stdin, attended: false, ends_with_launcher: false };
        self.launch(session, settings, &company).map(drop)
    }

    pub(crate) fn launch(
        &self,
        session: &Session,
        settings: &Settings,
        company: &Company,
    ) -> Result<KeeperClient> {
        if session.kind == Kind::Repair {
            return Err(Error::NoTerminal { action: "start", id: session.id.clone() });
        }
        match session.status.state {
            State::Created => {}
            State::Failed if session.parent.is_none() => {
                self.check_name(session.name.as_deref())?;
                session.name.iter().try_for_each(|name| self.store().check_name_is_free(name))?;
                tree::end(&self.leftovers(session));
            }
            _ => return Err(Error::wrong_state("start", session)),
        }
        fs::read_dir(&session.cwd).doing("enter the session's folder")?;

        // Pipes, not a socket, so that a foreground run works where sockets are forbidden. They
        // travel as the keeper's stdout and stderr, which needs no code between fork and exec.
        let (from_keeper, keeper_writes) = io::pipe().doing("make a pipe")?;
        let (keeper_reads, to_keeper) = io::pipe().doing("make a pipe")?;
        let stdin =
            if company.stdin == Stdin::Inherited { Stdio::inherit() } else { Stdio::null() };
        let mut keeper = self
            .keeper_command(session, company)
            .stdin(stdin)
            .stdout(keeper_writes)
            .stderr(keeper_reads)
            .spawn()
            .doing("start a keeper")?;
        thread::spawn(move || keeper.wait());

        let mut client =
            KeeperClient::over(&session.id, OwnedFd::from(from_keeper), OwnedFd::from(to_keeper));
        client.ask(&Request::Launch(Launch {
            home: self.home().path().into(),
            id: session.id.clone(),
            size: company.size.unwrap_or_default(),
            view: company.view,
            pass_stdin: company.stdin != Stdin::Terminal,
            ends_with_launcher: company.ends_with_launcher,
            settings: settings.clone(),
        }))?;
        Ok(client)
    }

    /// The keeper has the command's environment, and hands it on.
    fn keeper_command(&self, session: &Session, company: &Company) -> Command {
        // This very binary, even if an upgrade or the command itself has replaced its file.
        let mut keeper = Command::new("/proc/self/exe");
        keeper.arg0("ados").arg(KEEPER_ARGUMENT);
        restore_tools(&mut keeper, &session.tool_env);
        // It may have been relative. Setting it otherwise would move the config for an ados inside the session.
        if env::var_os("ADOS_HOME").is_some_and(|home| !home.is_empty()) {
            keeper.env("ADOS_HOME", self.home().path());
        }
        keeper
            .env("ADOS_SESSION", &session.id)
            .env("ADOS_KEEPER", self.folder(session).join(SOCKET_NAME));
        if env::var_os("PWD").and_then(|path| fs::canonicalize(path).ok()).as_ref()
            != Some(&session.cwd)
        {
            keeper.env("PWD", &session.cwd);
        }
        if !company.attended {
            keeper.envs(UNATTENDED.iter().copied());
        }
        match company.view {
            Some(View::Screen) => {}
            // The bare command would see a pipe, and leave out colours and progress bars.
            Some(View::Stream) => _ = keeper.env("TERM", "dumb"),
            // The launcher's terminal has no say: any may attach later, and the keeper's own is an xterm.
            Some(View::Status) | None => {
                _ = keeper.env("TERM", "xterm-256color").env_remove("COLUMNS").env_remove("LINES")
            }
        }
        keeper
    }
}
