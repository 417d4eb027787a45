//! Ollama's own API, for what its copy of OpenAI's does not tell.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::abilities::{Findings, INQUIRY_TIME, tokens};
use crate::endpoint::Endpoint;
use crate::host::Call;
use crate::http::Http;
use crate::{Cancel, Host, ModelConfig, ModelError};

pub(crate) const PORT: u16 = 11434;
/// Ollama's own limit for loading a model.
const LOAD_TIME: Duration = Duration::from_mins(5);

/// The models that the Ollama of `config` has pulled.
pub fn installed_in_ollama(config: &ModelConfig, host: &Host) -> Result<Vec<String>, ModelError> {
    let call = Call { host, deadline: Instant::now() + INQUIRY_TIME, cancel: Cancel::default() };
    let http = Http { endpoint: &Endpoint::of(config, host)?, call: &call };
    let tags = http.inquire("/api/tags", None, INQUIRY_TIME)?;
    Ok(models(&tags).filter_map(|model| Some(model["name"].as_str()?.to_owned())).collect())
}

/// `OLLAMA_HOST` may leave out the scheme, the host or the port.
pub(crate) fn url_of(address: &str) -> String {
    if address.contains("://") {
        return address.to_owned();
    }
    let address = address.trim_end_matches('/');
    let host = if address.starts_with(':') { "127.0.0.1" } else { "" };
    match address.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok()) {
        true => format!("http://{host}{address}"),
        false => format!("http://{address}:{PORT}"),
    }
}

pub(crate) fn discover(http: &Http, model: &str) -> Result<Findings, ModelError> {
    let named = json!({ "model": model, "stream": false });
    let shown = http.inquire("/api/show", Some(&named), INQUIRY_TIME)?;
    let capabilities = shown["capabilities"].as_array();
    // The context depends on the machine, and is known only once the model is loaded, which a
    // request with no prompt does.
    let loaded = http
        .inquire("/api/generate", Some(&named), LOAD_TIME)
        .and_then(|_| http.inquire("/api/ps", None, INQUIRY_TIME))
        .unwrap_or_default();
    let latest = format!("{model}:latest");
    let running = models(&loaded).find(|it| it["name"] == model || it["name"] == latest);
    Ok(Findings {
        lacks_tools: capabilities.is_some_and(|all| !all.contains(&"tools".into())),
        context: running.and_then(|it| tokens(&it["context_length"])),
        cuts_silently: true,
        prefill: None,
    })
}

fn models(list: &Value) -> impl Iterator<Item = &Value> {
    list["models"].as_array().into_iter().flatten()
}
