mod policy;
mod project;
mod toolbox;
