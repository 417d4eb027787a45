//! The README's first repair, on a copy of `examples/expenses`.

use std::path::Path;

use ados_testkit::require;

use crate::sandbox::{Ran, Sandbox};

#[test]
fn the_rules_mend_three_faults_in_a_row_and_undo_brings_them_back() {
    require!("cargo", "git", "cp", "diff");
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/expenses");
    let sandbox = Sandbox::new();
    let parts = ["Cargo.lock", "Cargo.toml", "march.csv", "src", "tests"];
    Ran::of(sandbox.command("cp").arg("-R").args(parts.map(|part| example.join(part))).arg("."))
        .success();

    let repair = sandbox.json(&["fix", "--yes", "--", "cargo", "test"]);
    assert_eq!(repair["verdict"], "fixed", "{repair:#}");
    let attempts = repair["attempts"].as_array().unwrap();
    let outcomes: Vec<_> = attempts.iter().map(|attempt| &attempt["outcome"]).collect();
    assert_eq!(outcomes, ["progress", "progress", "fixed"], "{repair:#}");
    assert!(attempts.iter().all(|attempt| attempt["source"] == "rule"));

    let report = Ran::of(sandbox.command("cargo").args(["run", "-q", "--", "march.csv"])).success();
    assert_eq!(report.stdout, "food       20.35\nrent      850.00\ntravel     31.50\n");

    sandbox.ados(&["undo", "last"]).success();
    for part in parts {
        Ran::of(sandbox.command("diff").args(["-r", part]).arg(example.join(part))).success();
    }
}
