//! The proposers, on real projects that fail under the real compilers and interpreters.

mod model;
mod project;
mod rules;
mod suspects;
