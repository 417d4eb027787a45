//! Whether a command, or a script or Makefile that it runs, has a use of its own for `PYTHONPATH`.
//!
//! Such a command must find the variable as the user left it: `PYTHONPATH ?= src` does nothing
//! once it is set, and `$PYTHONPATH:src` takes in the current folder only while it isn't.

use std::collections::{BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

/// The files that a program reads without being told to.
const IMPLIED: [(&str, &[&str]); 9] = [
    ("make", &["GNUmakefile", "makefile", "Makefile"]),
    ("just", &["justfile", "Justfile", ".env"]),
    ("task", &["Taskfile.yml", "Taskfile.yaml"]),
    ("npm", &["package.json"]),
    ("pnpm", &["package.json"]),
    ("yarn", &["package.json"]),
    ("pipenv", &[".env"]),
    ("pdm", &["pyproject.toml"]),
    ("poe", &["pyproject.toml"]),
];
/// A file with no extension may be a script too.
const SCRIPT_EXTENSIONS: [&str; 5] = ["sh", "bash", "zsh", "mk", "env"];
const MOST_FILES: usize = 32;
const LARGEST_FILE: u64 = 256 << 10;

pub(super) fn mention_python_path(command: &str, cwd: &Path) -> bool {
    let mut unread = VecDeque::from([(command.to_owned(), cwd.to_owned())]);
    let mut seen = BTreeSet::new();
    while let Some((text, folder)) = unread.pop_front() {
        if text.contains("PYTHONPATH") {
            return true;
        }
        for file in files_named_in(&text, [cwd, &folder]) {
            let is_small = |about: fs::Metadata| about.is_file() && about.len() <= LARGEST_FILE;
            if seen.len() < MOST_FILES
                && fs::metadata(&file).is_ok_and(is_small)
                && seen.insert(file.clone())
                && let (Ok(bytes), Some(folder)) = (fs::read(&file), file.parent())
                && !bytes.contains(&0)
            {
                unread.push_back((String::from_utf8_lossy(&bytes).into(), folder.into()));
            }
        }
    }
    false
}

/// They need not exist.
fn files_named_in(text: &str, [cwd, own_folder]: [&Path; 2]) -> BTreeSet<PathBuf> {
    let is_break = |c: char| !c.is_alphanumeric() && !"/._-+".contains(c);
    let words: BTreeSet<_> = text.split(is_break).filter(|word| !word.is_empty()).collect();
    let is_script = |word: &&str| {
        Path::new(word).extension().is_none_or(|end| SCRIPT_EXTENSIONS.iter().any(|it| end == *it))
    };
    // The second is for `$(dirname "$0")/env.sh`.
    let places = |word: &str| [cwd.join(word), own_folder.join(word.trim_start_matches('/'))];
    let mut files: BTreeSet<_> = words.iter().copied().filter(is_script).flat_map(places).collect();

    // As in `make -C server` and `cd server && make`.
    let folders: Vec<_> =
        files.iter().filter(|path| path.is_dir()).cloned().chain([cwd.into()]).collect();
    let is_run = |program: &str| {
        words
            .iter()
            .any(|word| word.rsplit('/').next().is_some_and(|it| it.eq_ignore_ascii_case(program)))
    };
    let implied = IMPLIED.iter().filter(|(program, _)| is_run(program)).flat_map(|row| row.1);
    files.extend(implied.flat_map(|name| folders.iter().map(move |folder| folder.join(name))));
    files
}

#[test]
fn only_the_files_that_the_command_leads_to_are_read() {
    let project = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("Makefile", "all:\n\t$(MAKE) -C server"),
        ("server/Makefile", "export PYTHONPATH ?= src"),
        ("scripts/test", ". \"$(dirname \"$0\")/env.sh\""),
        ("scripts/env.sh", "PYTHONPATH=src"),
        ("loop.sh", "sh loop.sh"),
        ("main.py", "# Needs PYTHONPATH."),
    ] {
        let path = project.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    for command in ["PYTHONPATH=src pytest", "make", "/usr/bin/make test", "./scripts/test"] {
        assert!(mention_python_path(command, project.path()), "{command}");
    }
    for command in ["pytest server", "python main.py", "sh loop.sh"] {
        assert!(!mention_python_path(command, project.path()), "{command}");
    }
}
