//! A command to run, as its argument list.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Command(Vec<String>);

impl Command {
    pub fn new(program: String, arguments: impl IntoIterator<Item = String>) -> Self {
        Self([program].into_iter().chain(arguments).collect())
    }

    pub fn shell(text: String) -> Self {
        Self::new("bash".into(), ["-c".into(), text])
    }

    pub fn program(&self) -> &str {
        self.0.first().map_or("", String::as_str)
    }

    pub fn arguments(&self) -> &[String] {
        self.0.get(1..).unwrap_or_default()
    }
}

/// The command as one would type it into a shell.
impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.program(), self.arguments()) {
            ("bash", [flag, text]) if flag == "-c" => f.write_str(text),
            _ => {
                let quoted =
                    shlex::Quoter::new().allow_nul(true).join(self.0.iter().map(String::as_str));
                f.write_str(&quoted.map_err(|_| fmt::Error)?)
            }
        }
    }
}
