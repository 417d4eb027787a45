use std::fs;

use ados_workspace::{Error, Place};

use crate::support::*;

const FIVE: &str = "1\n2\n3\n4\n5\n";

#[test]
fn undo_restores_the_paths_of_the_change_and_no_others() {
    let project = Scratch::new(&[
        ("a", FIVE),
        ("gone/b", "b\n"),
        (".gitignore", ".env\n"),
        (".env", "K=1\n"),
    ]);
    project.chmod("gone/b", 0o600);
    let before = project.tree();
    let edits =
        [replace("a", "3", "x"), delete("gone/b"), create("x/y/z", ""), replace(".env", "1", "2")];
    let changes = [project.apply(&edits)];
    let after = project.tree();

    for _ in 0..2 {
        project.workspace.revert(&changes).unwrap();
        assert_eq!(project.tree(), before);
    }
    for _ in 0..2 {
        project.workspace.reapply(&changes).unwrap();
        assert_eq!(project.tree(), after);
    }
    fs::remove_dir(project.path("gone")).unwrap();
    project.workspace.revert(&changes).unwrap();
    assert_eq!(project.read("gone/b"), "b\n");
}

#[test]
fn what_the_command_wrote_survives_a_rollback() {
    let project = Scratch::new(&[("a", FIVE)]);
    let change = project.apply(&[replace("a", "3", "x"), create("out/keep", "")]);
    project.write("out/r.jsonl", "results\n");
    project.workspace.revert(&[change]).unwrap();
    assert_eq!(project.read("out/r.jsonl"), "results\n");
    assert!(!project.path("out/keep").exists());
}

#[test]
fn a_file_too_large_for_a_checkpoint_is_saved_before_an_edit() {
    let project = Scratch::new(&[]);
    project.sparse("data", 17 << 20);
    let change = project.apply(&[delete("data")]);
    project.workspace.revert(&[change]).unwrap();
    assert!(fs::read(project.path("data")).unwrap() == vec![0; 17 << 20]);
}

#[test]
fn a_half_staged_file_keeps_its_index() {
    let project = Scratch::new(&[("a", FIVE)]);
    project.commit_all(".");
    project.write("a", "staged\n2\n3\n4\n5\n");
    project.git("add a");
    project.write("a", "staged\n2\n3\n4\nunstaged\n");
    let before = project.tree();

    let checkpoint = project.workspace.checkpoint("").unwrap();
    let change = project.apply(&[replace("a", "3", "x")]);
    project.workspace.revert(&[change]).unwrap();
    assert_eq!(project.tree(), before);
    project.write("a", "other\n");
    project.workspace.restore(&checkpoint).unwrap();
    assert_eq!(project.tree(), before);
}

#[test]
fn undoing_one_repair_keeps_another_unless_they_overlap() {
    let project = Scratch::new(&[("a", FIVE), ("b", FIVE)]);
    let first = [project.apply(&[replace("a", "2", "first"), create("c", "")])];
    project.apply(&[replace("b", "2", "second")]);
    let third = project.apply(&[replace("a", "1\nfirst", "0\n1\nthird")]);

    let before = project.tree();
    let error = project.workspace.revert(&first).unwrap_err();
    assert_eq!(error.to_string(), "later edits overlap the change in \"a\" at line 3");
    assert_eq!(project.tree(), before);

    project.workspace.revert(&[third]).unwrap();
    project.workspace.revert(&first).unwrap();
    assert_eq!([project.read("a"), project.read("b")], [FIVE, "1\nsecond\n3\n4\n5\n"]);
}

#[test]
fn undo_merges_around_later_edits_or_refuses() {
    // The original, the repair's result, the user's edit of that, and what undo leaves.
    let cases = [
        ("a\nb\nc\n", "a\nB\nc\n", "A\nB\nC\n", Some("A\nb\nC\n")),
        ("a\nb\nc\nd\n", "a\nB\nc\nd\n", "a\nB\nC\nd\n", Some("a\nb\nC\nd\n")),
        ("a\nb\n", "a\nB\n", "top\na\nB\nend\n", Some("top\na\nb\nend\n")),
        ("a\n", "import os\na\n", "import os\nimport re\na\n", Some("import re\na\n")),
        ("a\nb\nc\n", "a\nc\n", "a\nC\n", None),
        ("a\nb\nc\n", "a\nc\n", "c\n", Some("b\nc\n")),
        ("a\nb\nc\n", "a\nc\n", "a\nmine\nc\n", None),
        ("a\nb\nc\n", "a\nc\n", "a\nb\nC\n", None),
        ("a\r\nb\r\nc", "A\r\nb\r\nc", "A\r\nb\r\nC", Some("a\r\nb\r\nC")),
        ("a\nb", "a\nB\n", "a\nB\nmine\n", None),
        ("a\nb\n", "a\n", "A", None),
        ("a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n", Some("a\nb\nC\n")),
        ("a\n\0\nc\n", "A\n\0\nc\n", "A\n\0\nC\n", None),
        ("x\nx\nk\n", "x\nx\nx\nk\n", "x\nx\nx\nk\nx\n", Some("x\nx\nk\nx\n")),
    ];
    for (original, repaired, edited, expected) in cases {
        let project = Scratch::new(&[("f", original)]);
        let changes = [project.apply(&[delete("f"), create("f", repaired)])];
        project.write("f", edited);
        for _ in 0..2 {
            let outcome = project.workspace.revert(&changes);
            assert_eq!(matches!(outcome, Err(Error::Overlap(_))), expected.is_none(), "{edited:?}");
            assert_eq!(project.read("f"), expected.unwrap_or(edited));
        }
    }
}

#[test]
fn a_created_deleted_or_replaced_file_overlaps_as_a_whole() {
    let project = Scratch::new(&[("deleted", "old\n"), ("edited", FIVE)]);
    let change = project.apply(&[
        create("created", "new\n"),
        delete("deleted"),
        replace("edited", "1", "x"),
    ]);
    project.write("created", "new\nmine\n");
    project.write("deleted", "mine\n");
    fs::remove_file(project.path("edited")).unwrap();
    let Err(Error::Overlap(places)) = project.workspace.revert(&[change]) else { panic!() };
    assert_eq!(
        places,
        ["created", "deleted", "edited"].map(|path| Place { path: path.into(), lines: None })
    );
}

#[test]
fn modes_and_contents_are_undone_apart() {
    let project = Scratch::new(&[("a", FIVE), ("b", FIVE)]);
    project.chmod("b", 0o644);
    let change = project.apply(&[replace("a", "1", "x"), set_mode("b", 0o755)]);
    project.chmod("a", 0o700);
    project.write("b", "mine\n");
    project.workspace.revert(&[change]).unwrap();
    assert_eq!((project.read("a").as_str(), project.mode("a")), (FIVE, 0o700));
    assert_eq!((project.read("b").as_str(), project.mode("b")), ("mine\n", 0o644));
}

#[test]
fn several_changes_are_undone_around_what_came_between_them() {
    let project = Scratch::new(&[("a", FIVE)]);
    let first = project.apply(&[replace("a", "1", "first")]);
    project.write("a", "first\n2\n3\n4\nmine\n");
    let changes = [first, project.apply(&[replace("a", "first", "second")])];
    for _ in 0..2 {
        project.workspace.revert(&changes).unwrap();
        assert_eq!(project.read("a"), "1\n2\n3\n4\nmine\n");
    }
    for _ in 0..2 {
        project.workspace.reapply(&changes).unwrap();
        assert_eq!(project.read("a"), "second\n2\n3\n4\nmine\n");
    }
}

#[test]
fn a_change_that_was_never_applied_is_passed_over() {
    for (now, expected) in
        [("first\n2\n3\n4\n5\n", FIVE), ("first\n2\n3\n4\nmine\n", "1\n2\n3\n4\nmine\n")]
    {
        let project = Scratch::new(&[("a", FIVE)]);
        let first = project.apply(&[replace("a", "1", "first")]);
        let second = project.workspace.plan(&[replace("a", "first", "second"), create("b", "")]);
        project.write("a", now);
        project.workspace.revert(&[first, second.unwrap()]).unwrap();
        assert_eq!(project.read("a"), expected);
    }
}

#[test]
fn one_repair_at_a_time() {
    let project = Scratch::new(&[]);
    drop(project.workspace.lock_repair("a-longer-earlier-id").unwrap());
    let _held = project.workspace.lock_repair("k3x9").unwrap();
    let second = project.workspace.lock_repair("other");
    assert!(matches!(second, Err(Error::Busy { holder }) if holder == "k3x9"));
}
