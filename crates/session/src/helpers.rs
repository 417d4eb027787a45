//! What the processes that debug a command call themselves. They run below its keeper, but are no
//! part of it: pausing doesn't freeze them, and they are never survivors.

use std::ffi::CStr;

pub const SUPERVISOR: &CStr = c"ados-supervisor";
pub const STOP_HOST: &CStr = c"ados-stop-host";
pub const DOCKER_GUARD: &CStr = c"ados-guard";

pub fn is_helper(name: &str) -> bool {
    [SUPERVISOR, STOP_HOST, DOCKER_GUARD].iter().any(|helper| helper.to_bytes() == name.as_bytes())
}
