//! A scratch project, and as much of the repair loop as a proposer's test needs.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use ados_diagnose::{Diagnosis, Options, diagnose};
use ados_repair::propose::{Dialogue, Failure, Proposal, ProposedCommand};
use ados_workspace::{Project, Workspace};
use tempfile::TempDir;

pub(crate) struct Scratch {
    pub root: PathBuf,
    tool_env: BTreeMap<String, String>,
    dialogue: Dialogue,
    folder: TempDir,
}

impl Scratch {
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("project");
        fs::create_dir(&root).unwrap();
        Self { root, tool_env: ados_session::tool_env(), dialogue: Dialogue::default(), folder }
    }

    pub(crate) fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub(crate) fn read(&self, path: &str) -> Vec<u8> {
        fs::read(self.root.join(path)).unwrap()
    }

    /// `None` if the command passes.
    pub(crate) fn run(&self, command: &str) -> Option<Diagnosis> {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("exec 2>&1; {command}")]).current_dir(&self.root);
        let output = shell.env("PYTHONDONTWRITEBYTECODE", "1").output().unwrap();
        let options = Options { failed: Some(true), ..Options::default() };
        (!output.status.success()).then(|| diagnose(&output.stdout, &options))
    }

    pub(crate) fn failure<'a>(&'a self, command: &'a str, diagnosis: &'a Diagnosis) -> Failure<'a> {
        let deadline = Instant::now() + Duration::from_secs(600);
        Failure {
            root: &self.root,
            cwd: &self.root,
            command,
            diagnosis,
            tool_env: &self.tool_env,
            snapshots: &[],
            similar: &[],
            hint: None,
            tried: &[],
            dialogue: &self.dialogue,
            settled: None,
            stop: None,
            deadline,
        }
    }

    pub(crate) fn apply(&self, proposal: &Proposal) -> ados_workspace::Result<()> {
        let shadows = self.folder.path().join("shadows");
        let workspace = Workspace::open(&Project::find(&self.root), &shadows)?;
        workspace.apply(&workspace.plan(&proposal.edits)?)
    }

    /// Its edits, if any, and then its commands.
    pub(crate) fn carry_out(&self, proposal: &Proposal) -> Result<(), Box<dyn Error>> {
        if !proposal.edits.is_empty() {
            self.apply(proposal)?;
        }
        for ProposedCommand { command, folder, .. } in &proposal.commands {
            // Installers see the wheels that a case put beside its project, and no index.
            let wheels = self.folder.path().join("wheels");
            let output = Command::new("env")
                .arg(command.program())
                .args(command.arguments())
                .current_dir(self.root.join(folder))
                .envs([("PIP_NO_INDEX", "1"), ("UV_OFFLINE", "1"), ("UV_NO_CACHE", "1")])
                .envs([("PIP_FIND_LINKS", &wheels), ("UV_FIND_LINKS", &wheels)])
                .envs([("npm_config_offline", "true"), ("GOPROXY", "off")])
                .output()?;
            if !output.status.success() {
                return Err(
                    format!("{command}: {}", String::from_utf8_lossy(&output.stderr)).into()
                );
            }
        }
        Ok(())
    }
}
