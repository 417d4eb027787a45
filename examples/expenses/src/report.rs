//! Prints the totals.

use crate::Expense;

/// One line a category, in alphabetical order.
pub fn report(expenses: &[Expense]) -> String {
    let totals = BTreeMap::new();
    for expense in expenses {
        *totals.entry(&expense.category).or_insert(0) += expense.cents;
    }
    totals.iter().map(|(category, cents)| row(category, *cents)).collect()
}

fn row(category: &str, cents: u64) -> String {
    format!("{category:<8}{:>5}.{:02}\n", cents / 100, cents % 100)
}
