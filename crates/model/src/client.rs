//! One model, ready to be asked.

use std::num::NonZeroU32;
use std::time::Instant;

use crate::dialect::Dialect;
use crate::endpoint::Endpoint;
use crate::host::Call;
use crate::http::Http;
use crate::local::Local;
use crate::model::Model;
use crate::{
    Abilities, Api, Asking, Cancel, Host, ModelConfig, ModelError, Provider, Reply, Request,
};

/// A fix is far shorter, but reasoning counts too.
const MAX_OUTPUT_TOKENS: u32 = 8192;

/// The models for one piece of work.
pub struct Lineup {
    /// From cheap to strong, and never empty.
    pub coders: Vec<Client>,
    pub planner: Option<Client>,
}

#[derive(Clone)]
pub struct Client {
    host: Host,
    server: Server,
    model: Model,
    asking: Asking,
}

#[derive(Clone)]
enum Server {
    Running(Endpoint),
    Ours(Local),
}

impl Client {
    /// Checks the settings and reads the key. Nothing is sent, and nothing is started.
    pub fn new(config: &ModelConfig, host: &Host) -> Result<Self, ModelError> {
        config.check_keys()?;
        let provider = config.provider;
        let server = match provider {
            Provider::Local => Server::Ours(Local::new(config, host)?),
            _ => Server::Running(Endpoint::of(config, host)?),
        };
        let name = config.model_name().ok_or(ModelError::NoName)?;
        let (api, self_hosted) = match &server {
            Server::Running(endpoint) => {
                (endpoint.api, endpoint.is_nearby() || !provider.is_hosted())
            }
            Server::Ours(_) => (Api::Chat, true),
        };
        let max_output = config.max_output_tokens.map_or(MAX_OUTPUT_TOKENS, NonZeroU32::get);
        let model = Model {
            name,
            provider,
            dialect: Dialect::new(provider, api, self_hosted, max_output),
            price: config.known_price(),
            context: config.context_size.map(NonZeroU32::get),
            undiscovered: self_hosted && api == Api::Chat,
            cuts_silently: false,
        };
        Ok(Self { host: host.clone(), server, model, asking: config.asking.unwrap_or_default() })
    }

    pub fn name(&self) -> &str {
        &self.model.name
    }

    /// Where prompts go. None for a local model.
    pub fn url(&self) -> Option<&str> {
        match &self.server {
            Server::Running(endpoint) => Some(&endpoint.base_url),
            Server::Ours(_) => None,
        }
    }

    pub fn asking(&self) -> Asking {
        self.asking
    }

    /// Whether calls will have a cost: from a price, or from OpenRouter's own figure.
    pub fn knows_cost(&self) -> bool {
        self.model.price.is_some() || self.model.provider == Provider::OpenRouter
    }

    /// Asks a self-hosted server the first time, which starts a local one. A call may teach more.
    pub fn abilities(&mut self, deadline: Instant) -> Result<Abilities, ModelError> {
        if self.model.undiscovered {
            self.with_server(deadline, None, |model, http| {
                model.discover(http);
                Ok(())
            })?;
        }
        Ok(self.model.abilities())
    }

    /// Asks for the next message. An error is final, except that a shorter prompt may fit.
    pub fn complete(
        &mut self,
        request: &Request<'_>,
        deadline: Instant,
    ) -> Result<Reply, ModelError> {
        self.with_server(deadline, request.cancel, |model, http| model.ask(request, http))
    }

    fn with_server<T>(
        &mut self,
        deadline: Instant,
        cancel: Option<&Cancel>,
        work: impl FnOnce(&mut Model, &Http) -> Result<T, ModelError>,
    ) -> Result<T, ModelError> {
        let call =
            &Call { host: &self.host, deadline, cancel: cancel.cloned().unwrap_or_default() };
        let work = |endpoint: &Endpoint| work(&mut self.model, &Http { endpoint, call });
        match &mut self.server {
            Server::Running(endpoint) => work(endpoint),
            Server::Ours(local) => local.serve(call, work),
        }
    }
}
