//! Seeded, so every run tries the same cases. `PROPTEST_CASES` asks for more.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use ados_workspace::{Change, Edit, Error};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::support::*;

/// Few, so that paths meet, and awkward.
const NAMES: &[&[u8]] =
    &[b"a", b"A", b"b.py", b"a b", b"-\n\"\\\t", b"\xff\xfe", b".gitattributes", b"*"];
const PIECES: &[&[u8]] = &[b"a\n", b"b\n", b"b\r\n", b"\n", b"  c", b"\r", b"\t", b"\xe9", b"\0"];

#[derive(Clone, Debug)]
enum Node {
    File(Vec<u8>, u32),
    Symlink(&'static str),
    Folder(u32),
}

fn config(cases: u32) -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

fn path() -> impl Strategy<Value = PathBuf> {
    vec(select(NAMES), 1..4).prop_map(|names| names.into_iter().map(OsStr::from_bytes).collect())
}

fn bytes() -> impl Strategy<Value = Vec<u8>> {
    vec(select(PIECES), 0..8).prop_map(|pieces| pieces.concat())
}

fn nodes() -> impl Strategy<Value = Vec<(PathBuf, Node)>> {
    let modes = select(&[0o644, 0o600, 0o755, 0o444, 0o664, 0o711, 0o2750][..]);
    let node = prop_oneof![
        4 => (bytes(), modes).prop_map(|(bytes, mode)| Node::File(bytes, mode)),
        1 => select(&["a", "..", "nowhere", "../a"][..]).prop_map(Node::Symlink),
        1 => select(&[0o755, 0o700, 0o1777][..]).prop_map(Node::Folder),
    ];
    vec((path(), node), 0..14)
}

/// Puts each node in the place of whatever is in its way.
fn build(project: &Scratch, nodes: &[(PathBuf, Node)]) {
    for (path, node) in nodes {
        let mut at = project.root.clone();
        for name in path {
            fs::create_dir_all(&at).unwrap();
            at.push(name);
            let _ = fs::remove_file(&at);
        }
        let _ = fs::remove_dir_all(&at);
        let chmod = |mode: &u32| fs::set_permissions(&at, Permissions::from_mode(*mode));
        let built = match node {
            Node::File(bytes, mode) => fs::write(&at, bytes).and_then(|()| chmod(mode)),
            Node::Folder(mode) => fs::create_dir(&at).and_then(|()| chmod(mode)),
            Node::Symlink(target) => symlink(target, &at),
        };
        built.unwrap();
    }
}

/// An edit of one of the project's own paths, or of a new one.
fn edit(project: &Scratch, (kind, which, new_path, new): &(u8, Index, PathBuf, Vec<u8>)) -> Edit {
    let paths: Vec<_> = project.tree().into_keys().chain([new_path.clone()]).collect();
    let path = which.get(&paths).clone();
    let old = fs::read(project.path(&path)).unwrap_or_default();
    let span = old.len() / 3..old.len() / 2;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    match kind {
        0 => create(new_path, new),
        1 => delete(path),
        2 => Edit::SetMode { path, mode: 0o740 },
        3 => Edit::ReplaceText { path, old: text(&old[span.start..]), new: text(new) },
        _ => Edit::ReplaceSpan { path, expected: old[span.clone()].into(), span, new: new.clone() },
    }
}

proptest! {
    #![proptest_config(config(32))]

    #[test]
    fn restore_brings_back_any_tree(first in nodes(), second in nodes()) {
        let project = Scratch::new(&[]);
        build(&project, &first);
        let (before, checkpoint) = (project.tree(), project.workspace.checkpoint("").unwrap());
        build(&project, &second);
        let after = project.tree();

        let changes = [project.workspace.changes_since(&checkpoint).unwrap()];
        project.workspace.revert(&changes).unwrap();
        prop_assert_eq!(&project.tree(), &before);
        project.workspace.reapply(&changes).unwrap();
        prop_assert_eq!(&project.tree(), &after);

        let restored = project.workspace.restore(&checkpoint).unwrap();
        prop_assert_eq!(&project.tree(), &before);
        project.workspace.restore(&restored.saved).unwrap();
        prop_assert_eq!(&project.tree(), &after);
    }

    #[test]
    fn undo_brings_back_any_tree(
        start in nodes(),
        proposals in vec(vec((0..5_u8, any::<Index>(), path(), bytes()), 1..3), 1..7),
    ) {
        let project = Scratch::new(&[]);
        build(&project, &start);
        let before = project.tree();
        let mut changes: Vec<Change> = Vec::new();
        for proposal in &proposals {
            let edits: Vec<_> = proposal.iter().map(|choice| edit(&project, choice)).collect();
            match project.workspace.plan(&edits) {
                Err(error) => prop_assert!(error.is_bad_proposal(), "{error}"),
                Ok(change) => {
                    project.workspace.apply(&change).unwrap();
                    changes.push(serde_json::from_str(&serde_json::to_string(&change).unwrap()).unwrap());
                }
            }
        }
        let after = project.tree();
        for _ in 0..2 {
            project.workspace.revert(&changes).unwrap();
            prop_assert_eq!(&project.tree(), &before);
        }
        project.workspace.reapply(&changes).unwrap();
        prop_assert_eq!(&project.tree(), &after);
    }

    /// Each line is changed by nobody, by the repair or by the user, in one of three ways.
    #[test]
    fn undo_keeps_every_line_of_the_user(fates in vec((0..4_u8, 0..3_u8), 1..10)) {
        let render = |authors: &[u8]| -> String {
            let line = |(n, (author, how)): (usize, &(u8, u8))| match how {
                _ if !authors.contains(author) => format!("{n}\n"),
                0 => String::new(),
                1 => format!("{n} by {author}\n"),
                _ => format!("{n}\nafter {n} by {author}\n"),
            };
            fates.iter().enumerate().map(line).collect::<String>() + "end\n"
        };
        let project = Scratch::new(&[("f", &render(&[]))]);
        let change = project.apply(&[delete("f"), create("f", render(&[0])), create("g", "")]);
        project.write("f", render(&[0, 1]));
        let are_neighbours = fates.windows(2).any(|pair| pair[0].0 + pair[1].0 == 1);
        match project.workspace.revert(&[change]) {
            Err(Error::Overlap(_)) if are_neighbours => prop_assert_eq!(project.read("f"), render(&[0, 1])),
            outcome => {
                outcome.unwrap();
                prop_assert_eq!(project.read("f"), render(&[1]));
            }
        }
    }
}
