fn pick(items: &Vec<i32>, at: usize) -> i32 {
    let label = String::from("picking"); // first
    let names = vec![label.clone()]; // second
    println!("{names:?}");
    items[at] // panics
}

fn main() {
    for _ in 0..1000 {
        let _ = std::panic::catch_unwind(|| pick(&vec![], 1));
    }
    pick(&vec![1, 2, 3], 7);
}

#[cfg(test)]
mod tests {
    #[test]
    #[should_panic(expected = "out of bounds")]
    fn a_expects_it() {
        super::pick(&vec![], 1);
    }

    #[test]
    fn b_fails() {
        super::pick(&vec![4, 5], 2);
    }

    #[test]
    fn c_fails_too() {
        let total = 3;
        assert_eq!(total, 4);
    }
}
