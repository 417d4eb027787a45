//! The user's `config.yaml`. Every key is optional, and so is the file.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use ados_model::ModelConfig;
use ados_session::{Key, Settings};
use ados_store::Command;
use bytesize::ByteSize;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use crate::arguments;
use crate::error::{CliError, Result};

pub(crate) const FILE_NAME: &str = "config.yaml";
const LARGEST_FILE: ByteSize = ByteSize::mib(1);
const SMALLEST_LOG: ByteSize = ByteSize::kib(64);

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    pub model: Option<ModelConfig>,
    #[serde(deserialize_with = "or_default")]
    limits: Limits,
    #[serde(deserialize_with = "or_default")]
    pub policy: ados_tools::PolicyConfig,
    /// Shell text.
    notify: Option<String>,
    #[serde(deserialize_with = "key")]
    pub detach_key: Key,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Limits {
    attempts: u32,
    runs: u32,
    model_calls: u32,
    #[serde(deserialize_with = "time_limit")]
    run_time: Duration,
    #[serde(deserialize_with = "time_limit")]
    repair_time: Duration,
    #[serde(deserialize_with = "time_limit")]
    hold_time: Duration,
    #[serde(deserialize_with = "log_size")]
    log_size: ByteSize,
}

impl Default for Config {
    fn default() -> Self {
        let detach_key = "ctrl-\\".parse().expect("a key's name");
        Self {
            model: None,
            limits: Limits::default(),
            policy: Default::default(),
            notify: None,
            detach_key,
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            attempts: 15,
            runs: 20,
            model_calls: 8,
            run_time: Duration::from_hours(1),
            repair_time: Duration::from_hours(3),
            hold_time: ados_store::Watch::default().hold_time,
            log_size: ByteSize::gib(1),
        }
    }
}

impl Config {
    /// Reads a file that must exist.
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let failure = |why: String| CliError::new(format!("cannot use {}: {why}", path.display()));
        let mut bytes = Vec::new();
        fs::File::open(path)
            .and_then(|file| file.take(LARGEST_FILE.as_u64() + 1).read_to_end(&mut bytes))
            .map_err(|error| {
                failure(error.to_string()).with_hint("check the path, or leave --config out")
            })?;
        if bytes.len() as u64 > LARGEST_FILE.as_u64() {
            return Err(failure(format!("it is larger than {LARGEST_FILE}"))
                .with_hint("check that this is the right file"));
        }
        // A snippet of the file could show a key that someone pasted into it.
        let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
        let config: Option<Self> = serde_saphyr::from_reader_with_options(
            io::Cursor::new(bytes),
            options,
        )
        .map_err(|error| {
            failure(error.to_string()).with_hint("correct the file; docs/config.md lists every key")
        })?;
        Ok(config.unwrap_or_default())
    }

    /// `$ADOS_HOME/config.yaml` when that variable is set, else the one in the XDG config folder.
    pub(crate) fn usual_path() -> Option<PathBuf> {
        let variable =
            |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let folder = variable("ADOS_HOME")
            .or_else(|| {
                Some(variable("XDG_CONFIG_HOME").filter(|path| path.is_absolute())?.join("ados"))
            })
            .or_else(|| Some(env::home_dir()?.join(".config/ados")))?;
        std::path::absolute(folder.join(FILE_NAME)).ok()
    }

    pub(crate) fn repair_limits(&self) -> ados_repair::Limits {
        let Limits { attempts, runs, model_calls, run_time, repair_time, .. } = self.limits;
        ados_repair::Limits { attempts, runs, model_calls, run_time, repair_time }
    }

    pub(crate) fn hold_time(&self) -> Duration {
        self.limits.hold_time
    }

    pub(crate) fn session_settings(&self) -> Settings {
        Settings {
            log_cap: self.limits.log_size.as_u64(),
            notify: self.notify.clone().map(Command::shell),
        }
    }
}

/// A section whose every line is commented out is null.
fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    from: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

/// A scalar as it was written, whether YAML takes it for text or a number.
fn scalar<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    Ok(match serde_json::Value::deserialize(from)? {
        serde_json::Value::String(text) => text,
        other => other.to_string(),
    })
}

fn time_limit<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
    arguments::time_limit(&scalar(from)?).map_err(D::Error::custom)
}

fn key<'de, D: Deserializer<'de>>(from: D) -> Result<Key, D::Error> {
    scalar(from)?.parse().map_err(D::Error::custom)
}

fn log_size<'de, D: Deserializer<'de>>(from: D) -> Result<ByteSize, D::Error> {
    let text = scalar(from)?;
    let size = text.parse().ok().filter(|size| *size >= SMALLEST_LOG);
    size.ok_or_else(|| {
        D::Error::custom(format!(
            "`{text}` is not a size of at least {SMALLEST_LOG}, such as 200MB"
        ))
    })
}
