//! The services and servers that ados knows by name. A new one is a variant and a row.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Api, Host};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    #[default]
    OpenAi,
    Anthropic,
    Gemini,
    DeepSeek,
    Glm,
    OpenRouter,
    Ollama,
    Vllm,
    Local,
}

pub(crate) struct Preset {
    pub name: &'static str,
    pub base_url: &'static str,
    /// Where the service's own clients look for another address.
    pub url_variable: Option<&'static str>,
    pub key_variables: &'static [&'static str],
    /// Only hosted services have one.
    pub model: Option<&'static str>,
}

impl Provider {
    /// In the order in which their keys are looked for when nothing is configured.
    pub const ALL: [Self; 9] = [
        Self::OpenAi,
        Self::Anthropic,
        Self::Gemini,
        Self::DeepSeek,
        Self::Glm,
        Self::OpenRouter,
        Self::Ollama,
        Self::Vllm,
        Self::Local,
    ];

    #[rustfmt::skip]
    pub(crate) fn preset(self) -> Preset {
        let row = |name, base_url, url_variable, key_variables, model| {
            Preset { name, base_url, url_variable, key_variables, model }
        };
        match self {
            Self::OpenAi => row("openai", "https://api.openai.com/v1",
                Some("OPENAI_BASE_URL"), &["OPENAI_API_KEY"], Some("gpt-5.4-mini")),
            Self::Anthropic => row("anthropic", "https://api.anthropic.com",
                Some("ANTHROPIC_BASE_URL"), &["ANTHROPIC_API_KEY"], Some("claude-sonnet-4-6")),
            Self::Gemini => row("gemini", "https://generativelanguage.googleapis.com/v1beta/openai",
                None, &["GEMINI_API_KEY"], Some("gemini-flash-latest")),
            Self::DeepSeek => row("deepseek", "https://api.deepseek.com",
                None, &["DEEPSEEK_API_KEY"], Some("deepseek-flash")),
            Self::Glm => row("glm", "https://api.z.ai/api/paas/v4",
                None, &["ZAI_API_KEY", "GLM_API_KEY"], Some("glm-5.2")),
            Self::OpenRouter => row("openrouter", "https://openrouter.ai/api/v1",
                None, &["OPENROUTER_API_KEY"], Some("openrouter/auto")),
            Self::Ollama => row("ollama", "http://127.0.0.1:11434/v1",
                Some("OLLAMA_HOST"), &["OLLAMA_API_KEY"], None),
            Self::Vllm => row("vllm", "http://127.0.0.1:8000/v1", None, &["VLLM_API_KEY"], None),
            Self::Local => row("local", "", None, &[], None),
        }
    }

    /// The first hosted service whose usual key variable is set.
    pub fn with_key(host: &Host) -> Option<Self> {
        Self::ALL.into_iter().find(|it| it.is_hosted() && it.key_is_set(host))
    }

    pub fn name(self) -> &'static str {
        self.preset().name
    }

    pub fn is_hosted(self) -> bool {
        self.usual_model().is_some()
    }

    pub fn usual_model(self) -> Option<&'static str> {
        self.preset().model
    }

    /// The usual key variable that is set, or else the one to set.
    pub fn key_variable(self, host: &Host) -> Option<&'static str> {
        let names = self.preset().key_variables;
        names.iter().find(|name| host.variable(name).is_some()).or(names.first()).copied()
    }

    pub fn key_is_set(self, host: &Host) -> bool {
        self.key_variable(host).is_some_and(|name| host.variable(name).is_some())
    }

    pub(crate) fn api(self) -> Api {
        if self == Self::Anthropic { Api::Messages } else { Api::Chat }
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
