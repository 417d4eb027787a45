//! How the tools are described to a model. Every word here is sent with every call.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Read,
    Search,
    Git,
    Run,
    Inspect,
    Try,
}

impl Tool {
    const ALL: [Self; 6] =
        [Self::Read, Self::Search, Self::Git, Self::Run, Self::Inspect, Self::Try];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|tool| tool.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Search => "search",
            Self::Git => "git",
            Self::Run => "run",
            Self::Inspect => "inspect",
            Self::Try => "try",
        }
    }
}
