//! Follows the command into the scripts, Makefiles and package scripts that it runs.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::step::{self, Recipe, RecipeKind, Step, is_shell_script};
use super::{Scene, makefile};
use crate::propose::code::{Files, SourceFile};

const MAX_RECIPES: usize = 100;
const MAKEFILES: &[&str] = &["GNUmakefile", "makefile", "Makefile"];

type Found = (RecipeKind, Rc<SourceFile>, PathBuf);

pub(super) fn recipes(scene: &Scene<'_>) -> Vec<Recipe> {
    let files = &scene.files;
    let in_image = scene.image.as_ref().map(|image| image.recipe(files));
    let mut recipes = vec![in_image.unwrap_or_else(|| shell(scene.command, None, &files.cwd))];
    let mut next = 0;
    while let Some(recipe) = recipes.get(next) {
        let found: Vec<Found> = recipe.steps.iter().flat_map(|step| run_by(files, step)).collect();
        for (kind, file, folder) in found {
            let is_it =
                |known: &Recipe| known.file.as_ref().is_some_and(|own| own.path == file.path);
            if recipes.len() < MAX_RECIPES && !recipes.iter().any(is_it) {
                recipes.push(match kind {
                    RecipeKind::Make => makefile::read(files, file, &folder),
                    RecipeKind::Package => package(file),
                    _ => shell(&file.text, Some(&file), &folder),
                });
            }
        }
        next += 1;
    }
    recipes
}

fn shell(text: &str, file: Option<&Rc<SourceFile>>, folder: &Path) -> Recipe {
    let mut variables = Vec::new();
    let mut steps = step::read(&step::split(text, 0..text.len(), file), folder, &mut variables);
    // The text after `sh -c` is more steps.
    let inner = |step: &Step| {
        let is_shell =
            matches!(step.program(), "sh" | "bash") && step.words.get(1)?.text.ends_with('c');
        let text =
            &step.words.get(2).filter(|_| is_shell && step.words[1].text.starts_with('-'))?.text;
        Some(step::read(&step::split(text, 0..text.len(), None), &step.folder, &mut Vec::new()))
    };
    steps.extend(steps.iter().filter_map(inner).flatten().collect::<Vec<_>>());
    let kind = if file.is_some() { RecipeKind::Shell } else { RecipeKind::Command };
    Recipe { kind, file: file.cloned(), folder: folder.to_owned(), variables, steps }
}

fn package(file: Rc<SourceFile>) -> Recipe {
    let block = regex!(r#""scripts"\s*:\s*\{(?:"(?:\\.|[^"\\])*"|[^"}])*"#).find(&file.text);
    let (start, block) = block.map_or((0, ""), |block| (block.start(), block.as_str()));
    let mut steps = Vec::new();
    for groups in regex!(r#":\s*"((?:\\.|[^"\\])*)""#).captures_iter(block) {
        let span =
            groups.get(1).map_or(0..0, |script| start + script.start()..start + script.end());
        let mut words = step::split(&file.text, span, Some(&file));
        // JSON escapes the shell's quotes.
        words.iter_mut().for_each(|word| word.text = word.text.trim_matches('"').to_owned());
        steps.extend(step::read(&words, file.folder(), &mut Vec::new()));
    }
    let folder = file.folder().to_owned();
    Recipe { kind: RecipeKind::Package, file: Some(file), folder, variables: Vec::new(), steps }
}

fn run_by(files: &Files, step: &Step) -> Vec<Found> {
    let has = |names: &[&str]| step.words.iter().any(|word| names.contains(&word.name()));
    if has(&["make", "gmake", "$(MAKE)", "${MAKE}"]) {
        return makefiles(files, step);
    }
    if has(&["npm", "yarn", "pnpm"]) {
        let to = step.value_of(&["--prefix", "--cwd", "--dir"]).unwrap_or(".");
        let manifest = files.nearest(&step::moved(&step.folder, to, None), "package.json");
        return Vec::from_iter(manifest.map(|file| (RecipeKind::Package, file, PathBuf::new())));
    }
    let runs_its_argument =
        has(&["sh", "bash", "dash", "zsh"]) || matches!(step.program(), "." | "source" | "timeout");
    let script = |word: &step::Word| {
        let path = match word.text.starts_with('/') {
            true => files.join(&step.folder, &word.text)?,
            false => step::moved(&step.folder, &word.text, word.file.as_deref()),
        };
        let file = files.get(&path)?;
        let is_script = is_shell_script(&file) || matches!(step.program(), "." | "source");
        is_script.then(|| (RecipeKind::Shell, file, step.folder.clone()))
    };
    let words = step.words.iter().take(if runs_its_argument { usize::MAX } else { 1 });
    Vec::from_iter(words.filter_map(script).next())
}

fn makefiles(files: &Files, step: &Step) -> Vec<Found> {
    let to = step.value_of(&["-C", "--directory"]).unwrap_or(".");
    let found = if to.contains('$') {
        // It loops over folders.
        let below =
            files.named(MAKEFILES).into_iter().filter(|file| file.path.starts_with(&step.folder));
        below.map(|file| (file.folder().to_owned(), file)).collect()
    } else {
        let folder = files.join(&step.folder, to).unwrap_or_default();
        let given = step.value_of(&["-f", "--file"]);
        let names = given.as_ref().map_or(MAKEFILES, std::slice::from_ref);
        let file = names.iter().find_map(|name| files.get(&files.join(&folder, name)?));
        Vec::from_iter(file.map(|file| (folder, file)))
    };
    // An edit to one that CMake or configure wrote would be lost.
    let is_written = |file: &SourceFile| !regex!("(?i)^#.*generated").is_match(file.line(1));
    let written = found.into_iter().filter(|(_, file)| is_written(file));
    written.map(|(folder, file)| (RecipeKind::Make, file, folder)).collect()
}
