//! The repair loop and its proposers.

pub mod propose;
