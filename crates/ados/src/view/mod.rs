//! How things are shown, as text and as JSON. The JSON is public: add fields, and change none.

pub(crate) mod session;
