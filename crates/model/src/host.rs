//! What a client may know of the process and machine that it is in.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use crate::Cancel;

type Listener = Arc<dyn Fn(&str) + Send + Sync>;

/// The default has no variables, so it can pick up no key and no endpoint.
#[derive(Clone, Default)]
pub struct Host {
    /// Keys and base URLs are looked up here, and `llama-server` is started with these.
    pub variables: BTreeMap<OsString, OsString>,
    /// Of all processes that share this folder, one at a time has a local model loaded.
    pub local_folder: PathBuf,
    /// Hears why a call is taking long: a download, a load, a retry.
    pub listener: Option<Listener>,
}

/// What each step of one call heeds.
pub(crate) struct Call<'a> {
    pub host: &'a Host,
    pub deadline: Instant,
    pub cancel: Cancel,
}

impl Host {
    /// Trimmed, since keys that were pasted or read from a file often end in a line break.
    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        let value = self.variables.get(OsStr::new(name))?.to_string_lossy();
        Some(value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    pub(crate) fn tell(&self, text: &str) {
        if let Some(listener) = &self.listener {
            listener(text);
        }
    }
}
