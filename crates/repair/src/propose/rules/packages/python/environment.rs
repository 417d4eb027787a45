//! The Python environment that the command runs in, and how to install into it.

use std::path::{Path, PathBuf};

use crate::propose::code::relative;
use crate::propose::rules::{Fix, Scene};

/// Each manager, and the lock file that shows that a project uses it.
const MANAGERS: &[(&str, &str)] = &[
    ("uv", "uv.lock"),
    ("poetry", "poetry.lock"),
    ("pdm", "pdm.lock"),
    ("pipenv", "Pipfile.lock"),
];

pub(super) enum Environment {
    /// One that a manager keeps in step with the project in `folder`.
    Managed { manager: &'static str, folder: PathBuf },
    /// A virtual environment, by its absolute path.
    Plain(PathBuf),
}

impl Environment {
    /// `None` if the command runs on a Python that is not the project's to change. `near` is the
    /// folder of the code that failed.
    pub(super) fn find(scene: &Scene<'_>, near: &Path) -> Option<Self> {
        let files = &scene.files;
        let launcher = scene.steps().filter(|step| step.has("run")).find_map(|step| {
            let (manager, _) = MANAGERS.iter().find(|(manager, _)| step.program() == *manager)?;
            let manifest = if *manager == "pipenv" { "Pipfile" } else { "pyproject.toml" };
            let manifest =
                files.nearest(&step.folder, manifest).or_else(|| files.nearest(near, manifest))?;
            Some(Self::Managed { manager, folder: manifest.folder().to_owned() })
        });
        if launcher.is_some() {
            return launcher;
        }
        let venv = in_use(scene)?;
        let beside = venv
            .strip_prefix(&files.root)
            .ok()
            .filter(|venv| venv.ends_with(".venv"))
            .and_then(Path::parent);
        let managed = beside.and_then(|folder| {
            let (manager, _) =
                MANAGERS.iter().find(|(_, lock)| files.exists(&folder.join(lock)))?;
            Some(Self::Managed { manager, folder: folder.to_owned() })
        });
        Some(managed.unwrap_or(Self::Plain(venv)))
    }
}

/// The virtual environment that a step names, or else the one whose Python is first on `PATH`.
fn in_use(scene: &Scene<'_>) -> Option<PathBuf> {
    let files = &scene.files;
    let around = |program: PathBuf| {
        program
            .parent()?
            .parent()?
            .canonicalize()
            .ok()
            .filter(|venv| venv.join("pyvenv.cfg").is_file())
    };
    let named = scene.steps().find_map(|step| {
        let shebang = || {
            let script = files.get(&files.join(&step.folder, &step.words.first()?.text)?)?;
            around(files.root.join(&step.folder).join(script.line(1).strip_prefix("#!")?.trim()))
        };
        let mut words = step.words.iter().take(4).filter(|word| word.text.contains("/bin/"));
        words
            .find_map(|word| around(files.root.join(&step.folder).join(&word.text)))
            .or_else(shebang)
    });
    let programs = scene
        .steps()
        .map(|step| step.program())
        .filter(|name| regex!(r"^(python[\d.]*|pytest|mypy)$").is_match(name));
    let on_path = programs.chain(["python3"]).find_map(|name| scene.which(name));
    // A tool's own environment, as from pipx, is on `PATH` without being active.
    let is_meant = |venv: &PathBuf| {
        venv.starts_with(&files.root)
            || scene.variable("VIRTUAL_ENV").is_some_and(|active| {
                Path::new(active).canonicalize().is_ok_and(|active| active == *venv)
            })
    };
    named.or_else(|| around(on_path?).filter(is_meant))
}

/// The names and versions of what a virtual environment holds.
pub(super) fn installed(scene: &Scene<'_>, venv: &Path) -> Vec<(String, String)> {
    let lib = venv.join("lib");
    let entries = scene
        .files
        .list(&lib)
        .into_iter()
        .flat_map(|python| scene.files.list(&lib.join(python).join("site-packages")));
    let read = |entry: String| {
        let (name, version) = entry.strip_suffix(".dist-info")?.split_once('-')?;
        Some((super::manifest::normal(name), version.to_owned()))
    };
    entries.filter_map(read).collect()
}

/// Adds to `fix` the commands that install into `venv`, run in `folder`.
pub(super) fn install(
    scene: &Scene<'_>,
    mut fix: Fix,
    venv: &Path,
    folder: &Path,
    what: &[&str],
) -> Fix {
    let own = venv.strip_prefix(&scene.files.root).ok();
    let shown = own.map_or(venv.display().to_string(), |own| scene.files.shown(own));
    let python =
        own.map_or(venv.display().to_string(), |own| relative(own, folder)) + "/bin/python";
    let lacks_pip = venv.exists() && installed(scene, venv).iter().all(|(name, _)| name != "pip");
    let installer: &[&str] = if lacks_pip && scene.which("uv").is_some() {
        &["uv", "pip", "install", "--python", &python]
    } else {
        if lacks_pip {
            fix = fix
                .then_run(folder, &[&python, "-m", "ensurepip"])
                .lasting(format!("installs pip into {shown}"));
        }
        &[&python, "-m", "pip", "install"]
    };
    let caution = own
        .is_none()
        .then(|| format!("{shown} is outside the project, and other projects may use it"));
    fix.then_run(folder, &[installer, what].concat())
        .lasting(format!("installs packages into {shown}"))
        .with_caution(caution)
}
