mod conversation;
mod policy;
mod project;
mod toolbox;
