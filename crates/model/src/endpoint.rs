//! Where requests go, and which key may go with them.

use std::net::IpAddr;

use ureq::http::Uri;

use crate::{Api, Host, ModelConfig, ModelError, Provider, ollama};

#[derive(Clone)]
pub(crate) struct Endpoint {
    /// With no slash at the end.
    pub base_url: String,
    /// The scheme, host and port.
    origin: String,
    pub is_loopback: bool,
    pub key: Option<Key>,
    /// Anthropic's format has its own headers.
    pub api: Api,
}

#[derive(Clone)]
pub(crate) struct Key {
    pub variable: String,
    pub value: String,
}

impl Endpoint {
    pub(crate) fn of(config: &ModelConfig, host: &Host) -> Result<Self, ModelError> {
        let (provider, preset) = (config.provider, config.provider.preset());
        let usual_url = match preset.url_variable.and_then(|name| host.variable(name)) {
            Some(address) if provider == Provider::Ollama => ollama::url_of(&address),
            Some(url) => url,
            None => preset.base_url.to_owned(),
        };
        let api = config.api.unwrap_or(provider.api());
        let parse = |url: &str| {
            let mut endpoint = Self::parse(url, api)?;
            // Their own clients are given the address without it.
            let adds_version = matches!(provider, Provider::Ollama | Provider::Vllm);
            if (adds_version || api == Api::Messages) && !endpoint.base_url.ends_with("/v1") {
                endpoint.base_url += "/v1";
            }
            Ok::<_, ModelError>(endpoint)
        };
        let mut endpoint = parse(config.base_url.as_ref().unwrap_or(&usual_url))?;

        // A key made for one service must not reach another just because `base_url` changed.
        let is_official = parse(preset.base_url)?.origin == endpoint.origin;
        let takes_usual_key = is_official
            || endpoint.is_loopback
            || parse(&usual_url).is_ok_and(|usual| usual.base_url == endpoint.base_url);
        let named = config.api_key_env.as_deref();
        if let Some(variable) = named.or(provider.key_variable(host).filter(|_| takes_usual_key)) {
            let required = named.is_some() || (is_official && provider.is_hosted());
            endpoint.key = Key::read(variable, host, required)?;
        }
        Ok(endpoint)
    }

    pub(crate) fn parse(url: &str, api: Api) -> Result<Self, ModelError> {
        let base_url = ["/chat/completions", "/responses", "/messages"]
            .iter()
            .fold(url.trim_end_matches('/'), |url, path| url.trim_end_matches(path));
        let uri: Uri = base_url.parse().map_err(|_| ModelError::BadUrl("is not a URL"))?;
        let (Some(scheme @ ("http" | "https")), Some(host)) = (uri.scheme_str(), uri.host()) else {
            return Err(ModelError::BadUrl("does not start with http:// or https://"));
        };
        if base_url.contains(['@', '?', '#']) {
            return Err(ModelError::BadUrl("may not hold a user, a password or a query"));
        }
        let host = host.trim_matches(['[', ']']).to_ascii_lowercase();
        let port = uri.port_u16().unwrap_or(if scheme == "https" { 443 } else { 80 });
        // Servers that listen on every address print theirs as 0.0.0.0, and people copy that.
        let is_local = |ip: IpAddr| ip.is_loopback() || ip.is_unspecified();
        Ok(Self {
            base_url: base_url.to_owned(),
            origin: format!("{scheme}://{host}:{port}"),
            is_loopback: host == "localhost" || host.parse().is_ok_and(is_local),
            key: None,
            api,
        })
    }

    /// Where a server's own API is, beside the one that it copies from OpenAI.
    pub(crate) fn root(&self) -> &str {
        self.base_url.trim_end_matches("/v1")
    }

    /// No hosted service is on this machine or goes without TLS.
    pub(crate) fn is_nearby(&self) -> bool {
        self.is_loopback || self.origin.starts_with("http:")
    }

    pub(crate) fn has_port(&self, port: u16) -> bool {
        self.origin.ends_with(&format!(":{port}"))
    }
}

impl Key {
    fn read(variable: &str, host: &Host, required: bool) -> Result<Option<Self>, ModelError> {
        let (value, variable) = (host.variable(variable), variable.to_owned());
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

    /// Every key variable is set, to its own name.
    fn resolve(config: ModelConfig, variables: &[(&str, &str)]) -> (String, Option<String>) {
        let keys = Provider::ALL.iter().flat_map(|it| it.preset().key_variables);
        let keys = keys.chain(&["OTHER_KEY"]).map(|name| (name.into(), format!("{name}\n").into()));
        let others = variables.iter().map(|(name, value)| (name.into(), value.into()));
        let host = Host { variables: keys.chain(others).collect(), ..Host::default() };
        let endpoint = Endpoint::of(&config, &host).unwrap();
        (endpoint.base_url, endpoint.key.map(|key| key.value))
    }

    fn at(provider: Provider, url: Option<&str>) -> ModelConfig {
        ModelConfig { provider, base_url: url.map(Into::into), ..ModelConfig::default() }
    }

    #[test]
    fn the_usual_key_goes_only_to_its_own_service_or_this_machine() {
        let other = "https://models.example/v1";
        for provider in Provider::ALL.into_iter().filter(|it| it.is_hosted()) {
            let usual = Some(provider.preset().key_variables[0].to_owned());
            let key = |url| resolve(at(provider, url), &[]).1;
            assert_eq!(key(None), usual);
            assert_eq!(key(Some("http://localhost:8080/v1")), usual);
            assert_eq!(key(Some("http://[::1]:8080/v1")), usual);
            assert_eq!(key(Some(other)), None);
            assert_eq!(key(Some("http://api.openai.com/v1")), None);
            assert_eq!(key(Some("https://api.openai.com.example/v1")), None);
            assert_eq!(key(Some("http://127.0.0.1.example/v1")), None);
        }
        let moved = resolve(at(Provider::OpenAi, None), &[("OPENAI_BASE_URL", other)]);
        assert_eq!(moved, (other.into(), Some("OPENAI_API_KEY".into())));
        let api_key_env = Some("OTHER_KEY".to_owned());
        let named = ModelConfig { api_key_env, ..at(Provider::OpenAi, Some(other)) };
        assert_eq!(resolve(named, &[]).1.unwrap(), "OTHER_KEY");
    }

    #[test]
    fn addresses_are_taken_as_each_services_own_client_takes_them() {
        let url = |provider, variable, value| resolve(at(provider, None), &[(variable, value)]).0;
        for given in ["https://a.example", "https://a.example/v1/", "https://a.example/v1/messages"]
        {
            assert_eq!(
                url(Provider::Anthropic, "ANTHROPIC_BASE_URL", given),
                "https://a.example/v1"
            );
        }
        for (given, meant) in [
            ("0.0.0.0", "http://0.0.0.0:11434/v1"),
            (":9000", "http://127.0.0.1:9000/v1"),
            ("[::1]", "http://[::1]:11434/v1"),
            ("gpu.example:9000", "http://gpu.example:9000/v1"),
            ("https://gpu.example/", "https://gpu.example/v1"),
        ] {
            assert_eq!(url(Provider::Ollama, "OLLAMA_HOST", given), meant);
        }
    }
}
