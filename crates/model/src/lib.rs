//! Calls a model. Every call has a deadline, a bounded reply and a bounded number of tries.
//!
//! `config` decides where requests and keys go, `http` carries them, and `chat` is the one wire
//! format: OpenAI's Chat Completions. Nothing here knows what a prompt is about.

mod chat;
mod config;
mod error;
mod http;

use std::env;
use std::time::Instant;

use serde::{Deserialize, Serialize};

pub use config::{ModelConfig, Provider};
pub use error::ModelError;

pub struct Client {
    name: String,
    chat: chat::Chat,
}

impl Client {
    /// Checks the settings and reads the key. Nothing is sent.
    pub fn new(config: &ModelConfig) -> Result<Self, ModelError> {
        Self::with_env(config, |name| env::var(name).ok())
    }

    /// Like [`Client::new`], with the key and the base URL looked up by `var`.
    pub fn with_env(
        config: &ModelConfig,
        var: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, ModelError> {
        let (name, endpoint) = config.resolve(var)?;
        Ok(Self { name, chat: chat::Chat::new(endpoint) })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Asks for the next message. The caller has redacted `messages`.
    pub fn complete(
        &mut self,
        messages: &[Message],
        deadline: Instant,
    ) -> Result<Reply, ModelError> {
        self.chat.complete(&self.name, messages, deadline)
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "role", content = "content", rename_all = "lowercase")]
pub enum Message {
    System(String),
    User(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reply {
    /// What the model said, without its reasoning.
    pub text: String,
    /// The model was stopped before it finished, by a length limit or a filter.
    pub cut_off: bool,
    pub usage: Option<Usage>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
}
