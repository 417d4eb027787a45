//! Each `logs/FAMILY/NAME.log` has its diagnosis beside it in `NAME.txt`.
//! `UPDATE_EXPECTED=1 cargo test -p ados-diagnose` writes those again.

use std::fs;
use std::path::{Path, PathBuf};

use ados_diagnose::Diagnosis;

use crate::read;

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/logs")
}

pub(crate) fn log(name: &str) -> String {
    fs::read_to_string(folder().join(format!("{name}.log"))).unwrap()
}

/// The name and text of every log.
pub(crate) fn all() -> Vec<(String, String)> {
    let list = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = list(&folder()).filter(|path| path.is_dir()).flat_map(|family| list(&family));
    let logs = files.filter(|path| path.extension().is_some_and(|extension| extension == "log"));
    let name = |path: PathBuf| {
        path.strip_prefix(folder()).unwrap().with_extension("").display().to_string()
    };
    let mut names: Vec<_> = logs.map(name).collect();
    names.sort();
    assert!(!names.is_empty());
    names.into_iter().map(|name| (name.clone(), log(&name))).collect()
}

/// The text output, after the fields that it leaves out.
fn describe(diagnosis: &Diagnosis) -> String {
    let mut text = String::new();
    for error in &diagnosis.errors {
        let or_dash = |field: &Option<String>| field.clone().unwrap_or("-".to_owned());
        text += &format!(
            "{} | tool {} | code {} | test {} | {} frames | {} lines of detail\n",
            error.category,
            or_dash(&error.tool),
            or_dash(&error.code),
            or_dash(&error.test),
            error.stack.len(),
            error.detail.lines().count(),
        );
    }
    text + "---\n" + &diagnosis.render(4000)
}

#[test]
fn each_log_gives_its_expected_diagnosis() {
    let mut wrong = Vec::new();
    for (name, log) in all() {
        let actual = describe(&read(log));
        let expected = folder().join(format!("{name}.txt"));
        if std::env::var_os("UPDATE_EXPECTED").is_some() {
            fs::write(expected, actual).unwrap();
        } else if fs::read_to_string(expected).ok().as_ref() != Some(&actual) {
            println!("{name} gives:\n{actual}");
            wrong.push(name);
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn only_the_clean_logs_have_no_error() {
    for (name, log) in all() {
        assert_eq!(read(log).errors.is_empty(), name.starts_with("clean/"), "{name}");
    }
}
