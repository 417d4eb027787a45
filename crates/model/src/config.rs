//! One model's block of `config.yaml`.

use std::num::NonZeroU32;
use std::path::PathBuf;

use serde::Deserialize;

use crate::{Host, ModelError, Price, Provider};

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelConfig {
    pub provider: Provider,
    pub name: Option<String>,
    pub base_url: Option<String>,
    /// The name of the variable that holds the key.
    pub api_key_env: Option<String>,
    pub api: Option<Api>,
    pub asking: Option<Asking>,
    /// In tokens.
    pub context_size: Option<NonZeroU32>,
    pub max_output_tokens: Option<NonZeroU32>,
    pub price: Option<Price>,

    // For `provider: local`.
    pub backend: Option<String>,
    pub model_path: Option<PathBuf>,
    /// `OWNER/REPOSITORY[:QUANTIZATION]` at Hugging Face.
    pub hub_model: Option<String>,
    pub server_path: Option<PathBuf>,
    pub threads: Option<NonZeroU32>,
    pub gpu_layers: Option<u32>,
}

/// The wire format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    Chat,
    Responses,
    Messages,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Asking {
    #[default]
    Auto,
    Focused,
    Tools,
}

impl ModelConfig {
    /// The model to use when none is configured.
    pub fn from_usual_key(host: &Host) -> Option<Self> {
        Some(Self { provider: Provider::with_key(host)?, ..Self::default() })
    }

    pub fn paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        [&mut self.model_path, &mut self.server_path].into_iter().flatten()
    }

    /// What the server calls the model. A local one is called after its file.
    pub fn model_name(&self) -> Option<String> {
        let file = || Some(self.model_path.as_ref()?.file_name()?.to_string_lossy().into_owned());
        let given = self.name.clone().filter(|name| !name.is_empty());
        given
            .or_else(file)
            .or_else(|| self.hub_model.clone())
            // Another server would not have the service's usual model.
            .or_else(|| {
                Some(self.provider.usual_model().filter(|_| self.base_url.is_none())?.into())
            })
    }

    /// The given price, or zero for a model on the user's own machine.
    pub fn known_price(&self) -> Option<Price> {
        let is_in_the_cloud = self.name.as_ref().is_some_and(|name| name.ends_with("cloud"))
            || self.base_url.as_ref().is_some_and(|url| url.contains("ollama.com"));
        let is_free = self.provider == Provider::Local
            || (self.provider == Provider::Ollama && !is_in_the_cloud);
        self.price.or(is_free.then(Price::default))
    }

    /// Refuses a setting that would have no effect.
    pub(crate) fn check_keys(&self) -> Result<(), ModelError> {
        let misplaced: &[_] = match self.provider {
            Provider::Local => &[
                ("base_url", self.base_url.is_some()),
                ("api_key_env", self.api_key_env.is_some()),
                ("api", self.api.is_some()),
            ],
            _ => &[
                ("backend", self.backend.is_some()),
                ("model_path", self.model_path.is_some()),
                ("hub_model", self.hub_model.is_some()),
                ("server_path", self.server_path.is_some()),
                ("threads", self.threads.is_some()),
                ("gpu_layers", self.gpu_layers.is_some()),
            ],
        };
        match misplaced.iter().find(|(_, is_set)| *is_set) {
            Some(&(key, _)) => Err(ModelError::MisplacedKey { key, provider: self.provider }),
            None => Ok(()),
        }
    }
}
