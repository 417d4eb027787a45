//! Why a model can't be used, and what to do about it.

use std::path::{Path, PathBuf};

use thiserror::Error;

/// A `message` is the server's own, shortened, on one line and without the key.
#[derive(Debug, Error)]
pub enum ModelError {
    #[error("`provider: local` is not supported in this version")]
    LocalUnsupported { model_path: Option<PathBuf> },
    #[error("`backend` and `model_path` are not settings of `provider: openai`")]
    LocalSetting,
    #[error("the model has no `name`")]
    NoName,
    #[error("the model's base URL {0}")]
    BadUrl(&'static str),
    #[error("the model needs a key, and {variable} is not set")]
    NoKey { variable: String },
    #[error("`api_key_env` does not name a variable that is set")]
    KeyVariableUnknown,
    #[error("{variable} holds characters that no key has")]
    MalformedKey { variable: String },

    #[error("{url} refused the {}: {message}", if variable.is_some() { "key" } else { "request, which had no key" })]
    BadKey { url: String, variable: Option<String>, message: String },
    #[error("the account at {url} has no credit left: {message}")]
    NoQuota { url: String, message: String },
    #[error("the prompt is too long for the model: {message}")]
    ContextOverflow { message: String },
    #[error("{url} answered {status}: {message}")]
    Status { url: String, status: u16, message: String },
    #[error("cannot reach {url}: {cause}")]
    Unreachable { url: String, cause: String },
    #[error("{url} did not answer in time")]
    Timeout { url: String },
    #[error("{url} did not send a chat completion: {why}")]
    BadReply { url: String, why: String },
}

impl ModelError {
    pub fn hint(&self) -> Option<String> {
        const CHECK_URL: &str = "check `base_url`; for most servers it ends in `/v1`";
        Some(match self {
            Self::LocalUnsupported { model_path } => format!(
                "start `llama-server -m {} --port 8080` yourself, and set `provider: openai`, \
                 `name: local` and `base_url: http://127.0.0.1:8080/v1`",
                model_path.as_deref().unwrap_or(Path::new("MODEL.gguf")).display()
            ),
            Self::LocalSetting => "remove them, and name the server with `base_url`".into(),
            Self::NoName => "add one under `model:`, such as `name: gpt-4o-mini`".into(),
            Self::BadUrl(_) => "write it like `base_url: http://127.0.0.1:8080/v1`".into(),
            Self::NoKey { variable } => format!("set {variable}, or pass --no-model"),
            Self::KeyVariableUnknown => {
                "put the key in an environment variable, and give that variable's name".into()
            }
            Self::MalformedKey { variable } | Self::BadKey { variable: Some(variable), .. } => {
                format!("check the value of {variable}")
            }
            Self::BadKey { variable: None, .. } => {
                "set `api_key_env` to the name of the variable that holds this server's key".into()
            }
            Self::NoQuota { .. } => "add credit, or pass --no-model".into(),
            Self::ContextOverflow { .. } => {
                "give the model a context of at least 4096 tokens (llama-server: `-c 4096`)".into()
            }
            Self::Status { status: 404, .. } => {
                format!("check the model's `name`, and {CHECK_URL}")
            }
            Self::Status { status: 300..400 | 405, .. } | Self::BadReply { .. } => CHECK_URL.into(),
            Self::Status { status: 429 | 500.., .. } => "try again later".into(),
            Self::Status { .. } => return None,
            Self::Unreachable { cause, .. } if cause.contains("certificate") => {
"add the server's CA to the system's certificates, or name its file in SSL_CERT_FILE".into()
}
Self::Unreachable { .. } => "check that the server is running, and `base_url`".into(),
            Self::Timeout { .. } => "use a faster model, or raise `repair_time` under `limits:`".into(),
        })
    }
}
