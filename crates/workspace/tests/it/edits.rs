use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use ados_workspace::{BadEdit, Change, Error, Project, Workspace};

use crate::support::*;

#[test]
fn every_kind_of_edit_applies_in_one_change() {
    let project =
        Scratch::new(&[("a.c", "int x = 1\n"), ("old.c", "gone\n"), ("run.sh", "true\n")]);
    let before = project.tree();
    let edits = [
        replace("a.c", "x = 1;", "y = 1;"),
        span("a.c", 9, "", ";"),
        span("a.c", 0, "int", "long"),
        span("a.c", 9, "", ";"),
        delete(project.path("old.c")),
        create("new/deep/b.c", "one\n"),
        replace("./new/deep/b.c", "one", "two"),
        set_mode("run.sh", 0o750),
    ];
    let change = project.workspace.plan(&edits).unwrap();
    assert_eq!(project.tree(), before);
    assert_eq!(paths(&change), ["a.c", "new/deep/b.c", "old.c", "run.sh"]);

    project.workspace.apply(&change).unwrap();
    assert_eq!(project.read("a.c"), "long y = 1;\n");
    assert_eq!(project.read("new/deep/b.c"), "two\n");
    assert_eq!(project.mode("new/deep/b.c"), project.mode("a.c"));
    assert_eq!(project.mode("run.sh"), 0o750);
    assert_eq!(project.tree().len(), 5);
}

#[test]
fn one_stale_edit_stops_them_all() {
    let project = Scratch::new(&[("a", "a\n"), ("b", "b\n")]);
    assert_eq!(project.refusal(&[delete("a"), replace("b", "stale", "x")]), BadEdit::NoMatch);
    assert_eq!(
        project.refusal(&[delete("a"), span("b", 0, "c", "x")]),
        BadEdit::SpanMismatch(0..1)
    );
}

#[test]
fn a_file_changed_since_the_preview_is_not_overwritten() {
    let meddlers: [fn(&Scratch); 5] = [
        |project| project.write("b", "B\n"),
        |project| project.chmod("b", 0o700),
        |project| project.write("new/c", "mine\n"),
        // These two show only once the other files have been switched.
        |project| project.write("new", "a file where the folder goes\n"),
        |project| project.write("new/c/d", "a folder where the file goes\n"),
    ];
    for meddle in meddlers {
        let project = Scratch::new(&[("a", "a\n"), ("b", "b\n")]);
        let edits =
            [delete("a"), replace("b", "b", "x"), create("made/e", ""), create("new/c", "")];
        let change = project.workspace.plan(&edits).unwrap();
        meddle(&project);
        let before = project.tree();
        let error = project.workspace.apply(&change).unwrap_err();
        assert!(matches!(error, Error::ChangedSincePreview { .. }), "{error}");
        assert_eq!(project.tree(), before);
    }
}

#[test]
fn text_that_occurs_twice_is_refused_with_both_lines() {
    let project = Scratch::new(&[("a", "x = 1\ny\n  x = 1\naaa\n")]);
    let ambiguous = |lines: &[u32]| BadEdit::Ambiguous { lines: lines.into() };
    assert_eq!(project.refusal(&[replace("a", "x = 1", "z")]), ambiguous(&[1, 3]));
    assert_eq!(project.refusal(&[replace("a", "\tx = 1", "\tz")]), ambiguous(&[1, 3]));
    assert_eq!(project.refusal(&[replace("a", "aa", "b")]), ambiguous(&[4, 4]));
}

#[test]
fn loosely_quoted_text_is_found_and_other_bytes_stay() {
    let cases: &[(&[u8], &str, &str, &[u8])] = &[
        (b"a\r\nb\nc\rd\r\n", "b", "B", b"a\r\nB\nc\rd\r\n"),
        (b"a\r\nb\nc\rd\r\n", "a\nb\nc\nd\n", "a\nb\nC\nd\n", b"a\r\nb\nC\rd\r\n"),
        (b"a\r\nb\r\n", "a", "a\nnew", b"a\r\nnew\r\nb\r\n"),
        (b"a\r\nb\r\n", "\nb", "\nc\nd", b"a\r\nc\r\nd\r\n"),
        (b"a\r\nb\r\nc\r\n", "b\n", "", b"a\r\nc\r\n"),
        (b"a\nb\n", "a\r\nb", "x\r\ny\r\nz", b"x\ny\nz\n"),
        (b"a\rb\r", "a\n", "a\nnew\n", b"a\rnew\rb\r"),
        (b"a  \nb\t\nc \n", "a\nb\n", "a\nB\n", b"a  \nB\nc \n"),
        (b"a\nb", "b\n", "b\nc\n", b"a\nb\nc"),
        (b"a\nb", "b\n", "", b"a\n"),
        (
            b"  if x:\n    y\n",
            "if x:\n  y",
            "if x:\n  y\n\nelse:\n  z",
            b"  if x:\n    y\n\n  else:\n    z\n",
        ),
        (b"if x:\n  y\n", "    if x:\n      y\n", "    if w:\n      y\n", b"if w:\n  y\n"),
        (
            b"all:\n\tcc a.c\n",
            "all:\n    cc a.c",
            "all:\n    cc a.c\n    strip a",
            b"all:\n\tcc a.c\n\tstrip a\n",
        ),
        (b"f:\n    a\n", "\ta", "\tif b:\n\t\ta", b"f:\n    if b:\n        a\n"),
        (b"    a\n    b\n", "a\nb", "if c:\n\ta", b"    if c:\n        a\n"),
        (b"x = 1\n  x = 1 \n", "x = 1 \n", "y\n", b"x = 1\n  y\n"),
        (b"\xef\xbb\xbfa \nb\n", "a\nb", "c\nb", b"\xef\xbb\xbfc\nb\n"),
        (b"\xef\xbb\xbfa\n", "\u{feff}a", "b", b"\xef\xbb\xbfb\n"),
        (b"# caf\xe9\nx = 1\n\xff", "x = 1", "x = 2", b"# caf\xe9\nx = 2\n\xff"),
    ];
    let project = Scratch::new(&[]);
    for (file, old, new, expected) in cases {
        project.write("f", file);
        project.apply(&[replace("f", old, new)]);
        let result = fs::read(project.path("f")).unwrap();
        assert_eq!(
            result.escape_ascii().to_string(),
            expected.escape_ascii().to_string(),
            "{old:?}"
        );
    }
}

#[test]
fn edits_that_make_no_sense_say_why() {
    let project = Scratch::new(&[("a", "if x:\n  y\nz\n"), ("dir/b", "")]);
    project.write("latin1", b"caf\xe9\n");
    project.write("utf16", b"\xff\xfea\0b\0");
    let cases = [
        (vec![replace("a", "if x:\n  y\n  z", "w")], BadEdit::NoMatch),
        (vec![replace("a", "", "w")], BadEdit::EmptyText),
        (vec![replace("latin1", "caf", "th\u{e9}")], BadEdit::NotUtf8),
        (vec![replace("utf16", "ab", "c")], BadEdit::NotUtf8),
        (vec![replace("none", "a", "b")], BadEdit::Missing),
        (vec![delete("a"), delete("a")], BadEdit::Missing),
        (vec![delete("dir")], BadEdit::NotAFile),
        (vec![delete(".")], BadEdit::NotAFile),
        (vec![create("a", "")], BadEdit::Exists),
        (vec![create("a/b", "")], BadEdit::ParentIsFile),
        (vec![create("c/d", ""), create("c", "")], BadEdit::ParentIsFile),
        (vec![create("", "")], BadEdit::BadName),
        (vec![create("a\0b", "")], BadEdit::BadName),
        (vec![create("n".repeat(300), "")], BadEdit::BadName),
        (vec![set_mode("a", 0o4755)], BadEdit::BadMode(0o4755)),
        (vec![span("a", 99, "", "w")], BadEdit::SpanMismatch(99..99)),
        (vec![span("a", 0, "if", ""), span("a", 1, "f ", "")], BadEdit::SpansOverlap(0..2, 1..3)),
    ];
    for (edits, expected) in cases {
        assert_eq!(project.refusal(&edits), expected, "{edits:?}");
    }
    for edits in [vec![], vec![replace("a", "y", "y")], vec![create("c", ""), delete("c")]] {
        assert!(matches!(project.workspace.plan(&edits), Err(Error::NoEffect)));
    }
    project.sparse("huge", 5 << 30);
    let error = project.workspace.plan(&[delete("huge")]).unwrap_err();
    assert_eq!(error.to_string(), "cannot edit \"huge\": it is larger than 256 MiB");
    assert!(error.is_bad_proposal());
}

#[test]
fn no_path_leads_out_of_the_project_or_into_git() {
    let project = Scratch::new(&[("a", "a\n"), ("../outside/secret", "s\n"), ("nested/b", "")]);
    project.git("-C nested init -q --separate-git-dir ../store");
    project.git("init -q");
    for (target, link) in [("../outside", "out"), ("../outside/secret", "leak"), (".git", "meta")] {
        symlink(target, project.path(link)).unwrap();
    }
    symlink("../outside/none", project.path("dangling")).unwrap();

    let outside = [
        create("../b", ""),
        create("out/b", ""),
        create("out/../b", ""),
        delete("out/secret"),
        delete(project.temp.path().join("outside/secret")),
        replace("leak", "s", "t"),
        set_mode("leak", 0o777),
    ];
    for edit in outside {
        assert_eq!(project.refusal(&[edit]), BadEdit::OutsideProject);
    }
    for path in
        [".git/hooks/pre-commit", "meta/hooks/x", "new/.GIT/config", "nested/.git", "store/hooks/x"]
    {
        assert_eq!(project.refusal(&[create(path, "")]), BadEdit::Protected, "{path}");
    }
    assert_eq!(project.refusal(&[create("dangling", "")]), BadEdit::Exists);
    assert_eq!(project.refusal(&[create("dangling/b", "")]), BadEdit::Missing);
    assert_eq!(project.refusal(&[create("none/../../b", "")]), BadEdit::Missing);
}

#[test]
fn a_folder_swapped_for_a_symlink_after_the_preview_is_not_followed() {
    let project = Scratch::new(&[("src/a", "a\n")]);
    let changes = [replace("src/a", "a", "b"), create("src/b", "")]
        .map(|edit| project.workspace.plan(&[edit]));
    let outside = project.temp.path().join("outside");
    fs::rename(project.path("src"), &outside).unwrap();
    symlink(&outside, project.path("src")).unwrap();
    let before = tree(&outside);
    for change in changes {
        assert!(matches!(
            project.workspace.apply(&change.unwrap()),
            Err(Error::ChangedSincePreview { .. })
        ));
    }
    assert_eq!(tree(&outside), before);
}

#[test]
fn the_state_folder_inside_a_project_is_neither_edited_nor_saved() {
    let project = Scratch::new(&[("a", ""), (".state/ados.db", "")]);
    let workspace =
        Workspace::open(&Project::find(&project.root), &project.path(".state/projects")).unwrap();
    let error = workspace.plan(&[delete(".state/ados.db")]).unwrap_err();
    assert!(matches!(error, Error::BadEdit { problem: BadEdit::Protected, .. }));
    let first = workspace.checkpoint("").unwrap();
    assert_eq!(workspace.restore(&first).unwrap().saved.files, 1);
}

#[test]
fn links_keep_their_meaning() {
    let project = Scratch::new(&[("real", "a\n"), ("../cache/shared", "a\n")]);
    symlink("real", project.path("link")).unwrap();
    fs::hard_link(project.path("../cache/shared"), project.path("installed")).unwrap();

    let change = project.apply(&[replace("link", "a", "b"), replace("installed", "a", "b")]);
    assert_eq!(paths(&change), ["installed", "real"]);
    assert!(project.path("link").is_symlink());
    assert_eq!(project.read("../cache/shared"), "a\n");

    project.apply(&[delete("link")]);
    assert_eq!(project.read("real"), "b\n");
}

#[test]
fn an_edited_file_keeps_its_mode_owner_and_attributes() {
    let project = Scratch::new(&[("key", "a\n"), ("run", "a\n")]);
    // Only root can give a file away, and only some file systems have attributes.
    let _ = std::os::unix::fs::chown(project.path("key"), Some(1234), Some(1234));
    let _ = rustix::fs::setxattr(
        project.path("key"),
        "user.tag",
        b"x",
        rustix::fs::XattrFlags::empty(),
    );
    project.chmod("key", 0o400);
    project.chmod("run", 0o751);
    let traits = || {
        let metadata = fs::metadata(project.path("key")).unwrap();
        let tag = rustix::fs::getxattr(project.path("key"), "user.tag", &mut [0_u8; 8][..]);
        (metadata.uid(), metadata.gid(), tag, project.mode("key"), project.mode("run"))
    };
    let before = traits();
    project.apply(&[replace("key", "a", "b"), delete("run"), create("run", "b\n")]);
    assert_eq!(traits(), before);
}

#[test]
fn changes_with_one_effect_are_equal_and_their_stored_form_is_fixed() {
    let project = Scratch::new(&[("a", "hello\n")]);
    project.chmod("a", 0o600);
    let by_text = project.workspace.plan(&[replace("a", "hello\n", "")]).unwrap();
    assert_eq!(by_text, project.workspace.plan(&[span("a", 0, "hello\n", "")]).unwrap());

    let stored = concat!(
        r#"{"files":[{"path":"a","#,
        r#""before":{"mode":33152,"blob":"ce013625030ba8dba906f756967f9e9ca394464a"},"#,
        r#""after":{"mode":33152,"blob":"e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"}}]}"#,
    );
    assert_eq!(serde_json::to_string(&by_text).unwrap(), stored);

    let escaping: Change =
        serde_json::from_str(&stored.replace(r#""a""#, r#""../project/a""#)).unwrap();
    assert!(project.workspace.apply(&escaping).unwrap_err().is_bad_proposal());
}
