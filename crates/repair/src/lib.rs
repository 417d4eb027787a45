//! The repair loop and its proposers.

pub mod evidence;
pub mod propose;
