use std::fs;

use serde_json::{Value, json};

use crate::checkpoint::{create, workspace};
use crate::sandbox::Sandbox;

fn ids(listing: &Value) -> Vec<&str> {
    listing.as_array().unwrap().iter().map(|one| one["id"].as_str().unwrap()).collect()
}

fn ended(sandbox: &Sandbox, text: &str) -> String {
    let id = sandbox.detach(text);
    sandbox.wait(&id, &[]);
    id
}

/// 200 kB that don't compress.
fn fill(sandbox: &Sandbox, seed: u64) {
    let next = |state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    let bytes = std::iter::successors(Some(seed), next).map(|state| (state >> 56) as u8);
    sandbox.write("data", bytes.take(200_000).collect::<Vec<_>>());
}

#[test]
fn what_is_old_goes_unless_its_session_is_live() {
    let sandbox = Sandbox::new();
    let live = sandbox.detach("sleep 600");
    let done = ended(&sandbox, "echo done");
    let unstarted = sandbox.json(&["create", "--", "true"])["id"].clone();
    let take = |owner: &str| workspace(&sandbox).owned_by(owner).checkpoint("").unwrap().id;
    let (of_live, of_done, orphan, own) =
        (take(&live), take(&done), take("gone"), create(&sandbox, ""));

    assert_eq!(sandbox.json(&["gc"])["sessions"], json!([]));
    let planned = sandbox.json(&["gc", "--older-than", "0s", "--dry-run"]);
    assert_eq!(planned["sessions"], json!([done, unstarted]));
    assert_eq!(planned["checkpoints"], json!([of_done, orphan, own]));
    let told = sandbox.ados(&["gc", "--older-than", "0s", "--dry-run"]).success();
    assert_eq!(told.stdout.lines().count(), 4);
    assert!(told.stderr.starts_with("would remove 2 sessions and 3 checkpoints, "), "{told:#?}");
    assert_eq!(ids(&sandbox.json(&["checkpoint", "ls"])).len(), 4);

    let removed = sandbox.json(&["gc", "--older-than", "0s", "--max-size", "0"]);
    assert_eq!(
        [&removed["sessions"], &removed["checkpoints"]],
        [&planned["sessions"], &planned["checkpoints"]]
    );
    assert_eq!(ids(&sandbox.json(&["ls", "--all"])), [&live]);
    assert_eq!(ids(&sandbox.json(&["checkpoint", "ls"])), [&of_live]);
    sandbox.ados(&["checkpoint", "restore", &of_live]).success();
}

#[test]
fn a_size_limit_takes_the_oldest_of_logs_and_checkpoints() {
    let sandbox = Sandbox::new();
    let unstarted = sandbox.json(&["create", "--", "true"])["id"].clone();
    let [first, second] = [1, 2].map(|seed| {
        fill(&sandbox, seed);
        (create(&sandbox, ""), ended(&sandbox, "head -c 200000 /dev/zero | tr '\\0' x"))
    });
    assert_eq!(sandbox.json(&["gc", "--max-size", "1MB"])["checkpoints"], json!([]));

    for dry_run in [&["--dry-run"][..], &[]] {
        let removed = sandbox.json(&[&["gc", "--max-size", "500kB"], dry_run].concat());
        assert_eq!(
            [&removed["checkpoints"], &removed["sessions"]],
            [&json!([first.0]), &json!([first.1])]
        );
        assert!(
            (380_000..500_000).contains(&removed["freed_bytes"].as_u64().unwrap()),
            "{removed}"
        );
    }
    assert_eq!(json!(ids(&sandbox.json(&["ls"]))), json!([second.1, unstarted]));
    assert_eq!(ids(&sandbox.json(&["checkpoint", "ls"])), [&second.0]);
    assert_eq!(sandbox.ados(&["gc", "--max-size", "lots"]).status, 2);
}

#[test]
fn rm_frees_the_checkpoints_of_the_session_and_no_others() {
    let sandbox = Sandbox::new();
    let (live, done, own) =
        (sandbox.detach("sleep 600"), ended(&sandbox, "true"), create(&sandbox, ""));
    let of_live = workspace(&sandbox).owned_by(&live).checkpoint("").unwrap().id;
    fill(&sandbox, 1);
    workspace(&sandbox).owned_by(&done).checkpoint("").unwrap();

    sandbox.ados(&["rm", &live]).refused(2, "is running");
    assert!(sandbox.json(&["rm", &done])["freed_bytes"].as_u64().unwrap() >= 200_000);
    assert_eq!(ids(&sandbox.json(&["checkpoint", "ls"])), [of_live, own]);
}

#[test]
fn a_damaged_shadow_is_reported_and_the_rest_is_still_removed() {
    let sandbox = Sandbox::new();
    create(&sandbox, "");
    let done = ended(&sandbox, "true");
    let shadow = fs::read_dir(sandbox.home().join("projects")).unwrap().next().unwrap().unwrap();
    fs::remove_dir_all(shadow.path().join("objects")).unwrap();

    let ran = sandbox.ados(&["gc", "--older-than", "0s", "--json"]);
    ran.refused(1, "`git for-each-ref` failed");
    assert_eq!(ran.json()["sessions"], json!([done]));
}
