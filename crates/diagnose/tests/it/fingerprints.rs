use crate::{fixtures, read};

fn prints(log: &str) -> Vec<String> {
    let errors = read(log).errors;
    assert!(!errors.is_empty(), "{log}");
    errors.into_iter().map(|error| error.fingerprint).collect()
}

fn traceback(file: &str, line: u32, function: &str, message: &str) -> String {
    let main = format!("{}/main.py", file.split("/shop").next().unwrap().to_owned() + "/shop");
    format!(
        "Traceback (most recent call last):\n  File \"{main}\", line 1, in <module>\n    run()\n  \
         File \"{file}\", line {line}, in {function}\n    work()\n{message}\n"
    )
}

#[test]
fn every_fixture_keeps_its_fingerprints_in_another_folder() {
    for (name, log) in fixtures::all().into_iter().filter(|(_, log)| log.contains("/home/dev/shop"))
    {
        if !name.starts_with("clean/") {
            assert_eq!(
                prints(&log.replace("/home/dev/shop", "/builds/42/checkout")),
                prints(&log),
                "{name}"
            );
        }
    }
}

#[test]
fn what_changes_between_runs_does_not_count() {
    for (first, second) in [
        (
            "cart.c:3:1: error: unknown type name 'sku'",
            "./cart.c:90:5: error: unknown type name 'sku'",
        ),
        ("error: <Cart at 0x7f3a10> is closed", "error: <Cart at 0x55e9c8> is closed"),
        ("error: worker pid 412 died after 1.5s", "error: worker pid 97 died after 12.25s"),
        (
            "error: cannot lock /tmp/tmpa8f_k2xq/cart.db",
            "error: cannot lock /var/tmp/tmp0zq1m7ce/cart.db",
        ),
        ("error: cannot read /tmp/tmpa8f_k2xq", "error: cannot read /tmp/tmp0zqxmyce"),
        (
            "error: the job of 2026-03-02 09:14:00 failed",
            "error: the job of 2026-11-30 23:01:59 failed",
        ),
        ("error: no reply from localhost:40312", "error: no reply from localhost:51877"),
        ("error: shop.Cart@1b6d3586 is closed", "error: shop.Cart@74a14482 is closed"),
        ("error: no reply in 1m3.5s", "error: no reply in 2m41s"),
        ("a.c:3:1: error: unknown type name ‘sku’", "a.c:3:1: error: unknown type name 'sku'"),
        (
            "thread 'main' (412) has overflowed its stack",
            "thread 'main' (97) has overflowed its stack",
        ),
        ("make: *** [Makefile:3: all] Error 1", "make[1]: *** [Makefile:12: all] Error 1"),
    ] {
        assert_eq!(prints(first), prints(second), "{first}");
    }
    let moved = |file, line| prints(&traceback(file, line, "total", "KeyError: 'sku'"));
    assert_eq!(moved("/a/shop/cart/util.py", 3), moved("/b/c/shop/cart/util.py", 70));
}

#[test]
fn the_message_the_file_and_the_function_count() {
    let mut all: Vec<_> = [
        ("/a/shop/cart/util.py", "total", "KeyError: 'sku'"),
        ("/a/shop/cart/util.py", "total", "KeyError: 'price'"),
        ("/a/shop/cart/util.py", "count", "KeyError: 'sku'"),
        ("/a/shop/stock/util.py", "total", "KeyError: 'sku'"),
        ("/a/shop/cart/util.py", "total", "AssertionError: 1 != 2"),
        ("/a/shop/cart/util.py", "total", "AssertionError: 1 != 3"),
    ]
    .iter()
    .flat_map(|&(file, function, message)| prints(&traceback(file, 3, function, message)))
    .collect();
    all.sort();
    all.dedup();
    assert_eq!(all.len(), 6);
}

#[test]
fn files_of_one_name_in_two_folders_are_two_errors() {
    let log = "/a/cart/util.c:3:1: error: unknown type name 'sku'\n/a/stock/util.c:3:1: error: unknown type name 'sku'\n";
    assert_eq!(prints(log).len(), 2);
    assert_eq!(prints(log), prints(&log.replace("/a/", "/b/c/")));
}

#[test]
fn a_test_whose_cause_changes_has_a_new_fingerprint() {
    let log = fixtures::log("python/pytest");
    let (before, after) = (
        prints(&log),
        prints(&log.replace("NameError: name 'itms' is not defined", "assert 1 == 0")),
    );
    let changed: Vec<_> =
        before.iter().zip(&after).map(|(before, after)| before != after).collect();
    assert_eq!(changed, [false, true, false]);
}

#[test]
fn the_style_of_a_report_does_not_count() {
    assert_eq!(
        prints(&fixtures::log("python/pytest")),
        prints(&fixtures::log("python/pytest-quiet-colour"))
    );
    assert_eq!(prints(&fixtures::log("go/test")), prints(&fixtures::log("go/test-verbose")));
    assert_eq!(prints(&fixtures::log("node/tsc")), prints(&fixtures::log("node/tsc-pretty")));
}

#[test]
fn distinct_places_are_counted_and_exact_repeats_are_not() {
    let at = |line| format!("error[E0308]: mismatched types\n --> src/lib.rs:{line}:5\n\n");
    let errors = read([at(2), at(7), at(2), at(7)].concat()).errors;
    assert_eq!(errors.len(), 1);
    assert_eq!((errors[0].line, errors[0].count), (Some(2), 2));
    assert_eq!(errors[0].repeats.iter().map(|repeat| repeat.line).collect::<Vec<_>>(), [Some(7)]);
}
