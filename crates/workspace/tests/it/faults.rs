//! Killed processes, full disks, damaged shadows and hostile settings. What needs a process of its
//! own runs as a job in a copy of this test binary.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use ados_workspace::{Change, Error, Project, Workspace};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::support::*;

#[test]
#[ignore = "other tests run it as a child process"]
fn job() {
    let Ok(job) = env::var("JOB") else { return };
    let shadows = PathBuf::from(env::var_os("SHADOWS").unwrap());
    let changes: Vec<Change> = serde_json::from_str(&env::var("CHANGES").unwrap()).unwrap();
    let run = || -> Result<(), Error> {
        let workspace = Workspace::open(&Project::find(Path::new(".")), &shadows)?;
        let _lock = workspace.lock_repair("job")?;
        println!("started");
        match job.as_str() {
            "checkpoint" => workspace.checkpoint("").map(drop),
            "restore" => workspace.restore(&workspace.find_checkpoint("last")?).map(drop),
            "apply" => workspace.apply(&changes[0]),
            "checkpoint for ever" => loop {
                workspace.checkpoint("")?;
            },
            "undo and redo for ever" => loop {
                workspace.revert(&changes)?;
                workspace.reapply(&changes)?;
            },
            other => panic!("no job {other}"),
        }
    };
    println!("outcome: {}", run().map_or_else(|error| error.to_string(), |()| "ok".into()));
}

/// `setup` is shell text that runs first.
fn command(project: &Scratch, job: &str, changes: &[Change], setup: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", &format!("{setup}\nexec \"$0\" --ignored --exact faults::job --nocapture")]);
    command.arg(env::current_exe().unwrap()).current_dir(&project.root);
    command.env("JOB", job).env("SHADOWS", &project.shadows);
    command.env("CHANGES", serde_json::to_string(changes).unwrap());
    command
}

fn outcome(command: &mut Command) -> String {
    let output = String::from_utf8(command.output().unwrap().stdout).unwrap();
    output.split_once("outcome: ").expect(&output).1.lines().next().unwrap().to_owned()
}

/// Kills the job and its `git` processes `delay` after it has started, wherever that finds them.
fn kill_after(mut command: Command, delay: Duration) {
    let mut child = command.stdout(Stdio::piped()).process_group(0).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().ends_with("started")));
    thread::sleep(delay);
    kill_process_group(Pid::from_child(&child), Signal::KILL).unwrap();
    assert_eq!(child.wait().unwrap().code(), None, "{:?}", lines.collect::<Vec<_>>());
}

fn delays(count: usize) -> impl Iterator<Item = Duration> {
    noise(count, 7).into_iter().map(|byte| Duration::from_micros(u64::from(byte) * 300))
}

#[test]
fn a_killed_checkpoint_leaves_every_git_folder_and_the_shadow_sound() {
    let project = Scratch::new(&[("a", "1"), ("../library/b", "1")]);
    project.commit_all("../library");
    project.commit_all(".");
    project.git("submodule -q add ../library module");
    project.write("nested/c", "1");
    project.commit_all("nested");

    for (round, delay) in delays(12).enumerate() {
        (0..120).for_each(|n| project.write(format!("data/{n}"), format!("{round} {n}")));
        let before = project.tree();
        kill_after(command(&project, "checkpoint for ever", &[], ""), delay);
        assert_eq!(project.tree(), before);

        let checkpoint = project.workspace.checkpoint("").unwrap();
        project.write("data/7", "changed");
        project.workspace.restore(&checkpoint).unwrap();
        assert_eq!(project.tree(), before);
    }
    project.shadow().prune().unwrap();
    project.git(&format!("-C {} fsck --full", project.shadow_dir().display()));
}

#[test]
fn after_a_kill_each_file_is_old_or_new_and_undo_finishes() {
    let project = Scratch::new(&[("gone", "x"), ("swap", "x")]);
    let mut edits = vec![delete("gone"), delete("swap"), create("swap/a/b", "y")];
    for name in (0..8).map(|n| format!("src/{n}")) {
        project.write(&name, "old\nkept\nend\n");
        edits.push(replace(&name, "old", "new"));
    }
    let changes = [project.apply(&edits)];
    project.write("src/3", "new\nkept\nmine\n");
    let after = project.tree();
    project.workspace.revert(&changes).unwrap();
    let before = project.tree();
    assert_eq!(project.read("src/3"), "old\nkept\nmine\n");

    for delay in delays(40) {
        kill_after(command(&project, "undo and redo for ever", &changes, ""), delay);
        let now = project.tree();
        for path in before.keys().filter(|path| path.starts_with("src")) {
            assert!(now[path] == before[path] || now[path] == after[path], "{path:?}");
        }
        project.workspace.revert(&changes).unwrap();
        assert_eq!(project.tree(), before);
    }
}

#[test]
fn a_write_that_finds_no_room_changes_nothing() {
    // With the signal ignored, a write past the size limit fails as one to a full disk does.
    const NO_ROOM: &str = "trap '' XFSZ; ulimit -f 64";
    let project = Scratch::new(&[("a", "old"), ("b", "old")]);
    let before = project.tree();
    let edits = [delete("a"), replace("b", "old", "new"), create("c/big", noise(100_000, 1))];
    let changes = [project.workspace.plan(&edits).unwrap()];
    let refusal = outcome(&mut command(&project, "apply", &changes, NO_ROOM));
    assert!(refusal.starts_with("cannot write") && refusal.contains("c/big"), "{refusal}");
    assert_eq!(project.tree(), before);

    // A restore must not go ahead when the checkpoint before it can't be written.
    project.workspace.checkpoint("").unwrap();
    project.write("unsaved", noise(100_000, 2));
    let before = project.tree();
    assert!(
        outcome(&mut command(&project, "restore", &[], NO_ROOM))
            .starts_with("`git fast-import` failed")
    );
    assert_eq!(project.tree(), before);
    assert_eq!(outcome(&mut command(&project, "restore", &[], "")), "ok");
    assert!(!project.path("unsaved").exists());
}

#[test]
fn damage_to_the_shadow_never_reaches_the_project() {
    let project = Scratch::new(&[("a", "hello\n"), ("b", "")]);
    let checkpoint = project.workspace.checkpoint("").unwrap();
    let cache = project.shadow_dir().join("stat-cache");
    let whole = fs::read(&cache).unwrap();
    fs::remove_file(project.path("b")).unwrap();
    for length in [0, 20, whole.len() - 38, whole.len() - 1] {
        fs::write(&cache, &whole[..length]).unwrap();
        assert_eq!(paths(&project.workspace.changes_since(&checkpoint).unwrap()), ["b"]);
    }

    let change = project.apply(&[replace("a", "hello\n", "")]);
    let objects = project.shadow_dir().join("objects");
    let hello = objects.join("ce/013625030ba8dba906f756967f9e9ca394464a");
    fs::remove_file(&hello).unwrap();
    fs::copy(objects.join("e6/9de29bb2d1d6434b8b29ae775ad8c2e48c5391"), &hello).unwrap();
    let before = project.tree();
    assert!(project.workspace.revert(&[change]).unwrap_err().to_string().ends_with("is corrupt"));
    assert_eq!(project.tree(), before);
}

#[test]
fn attributes_filters_hooks_and_git_settings_have_no_effect() {
    let attributes = "* text=auto eol=lf ident filter=lfs\n*.txt working-tree-encoding=UTF-16\n";
    let project = Scratch::new(&[("a.txt", "$Id$\r\nb\n"), ("weights.bin", "\0\r\n")]);
    project.commit_all(".");
    project.write(".gitattributes", attributes);
    project.write("git~1", "a name that Git refuses by default");
    let (home, ran) = (project.temp.path().join("home"), project.temp.path().join("ran"));
    let trap = home.join("hooks/reference-transaction");
    project.write(&trap, format!("#!/bin/sh\ntouch '{}'\n", ran.display()));
    fs::set_permissions(&trap, fs::Permissions::from_mode(0o755)).unwrap();
    let (shown_trap, shown_home) = (trap.display(), home.display());
    let config = format!(
        "[core]\nautocrlf = true\nfileMode = false\nfsmonitor = {shown_trap}\nhooksPath = {shown_home}/hooks\n\
         excludesFile = {shown_home}/ignore\n[filter \"lfs\"]\nclean = {shown_trap}\nsmudge = {shown_trap}\n"
    );
    project.write(home.join("ignore"), "*\n");
    project.write(home.join(".gitconfig"), &config);
    project.write(".git/config", project.read(".git/config") + &config);
    let hostile = |job| {
        let mut command = command(&project, job, &[], "");
        command.env("HOME", &home).env("GIT_CONFIG_GLOBAL", home.join(".gitconfig"));
        command.env("GIT_DIR", project.path(".git")).env("GIT_TRACE", &ran);
        command.env("GIT_OBJECT_DIRECTORY", project.path(".git/objects"));
        command.env("GIT_INDEX_FILE", project.path(".git/index")).env("GIT_NAMESPACE", "other");
        outcome(command.env("GIT_DEFAULT_HASH", "sha256"))
    };

    let before = project.tree();
    assert_eq!(hostile("checkpoint"), "ok");
    for path in ["a.txt", "weights.bin", "git~1"] {
        fs::remove_file(project.path(path)).unwrap();
    }
    assert_eq!(hostile("restore"), "ok");
    assert_eq!(project.tree(), before);
    assert!(!ran.exists());
}

#[test]
fn a_home_folder_is_refused_even_if_it_is_a_repository() {
    let home = Scratch::new(&[("code/app/main.c", "")]);
    home.git("init -q");
    home.sparse("disk.img", 5 << 30);
    let shadows = home.path(".local/state/ados/projects");
    let checkpoint_in = |folder: &str| {
        let mut command = command(&home, "checkpoint", &[], "");
        outcome(
            command.env("HOME", &home.root).env("SHADOWS", &shadows).current_dir(home.path(folder)),
        )
    };
    for folder in [".", ".."] {
        assert!(checkpoint_in(folder).ends_with("is a home or system folder, not a project"));
    }
    assert!(!shadows.exists());

    assert_eq!(checkpoint_in("code/app"), "ok");
    let [shadow] = &ados_workspace::Shadow::list(&shadows).unwrap()[..] else { panic!() };
    assert_eq!(shadow.project(), home.path("code/app"));
}

#[test]
fn a_broken_setup_is_named() {
    let project = Scratch::new(&[("../file", "")]);
    assert_eq!(
        outcome(command(&project, "checkpoint", &[], "").env("PATH", "/none")),
        "`git` is not installed"
    );
    let error = Workspace::open(&Project::find(&project.root), &project.path("../file/projects"))
        .unwrap_err();
    assert_eq!(error.hint().unwrap(), "set ADOS_HOME to a folder that you can write");
}
