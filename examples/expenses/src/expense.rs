//! Reads lines such as `food, 12.40`.

#[derive(Debug, PartialEq)]
pub struct Expense {
    pub category: String,
    pub cents: u64,
}

pub fn parse(text: &str) -> Result<Vec<Expense>, String> {
    text.lines()
        .filter(|line| !line.trim().is_empty())
        .map(|line| parse_line(line).ok_or(format!("not an expense: {line}")))
        .collect()
}

fn parse_line(line: &str) -> Option<Expense> {
    let (category, amount) = line.split_once(',')?;
    let amount = amount.trim();
    let (whole, part) = amount.split_once('.').unwrap_or((amount, ""));
    if whole.is_empty() || part.len() > 2 {
        return None;
    }
    let cents = format!("{whole}{part:0<2}").parse().ok()?;
    let category = category.trim().to_owned();
    Some(Expense { category, cents })
}
