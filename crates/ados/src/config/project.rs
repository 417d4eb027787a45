//! A project's `.ados/config.yaml`. Whoever wrote the repository wrote this, so it may only pick
//! among the user's models and tighten the policy. It has no field that could do more.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Roles, file, or_default};
use crate::error::Result;
use crate::output::{self, WARY, brief};

pub(crate) const PATH: &str = ".ados/config.yaml";

type Others = BTreeMap<String, IgnoredAny>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ProjectConfig {
    #[serde(deserialize_with = "or_default")]
    pub roles: Roles,
    #[serde(deserialize_with = "or_default")]
    pub policy: ProjectPolicy,
    #[serde(flatten)]
    others: Others,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ProjectPolicy {
    pub protect: Vec<String>,
    pub ask: Vec<String>,
    pub refuse: Vec<String>,
    #[serde(flatten)]
    others: Others,
}

impl ProjectConfig {
    pub(crate) fn read(root: &Path) -> Result<Self> {
        let path = root.join(PATH);
        // Not a pipe or a device, which could be read for ever.
        if path.is_file() { file::read(&path) } else { Ok(Self::default()) }
    }

    pub(crate) fn warn_of_ignored_keys(&self) {
        let of_policy = self.policy.others.keys().map(|key| format!("policy.{key}"));
        let ignored: Vec<_> = self.others.keys().cloned().chain(of_policy).collect();
        if !ignored.is_empty() {
            output::note(format_args!(
                "{WARY}warning:{WARY:#} ignoring {} in {PATH}: a project may set only roles, \
                 policy.protect, policy.ask and policy.refuse",
                brief(&ignored.join(", "), 200)
            ));
        }
    }
}
