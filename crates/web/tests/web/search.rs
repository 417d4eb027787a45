//! What a query keeps. The services' replies are tested through the binary, which can be given a key.

use std::fs;

use ados_redact::Redactor;
use ados_web::Query;

#[test]
fn a_query_has_no_secret_path_or_local_address() {
    let folder = tempfile::Builder::new().prefix("my shop").tempdir().unwrap();
    fs::create_dir_all(folder.path().join("acme/data")).unwrap();
    let redactor = Redactor::from_env([("SHOP_TOKEN".into(), "correct-horse-battery".into())]);
    let clean = |text: &str| Query::new(text, &redactor, folder.path()).map(|it| it.to_string());
    let inside = format!("cannot open {}/prices.csv now", folder.path().display());
    for (text, expected) in [
        ("bad token correct-horse-battery here", "bad token here"),
        ("No such file: '/home/ann/My Files/a.csv'", "No such file:"),
        (&inside, "cannot open now"),
        ("at f (~/a.js:3) ../b.c C:\\Users\\ann\\c -I/opt/ann path:/srv/x", "at f path:"),
        ("src/pay.c:3:5: sys/types.h not in acme/data", "sys/types.h not in"),
        ("GET http://10.0.0.1:81/a file:///home/ann postgres://ann:pw@db/x", "GET"),
        ("404 for https://ann:hunter22@example.org/a/b?id=7", "404 for example.org/a/b"),
        (
            "!!g :fr cannot find -lssl in std::vec @types/node",
            "g fr cannot find lssl in std::vec @types/node",
        ),
    ] {
        assert_eq!(clean(text).unwrap(), expected);
    }
    assert!(clean("/home/ann correct-horse-battery").is_err());
    assert_eq!(clean(&"a ".repeat(99)).unwrap().split(' ').count(), 50);
    assert!(clean(&"ééééééééééé ".repeat(45)).unwrap().chars().count() <= 400);
}
