use std::io;
use std::path::PathBuf;

use rusqlite::ErrorCode;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no folder to keep state in, because HOME is not set")]
    NoHome,
    #[error("cannot write the state folder {}", path.display())]
    Unwritable { path: PathBuf, source: io::Error },
    #[error("cannot open the store {}", path.display())]
    Open { path: PathBuf, source: rusqlite::Error },
    #[error("the store has format {found}, from a newer ados; this one reads up to {known}")]
    TooNew { found: u32, known: u32 },
    #[error("cannot bring the store up to date")]
    Migration(#[from] rusqlite_migration::Error),
    #[error("the store failed")]
    Database(#[from] rusqlite::Error),
    #[error("the store holds a record that cannot be read")]
    Record(#[from] serde_json::Error),
    #[error("no session has the id or name `{0}`")]
    Unknown(String),
    #[error("this project has no session yet")]
    NoLast,
    #[error("`{prefix}` starts more than one id: {}", ids.join(", "))]
    Ambiguous { prefix: String, ids: Vec<String> },
    #[error("a session named `{0}` has not ended yet")]
    NameTaken(String),
    #[error("`{0}` cannot be a session's name")]
    BadName(String),
}

impl Error {
    pub fn hint(&self) -> Option<String> {
        const ELSEWHERE: &str = "set ADOS_HOME to a folder that you can write";
        Some(match self {
            Self::NoHome | Self::Unwritable { .. } => ELSEWHERE.into(),
            Self::Open { source, .. } | Self::Database(source) => match source.sqlite_error_code()? {
                ErrorCode::DiskFull | ErrorCode::SystemIoFailure => {
                    "free some space on its disk, or set ADOS_HOME to a folder on another".into()
                }
                ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt => {
                    "move the damaged database aside to start a new one, or set ADOS_HOME to another folder".into()
                }
                ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::PermissionDenied => ELSEWHERE.into(),
                _ => return None,
            },
            Self::TooNew { .. } => "upgrade ados, or set ADOS_HOME to another folder".into(),
            Self::Unknown(_) => "`ados ls --all` lists the sessions".into(),
            Self::NoLast => "start one with `ados run -- CMD`, or see other projects' with `ados ls --all`".into(),
            Self::Ambiguous { .. } => "give more of the id".into(),
            Self::NameTaken(name) => format!("pick another name, or end that one with `ados kill {name}`"),
            Self::BadName(_) => {
                "use up to 64 letters, digits, `.`, `_` and `-`, starting with a letter or digit; `last` is reserved"
                    .into()
            }
            Self::Migration(_) | Self::Record(_) => return None,
        })
    }
}
