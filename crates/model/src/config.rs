//! The `model:` block of `config.yaml`, and where it lets requests and keys go.

use std::net::IpAddr;
use std::path::PathBuf;

use serde::Deserialize;
use ureq::http::Uri;

use crate::ModelError;

const OPENAI_URL: &str = "https://api.openai.com/v1";
const KEY_VAR: &str = "OPENAI_API_KEY";
const URL_VAR: &str = "OPENAI_BASE_URL";

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelConfig {
    pub provider: Provider,
    pub name: Option<String>,
    pub base_url: Option<String>,
    /// The name of the variable that holds the key.
    pub api_key_env: Option<String>,
    /// For `provider: local`.
    pub backend: Option<String>,
    /// For `provider: local`.
    pub model_path: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    #[default]
    OpenAi,
    Local,
}

pub(crate) struct Endpoint {
    /// With no slash at the end.
    pub base_url: String,
    pub is_openai: bool,
    pub is_loopback: bool,
    pub key: Option<Key>,
}

pub(crate) struct Key {
    pub variable: String,
    pub value: String,
}

impl ModelConfig {
    /// The model's name and its endpoint.
    pub(crate) fn resolve(
        &self,
        var: impl Fn(&str) -> Option<String>,
    ) -> Result<(String, Endpoint), ModelError> {
        if self.provider == Provider::Local {
            return Err(ModelError::LocalUnsupported { model_path: self.model_path.clone() });
        }
        if self.backend.is_some() || self.model_path.is_some() {
            return Err(ModelError::LocalSetting);
        }
        let name = self.name.clone().filter(|name| !name.is_empty()).ok_or(ModelError::NoName)?;

        // Keys that were pasted or read from a file often end in a line break.
        let var = |name: &str| var(name).map(|v| v.trim().to_owned()).filter(|v| !v.is_empty());
        let usual_url = var(URL_VAR).unwrap_or_else(|| OPENAI_URL.to_owned());
        let mut endpoint = Endpoint::parse(self.base_url.as_ref().unwrap_or(&usual_url))?;

        // A key made for one service must not reach another just because `base_url` changed.
        let takes_usual_key = endpoint.is_loopback
            || Endpoint::parse(&usual_url).is_ok_and(|usual| usual.base_url == endpoint.base_url)
            || endpoint.is_openai;
        let named = self.api_key_env.as_deref();
        if let Some(variable) = named.or(takes_usual_key.then_some(KEY_VAR)) {
            let required = named.is_some() || endpoint.is_openai;
            endpoint.key = Key::read(variable, var(variable), required)?;
        }
        Ok((name, endpoint))
    }
}

impl Endpoint {
    fn parse(url: &str) -> Result<Self, ModelError> {
        let base_url = url.trim_end_matches('/').trim_end_matches("/chat/completions");
        let uri: Uri = base_url.parse().map_err(|_| ModelError::BadUrl("is not a URL"))?;
        let (Some(scheme @ ("http" | "https")), Some(host)) = (uri.scheme_str(), uri.host()) else {
            return Err(ModelError::BadUrl("does not start with http:// or https://"));
        };
        if base_url.contains(['@', '?', '#']) {
            return Err(ModelError::BadUrl("may not hold a user, a password or a query"));
        }
        let host = host.trim_matches(['[', ']']).to_ascii_lowercase();
        // Servers that listen on every address print theirs as 0.0.0.0, and people copy that.
        let is_local = |ip: IpAddr| ip.is_loopback() || ip.is_unspecified();
        Ok(Self {
            base_url: base_url.to_owned(),
            is_openai: scheme == "https" && host == "api.openai.com",
            is_loopback: host == "localhost" || host.parse().is_ok_and(is_local),
            key: None,
        })
    }
}

impl Key {
    fn read(
        variable: &str,
        value: Option<String>,
        required: bool,
    ) -> Result<Option<Self>, ModelError> {
        let variable = variable.to_owned();
        match value {
            Some(value) if value.bytes().all(|byte| byte.is_ascii_graphic()) => {
                Ok(Some(Self { variable, value }))
            }
            Some(_) => Err(ModelError::MalformedKey { variable }),
            None if !required => Ok(None),
            // It may be the key itself, which must not be repeated in a message.
            None if variable.contains(|c: char| c.is_lowercase() || c == '-') => {
                Err(ModelError::KeyVariableUnknown)
            }
            None => Err(ModelError::NoKey { variable }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key_sent(
        base_url: Option<&str>,
        named: Option<&str>,
        usual_url: Option<&str>,
    ) -> Option<String> {
        let config = ModelConfig {
            name: Some("m".into()),
            base_url: base_url.map(Into::into),
            api_key_env: named.map(Into::into),
            ..ModelConfig::default()
        };
        let var = |name: &str| match name {
            URL_VAR => usual_url.map(Into::into),
            _ => Some(format!("{name}-value\n")),
        };
        config.resolve(var).unwrap().1.key.map(|key| key.value)
    }

    #[test]
    fn the_usual_key_goes_only_to_its_own_service_or_this_machine() {
        let usual = Some("OPENAI_API_KEY-value".to_owned());
        let other = Some("https://models.example/v1");
        assert_eq!(key_sent(None, None, None), usual);
        assert_eq!(key_sent(None, None, other), usual);
        assert_eq!(key_sent(Some("http://localhost:8080/v1"), None, None), usual);
        assert_eq!(key_sent(Some("http://[::1]:8080/v1"), None, None), usual);
        assert_eq!(key_sent(other, None, None), None);
        assert_eq!(key_sent(Some("http://api.openai.com/v1"), None, None), None);
        assert_eq!(key_sent(Some("https://api.openai.com.example/v1"), None, None), None);
        assert_eq!(key_sent(Some("http://127.0.0.1.example/v1"), None, None), None);
        assert_eq!(key_sent(other, Some("OTHER_KEY"), None).unwrap(), "OTHER_KEY-value");
    }
}
