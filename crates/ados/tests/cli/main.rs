//! The binary, used as people and agents use it.

mod sandbox;
mod sessions;
mod stops;
