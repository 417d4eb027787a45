//! Adds up expenses by category.

mod expense;
mod report;

pub use expense::{Expense, parse};
pub use report::report;
