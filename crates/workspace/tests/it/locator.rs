use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use ados_workspace::{Locator, Project};
use tempfile::TempDir;

fn repository(files: &[&str]) -> (TempDir, PathBuf) {
    let temp = TempDir::new().unwrap();
    let root = temp.path().canonicalize().unwrap().join("shop");
    for file in files.iter().chain(&[".git/HEAD"]).map(|file| root.join(file)) {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, "").unwrap();
    }
    (temp, root)
}

#[track_caller]
fn check(root: &Path, cwd: &str, cases: &[(&str, Option<&str>)]) {
    let cwd = root.join(cwd);
    let mut locator = Locator::new(&Project::find(&cwd), &cwd);
    for (logged, expected) in cases {
        assert_eq!(locator.locate(logged), expected.map(|file| root.join(file)), "{logged}");
    }
}

#[test]
fn the_project_is_the_nearest_work_tree_or_else_the_folder() {
    let (temp, root) = repository(&["src/deep/a.c", "module/.git", "module/src/b.c"]);
    assert_eq!(Project::find(&root.join("src/deep")).root(), root);
    assert_eq!(Project::find(&root.join("module/src")).root(), root.join("module"));
    symlink(root.join("src"), temp.path().join("link")).unwrap();
    assert_eq!(Project::find(&temp.path().join("link")).root(), root);
    fs::remove_dir_all(root.join(".git")).unwrap();
    assert_eq!(Project::find(&root.join("src")).root(), root.join("src"));
}

#[test]
fn the_list_of_files_has_no_environments() {
    let (_temp, root) = repository(&["b.py", "a/c.py", "env/pyvenv.cfg", "node_modules/d.js"]);
    let files = Locator::new(&Project::find(&root), &root).files();
    assert_eq!(files, [root.join("a/c.py"), root.join("b.py")]);
}

#[test]
fn relative_paths_count_from_the_folder_its_parents_or_a_subfolder() {
    let (_temp, root) = repository(&[
        "crates/cart/src/lib.rs",
        "src/lib.rs",
        "native/io/read.c",
        "native/a/util.c",
        "native/b/util.c",
    ]);
    let cart = Some("crates/cart/src/lib.rs");
    check(&root, "crates/cart", &[("src/lib.rs", cart), ("crates/cart/src/lib.rs", cart)]);
    let read = Some("native/io/read.c");
    check(&root, "", &[("read.c", read), ("../io/read.c", read), ("native\\io\\read.c", read)]);
    check(&root, "", &[("util.c", None), ("../sysdeps/unix/read.c", None), ("", None)]);
}

#[test]
fn paths_of_other_machines_match_by_their_longest_suffix() {
    let (_temp, root) =
        repository(&["src/lib.rs", "cart/src/lib.rs", "py/a/util.py", "py/b/util.py", "py/run.py"]);
    let cases = [
        ("/home/runner/work/shop/shop/src/lib.rs", Some("src/lib.rs")),
        ("/home/runner/work/shop/shop/cart/src/lib.rs", Some("cart/src/lib.rs")),
        ("D:\\a\\shop\\shop\\py\\b\\util.py", Some("py/b/util.py")),
        ("file:///usr/src/app/run.py", Some("py/run.py")),
        ("/srv/shop/util.py", None),
    ];
    check(&root, "", &cases);
}

#[test]
fn files_of_the_system_and_of_dependencies_are_never_project_files() {
    let installed = "env/lib/python3.12/site-packages/six.py";
    let (temp, root) =
        repository(&["src/lib.rs", "stdio.h", "six.py", "json/decoder.py", installed]);
    let neighbour = temp.path().join("stdio.h");
    fs::write(&neighbour, "").unwrap();
    symlink(&neighbour, root.join("linked.h")).unwrap();
    let (installed, deleted) = (root.join(installed), root.join("old/six.py"));
    let logged = [
        "/usr/include/stdio.h",
        "/home/runner/.cargo/registry/src/index/itoa-1.0.0/src/lib.rs",
        "/rustc/59807616e/library/core/src/lib.rs",
        "library/std/src/lib.rs",
        "/opt/env/lib/python3.12/json/decoder.py",
        "C:\\Python312\\Lib\\json\\decoder.py",
        "linked.h",
        "../stdio.h",
        installed.to_str().unwrap(),
        deleted.to_str().unwrap(),
        neighbour.to_str().unwrap(),
    ];
    check(&root, "", &logged.map(|logged| (logged, None)));
}
