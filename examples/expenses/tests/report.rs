use expenses::{parse, report};

#[test]
fn amounts_are_read_as_cents() {
    let expenses = parse("a, 850\n\nb, 31.5\nc, 0.07").unwrap();
    let cents: Vec<u64> = expenses.iter().map(|expense| expense.cents).collect();
    assert_eq!(cents, [85_000, 3150, 7]);
}

#[test]
fn a_bad_line_is_named() {
    assert_eq!(parse("food, lots").unwrap_err(), "not an expense: food, lots");
}

#[test]
fn each_category_is_added_up() {
    let expenses = parse("rent, 850\nfood, 12.40\nfood, 7.95").unwrap();
    assert_eq!(report(&expenses), "food       20.35\nrent      850.00\n");
}
