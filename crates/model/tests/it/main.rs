mod anthropic;
mod chat;
mod failures;
mod local;
mod responses;
mod self_hosted;
mod support;
mod text_tools;
