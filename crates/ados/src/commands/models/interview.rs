//! The questions that `models setup` asks at a terminal.

use std::io::{self, Write};

use ados_model::{Host, ModelConfig, Provider, installed_in_ollama};

use crate::error::{CliError, Result};
use crate::output::{self, BOLD, safe};

const HUB_EXAMPLE: &str = "Qwen/Qwen2.5-Coder-7B-Instruct-GGUF:Q4_K_M";

pub(super) fn choose_model(host: &Host) -> Result<ModelConfig> {
    let places = [
        "At a hosted service, with a key. Your code is sent there",
        "In my Ollama",
        "On this machine, from a GGUF file or Hugging Face. This needs llama-server",
        "At another server that is compatible with OpenAI's",
    ];
    match choose("Where should the model run?", &places, 0)? {
        0 => hosted(host),
        1 => ollama(host),
        2 => local(),
        _ => compatible(),
    }
}

fn hosted(host: &Host) -> Result<ModelConfig> {
    let services: Vec<_> = Provider::ALL.into_iter().filter(|it| it.is_hosted()).collect();
    let describe = |service: &Provider| {
        let variable = service.key_variable(host).unwrap_or_default();
        format!(
            "{service:10}  {variable} is {}",
            if service.key_is_set(host) { "set" } else { "not set" }
        )
    };
    let with_key = services.iter().position(|service| service.key_is_set(host));
    let choices: Vec<_> = services.iter().map(describe).collect();
    let provider = services[choose("Which service?", &choices, with_key.unwrap_or(0))?];
    if !provider.key_is_set(host) {
        let variable = provider.key_variable(host).unwrap_or_default();
        output::note(format_args!(
            "ados stores no keys: add `export {variable}=…` to your shell's profile."
        ));
    }
    let name = ask("The model's name", provider.usual_model())?;
    Ok(ModelConfig { provider, name: Some(name), ..ModelConfig::default() })
}

fn ollama(host: &Host) -> Result<ModelConfig> {
    let model = ModelConfig { provider: Provider::Ollama, ..ModelConfig::default() };
    let mut installed = installed_in_ollama(&model, host).map_err(|error| {
        CliError::from(error).with_hint("start it with `ollama serve`, or set OLLAMA_HOST")
    })?;
    if installed.is_empty() {
        return Err(empty_ollama());
    }
    let name = installed.swap_remove(choose("Which model?", &installed, 0)?);
    Ok(ModelConfig { name: Some(name), ..model })
}

pub(super) fn empty_ollama() -> CliError {
    CliError::new("Ollama has no model").with_hint("fetch one with `ollama pull NAME`")
}

fn local() -> Result<ModelConfig> {
    let model = ModelConfig { provider: Provider::Local, ..ModelConfig::default() };
    let answer = ask(&format!("A GGUF file, or a name to download such as {HUB_EXAMPLE}"), None)?;
    // A terminal quotes a file that is dragged onto it.
    let answer = answer.trim_matches(['\'', '"']);
    Ok(match answer.ends_with(".gguf") || answer.starts_with(['/', '.', '~']) {
        true => ModelConfig { model_path: Some(answer.into()), ..model },
        false => ModelConfig { hub_model: Some(answer.into()), ..model },
    })
}

fn compatible() -> Result<ModelConfig> {
    let base_url = Some(ask("Its address", Some("http://127.0.0.1:8080/v1"))?);
    let name = Some(ask("The model's name", None)?);
    let variable = ask("The name of the variable that holds its key", Some("none"))?;
    let api_key_env = Some(variable).filter(|it| it != "none");
    Ok(ModelConfig { base_url, name, api_key_env, ..ModelConfig::default() })
}

pub(super) fn agrees(question: &str) -> Result<bool> {
    Ok(ask(&format!("{question} (y/n)"), Some("n"))?.starts_with(['y', 'Y']))
}

/// The index of the choice.
fn choose(question: &str, choices: &[impl AsRef<str>], usual: usize) -> Result<usize> {
    output::note(format_args!("{BOLD}{question}{BOLD:#}"));
    for (index, choice) in choices.iter().enumerate() {
        output::note(format_args!("  {}  {}", index + 1, safe(choice.as_ref())));
    }
    loop {
        let answer =
            ask(&format!("A number from 1 to {}", choices.len()), Some(&(usual + 1).to_string()))?;
        if let Some(number) = answer.parse().ok().filter(|it| (1..=choices.len()).contains(it)) {
            return Ok(number - 1);
        }
    }
}

fn ask(question: &str, usual: Option<&str>) -> Result<String> {
    loop {
        let shown = usual.map(|usual| format!(" [{usual}]")).unwrap_or_default();
        write!(io::stderr(), "{question}{shown}: ")?;
        let Some(line) = io::stdin().lines().next().transpose()? else {
            output::note("");
            return Err(CliError::new("the input ended, and nothing was saved")
                .with_hint("`ados models setup --help` lists flags to use instead"));
        };
        if let Some(answer) = Some(line.trim()).filter(|it| !it.is_empty()).or(usual) {
            return Ok(answer.to_owned());
        }
    }
}
