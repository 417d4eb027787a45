//! The binary, used as people and agents use it.

mod agent;
mod attach;
mod background;
mod checkpoint;
mod commands;
mod dear;
mod example;
mod gc;
mod hosts;
mod input;
mod interruptions;
mod local_model;
mod logs;
mod memory;
mod model;
mod models;
mod orders;
mod repairs;
mod sandbox;
mod sessions;
mod stops;
mod tmux;
mod usage;
mod verdicts;
mod verify;
mod why;
