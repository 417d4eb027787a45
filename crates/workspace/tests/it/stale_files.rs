use std::fs;
use std::process::Command;

use ados_testkit::require;

use crate::support::*;

#[test]
fn a_changed_file_is_newer_than_what_was_built_just_before() {
    let project = Scratch::new(&[("a.c", "1\n")]);
    let checkpoint = project.workspace.checkpoint("").unwrap();
    let changes = [project.workspace.plan(&[replace("a.c", "1", "2")]).unwrap()];
    let workspace = &project.workspace;
    let steps: [&dyn Fn(); 5] = [
        &|| workspace.apply(&changes[0]).unwrap(),
        &|| workspace.revert(&changes).unwrap(),
        &|| workspace.reapply(&changes).unwrap(),
        &|| workspace.refresh(changes[0].paths()).unwrap(),
        &|| drop(workspace.restore(&checkpoint).unwrap()),
    ];
    let time = |path| fs::metadata(project.path(path)).unwrap().modified().unwrap();
    for step in steps {
        project.write("a.o", "");
        let built = time("a.o");
        step();
        assert!(time("a.c") > built);
    }
}

#[test]
fn python_never_runs_the_old_code() {
    require!("python3");
    let project = Scratch::new(&[("value.py", "print(1)\n")]);
    let run = |code: &str| {
        // Unchecked bytecode is used whatever the source's time, so only its removal can pass.
        let code = format!(
            "import compileall as c, py_compile as p; {code}; \
            c.compile_dir('.', quiet=1, invalidation_mode=p.PycInvalidationMode.UNCHECKED_HASH, force=True)"
        );
        let mut python = Command::new("python3");
        python.args(["-c", &code]).env_remove("PYTHONPYCACHEPREFIX").current_dir(&project.root);
        String::from_utf8(python.output().unwrap().stdout).unwrap()
    };
    assert_eq!(run("import value"), "1\n");
    project.write("__pycache__/value.cpython-312-pytest-8.3.4.pyc", "");
    project.write("__pycache__/values.cpython-312.pyc", "");

    let change = project.apply(&[replace("value.py", "1", "2"), create("extra/__init__.py", "")]);
    assert!(!project.path("__pycache__/value.cpython-312-pytest-8.3.4.pyc").exists());
    assert!(project.path("__pycache__/values.cpython-312.pyc").exists());
    assert_eq!(run("import value, extra"), "2\n");

    project.workspace.revert(&[change]).unwrap();
    assert!(!project.path("extra").exists());
    assert_eq!(run("import value"), "1\n");
}
