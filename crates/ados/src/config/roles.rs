//! Which of the named models does what.

use serde::Deserialize;

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Roles {
    /// From cheap to strong.
    #[serde(deserialize_with = "one_or_many")]
    pub coder: Vec<String>,
    pub planner: Option<String>,
}

impl Roles {
    /// The first name that `is_known` does not know.
    pub(crate) fn stranger(&self, is_known: impl Fn(&str) -> bool) -> Option<&str> {
        self.coder.iter().chain(&self.planner).map(String::as_str).find(|name| !is_known(name))
    }
}

fn one_or_many<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a model's name, or a list of names")]
    enum Names {
        One(String),
        Many(Vec<String>),
    }
    Ok(match Names::deserialize(from)? {
        Names::One(name) => vec![name],
        Names::Many(names) => names,
    })
}
